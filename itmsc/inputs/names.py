"""Search a post for a name: as words, inside a hashtag or handle, but never inside a word."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

from itmsc.inputs.alignment import AlignedText, Span
from itmsc.inputs.cleaning import URL, normalise

# Thai, Lao, Burmese, Khmer, Japanese and Chinese put no space round a word, and Korean none before
# its particles.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_TAG = r"(?<![^\W_])[#@](\w{1,140})"
_CASE_CHANGE = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|(?<=[A-Z]{3})(?=[a-z])"


def _fold(text: AlignedText) -> AlignedText:
    return text.sub(r"[A-Z]|[^\x00-\x7f]", str.casefold).sub("\ufe0f", "")


def _edge(character: str) -> str:
    """What may not stand next to a name that starts or ends with this character."""
    if re.match(_LETTER, character):
        return _LETTER
    return r"\d" if character.isdigit() else "\\w" if character in "#@$" else "(?!)"


class Name:
    """A target or alias, made ready to be searched for in many posts."""

    def __init__(self, text: str) -> None:
        folded = _fold(normalise(AlignedText.of(text))).text.strip()
        self._pieces = re.findall(r"\w+|\S", folded)
        # A post that lacks this cannot hold the name, which spares most searches.
        self.anchor = max(self._pieces, key=len, default="\x01")  # which no post holds
        self._is_tag = folded.startswith(("#", "@"))
        # As a tag spells it: “McDonald's” and “Nestlé” become mcdonalds and nestle.
        joined = re.sub(r"(?<=\w)[ '&.!-]+", "", folded)
        plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", joined))
        self.joined = {form for form in (joined, plain) if re.fullmatch(r"\w+", form)}

    @cached_property
    def body(self) -> re.Pattern[str]:
        """A pattern that allows the spaces which a tokeniser puts round punctuation."""
        pattern = re.escape(self._pieces[0])
        for before, piece in pairwise(self._pieces):
            two_words = re.fullmatch(r"\w\w", before[-1] + piece[0])
            pattern += (" " if two_words else " ?") + re.escape(piece)
        return re.compile(pattern)

    def whole(self, text: str) -> Iterator[Span]:
        """Where the name stands as whole words.

        Its neighbours are tested apart, since a pattern with a letter class is slow to compile.
        """
        before = re.compile(_edge(self._pieces[0][0]))
        after = re.compile(r"\w" if self._is_tag else _edge(self._pieces[-1][-1]))
        position = 0
        while match := self.body.search(text, position):
            start, end = match.span()
            if (start and before.match(text, start - 1)) or after.match(text, end):
                position = start + 1
            else:
                position = end
                yield start, end


def _case_changes(word: str) -> list[int]:
    return [match.start() for match in re.finditer(_CASE_CHANGE, word)]


@lru_cache(maxsize=4096)
def _word_breaks(tag: str) -> frozenset[int]:
    """Where words may start and end in a tag: at its capitals, else by English word frequencies."""
    import wordninja

    breaks = {0, len(tag), *_case_changes(tag)}
    for run in re.finditer(rf"{_LETTER}+|\d+|.", tag):
        breaks.update(run.span())
    for run in re.finditer(r"[A-Z]?[a-z]{5,}|[A-Z]{5,}(?![a-z])", tag):
        words = wordninja.split(run[0])
        # A letter left over is the end of a word, as in #nikes, unless it is the I of #ilovenike.
        ends = accumulate(map(len, words))
        kept = (end for end, after in zip(ends, words[1:], strict=False) if len(after) > 1)
        breaks.update(run.start() + end for end in kept)
    return frozenset(breaks)


class SearchableText:
    """Each search gives spans in the text as the user typed it."""

    def __init__(self, source: AlignedText) -> None:
        self._normal = normalise(source)
        self._cased = _fold(AlignedText.of(self._normal.text))  # maps back to `_normal`
        self._unlinked = re.sub(URL, lambda link: "\0" * len(link[0]), self._cased.text)

    def _original(self, span: Span) -> Span:
        return self._normal.to_original(self._cased.to_original(span))

    def _matches(self, name: Name, text: str) -> list[Span]:
        found = name.whole(text) if name.anchor in text else ()
        return [self._original(span) for span in found]

    def words(self, name: Name) -> list[Span]:
        return self._matches(name, self._unlinked)

    def in_links(self, name: Name) -> list[Span]:
        return self._matches(name, self._cased.text)

    def in_tags(self, name: Name) -> list[Span]:
        """“Starbucks” in #BoycottStarbucks or @starbucksuk, but not “Uber” in #tuberose."""
        spans = []
        for form in (form for form in name.joined if form in self._unlinked):
            for tag in re.finditer(_TAG, self._unlinked):
                for match in re.finditer(form, tag[1]) if form in tag[1] else ():
                    span = (tag.start(1) + match.start(), tag.start(1) + match.end())
                    first, last = self._cased.to_original(tag.span(1))
                    edges = {edge - first for edge in self._cased.to_original(span)}
                    if edges <= _word_breaks(self._normal.text[first:last]):
                        spans.append(self._original(span))
        return sorted(spans)

    def variants(self, name: Name) -> list[Span]:
        """The name in its plural, or set off by capitals alone, as in “NikeStore”."""
        if name.anchor not in self._unlinked:
            return []
        text, spans = self._normal.text, []
        breaks = {*_case_changes(text)}
        for word in re.finditer(rf"{_LETTER}+", text):
            breaks.update(word.span())
        for match in re.finditer(name.body, self._unlinked):
            start, end = self._cased.to_original(match.span())
            plural = re.match(r"(?i)e?s\b", text[end : end + 3])
            if start in breaks and (end in breaks or plural):
                spans.append(self._original(match.span()))
        return spans
