"""Find targets in a post, with spans into the text as the user gave it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

from itmsc import limits
from itmsc.errors import InputError
from itmsc.inputs.alignment import AlignedText, Span
from itmsc.inputs.cleaning import clean
from itmsc.inputs.names import Name, SearchableText

PLACEHOLDER = "$T$"

Target = str | Span


@dataclass(frozen=True)
class Mention:
    """One target at one place in a post."""

    text: str
    span: Span  # in the user's text
    post: AlignedText  # the cleaned post
    place: Span  # in the cleaned post

    @property
    def cleaned(self) -> str:
        return self.post.text[slice(*self.place)]

    @property
    def whole_post(self) -> bool:
        return self.place == (0, len(self.post.text))


def _shorten(target: str) -> str:
    return target if len(target) <= 60 else target[:60] + "…"


class Tweet:
    """A post's text, checked and ready to be searched. `filler` is what its `$T$` stands for."""

    def __init__(self, text: str, filler: str | None = None) -> None:
        if not isinstance(text, str):
            raise InputError(f"The tweet must be text, not {type(text).__name__}.")
        if len(text) > limits.TEXT_CHARACTERS:
            raise InputError(
                f"The tweet has {len(text):,} characters; the limit is {limits.TEXT_CHARACTERS:,}."
            )
        if not text.strip():
            raise InputError("The tweet is empty. Type or paste its text.")
        self.text = text
        self._source = AlignedText.of(text)
        self._filler = filler.strip() if filler and PLACEHOLDER in text else None
        if self._filler:
            start = text.index(PLACEHOLDER)
            self._filled = (start, start + len(PLACEHOLDER))
            self._source = self._source.replace([(*self._filled, self._filler)])

    @cached_property
    def cleaned(self) -> AlignedText:
        return clean(self._source)

    @cached_property
    def _searchable(self) -> SearchableText:
        return SearchableText(self._source)

    def find(self, target: str) -> list[Span]:
        """The plainest mentions of a target, in any letter case.

        Whole words win, then words inside hashtags and handles, then plurals, then links.
        """
        name, text = Name(target), self._searchable
        return text.words(name) or text.in_tags(name) or text.variants(name) or text.in_links(name)

    def find_all(self, names: Iterable[Name]) -> list[Span]:
        """Each place where one of a brand's names stands, as words or inside a tag, in order."""
        text = self._searchable
        found = (span for name in names for span in text.words(name) + text.in_tags(name))
        spans: list[Span] = []
        for span in sorted(found, key=lambda span: (span[0], -span[1])):
            if not spans or spans[-1][1] <= span[0]:
                spans.append(span)
        return spans

    def mention(self, target: Target) -> Mention:
        """The first mention of a string, or the mention at a (start, end) span."""
        span = self._locate(target) if isinstance(target, str) else self._check(target)
        text = self._filler if self._filler and span == self._filled else self.text[slice(*span)]
        for keep in (None, span):
            post = clean(self._source, keep) if keep else self.cleaned
            start, end = post.from_original(span)
            inside = post.text[start:end]
            if inside.strip():
                start += len(inside) - len(inside.lstrip())
                return Mention(text, span, post, (start, start + len(inside.strip())))
        raise InputError(f"There are no words to judge in “{_shorten(text)}”.")

    def _locate(self, target: str) -> Span:
        if not target.strip():
            raise InputError("A target is empty. Name a person, brand or thing from the tweet.")
        if target.strip() == self._filler:
            return self._filled
        found = self.find(target) if len(target) <= limits.TEXT_CHARACTERS else []
        if not found:
            raise InputError(f"The target “{_shorten(target)}” is not in the tweet.")
        return found[0]

    def _check(self, span: Span) -> Span:
        is_pair = isinstance(span, Sequence) and len(span) == 2
        if not is_pair or not all(isinstance(offset, Integral) for offset in span):
            raise InputError(
                f"A target is a string or a (start, end) span, not {_shorten(repr(span))}."
            )
        start, end = int(span[0]), int(span[1])
        if not 0 <= start < end <= len(self.text):
            raise InputError(
                f"The span ({start}, {end}) does not lie inside the tweet, "
                f"which has {len(self.text)} characters."
            )
        return start, end


def find_mentions(text: str, targets: Sequence[Target]) -> list[Mention]:
    """One mention a target, in order. A `$T$` in the text stands for the first target."""
    if len(targets) > limits.TARGETS:
        raise InputError(f"There are {len(targets)} targets; the limit is {limits.TARGETS} a post.")
    filler = targets[0] if isinstance(targets[0], str) else None
    tweet = Tweet(text, filler and filler[: limits.TEXT_CHARACTERS])
    return [tweet.mention(target) for target in targets]
