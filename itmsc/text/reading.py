"""Turn a mention and a caption into the token sequences that the text encoder reads."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from itmsc.config import ModelConfig
from itmsc.text.cleaning import clean_caption
from itmsc.text.mapped import Mapped, Span
from itmsc.text.mentions import PLACEHOLDER, Mention

TARGET_TOKENS = 24
CAPTION_TOKENS = 48

# A word with the space before it. Bounded, so that no single word can fill a window.
_WORD = re.compile(r"(?<=\w)'\w{1,2}\b| ?(?:\w{1,30}|[^\w\s]{1,8})")
_LONGEST_WORD = 31


class Word(NamedTuple):
    """A word's tokens and where it stands: in the user's tweet, in the caption, or nowhere."""

    text: str
    ids: tuple[int, ...]
    span: Span | None = None
    in_caption: bool = False


@dataclass(frozen=True)
class Passage:
    """One pass of the encoder: `[CLS] first [SEP] second [SEP]`."""

    ids: list[int]
    segments: list[int]
    words: list[Word]  # each token's word


@dataclass(frozen=True)
class Reading:
    context: Passage  # gives H_SD, and H_S and H_T too unless they have passes of their own
    target_tokens: list[int]  # positions of H_T in `context`
    truncated: bool
    sentence: Passage | None = None
    target: Passage | None = None
    caption: Passage | None = None


def _size(words: list[Word]) -> int:
    return sum(len(word.ids) for word in words)


def leading(words: list[Word], tokens: int) -> list[Word]:
    """As many leading words as fit in `tokens`."""
    for count, word in enumerate(words):
        tokens -= len(word.ids)
        if tokens < 0:
            return words[:count]
    return words


class Reader:
    """Tokenises word by word, which ties tokens to words with any tokenizer."""

    def __init__(self, tokenizer: Any, config: ModelConfig) -> None:
        self._tokenizer, self._config = tokenizer, config
        self._ids = lru_cache(maxsize=20_000)(self._tokenise)
        self._start = Word("", (tokenizer.cls_token_id,))
        self._separator = Word("", (tokenizer.sep_token_id,))
        self.padding: int = tokenizer.pad_token_id

    def _tokenise(self, word: str) -> tuple[int, ...]:
        ids = self._tokenizer.encode(word, add_special_tokens=False)
        return tuple(ids[:TARGET_TOKENS] or [self._tokenizer.unk_token_id])

    def _mark(self, text: str) -> Word:
        return Word(text, self._ids(text))

    def words(self, text: Mapped, start: int, end: int) -> list[Word]:
        """The words of `text.text[start:end]`. The first is read as if a space came before it."""
        words: list[Word] = []
        for match in _WORD.finditer(text.text, start, end):
            word = match[0].lstrip()
            span = text.to_original((match.end() - len(word), match.end()))
            words.append(Word(word, self._ids(match[0] if words else " " + word), span))
        return words

    def passage(self, *segments: list[Word]) -> Passage:
        parts = [[*segment, self._separator] for segment in segments]
        parts[0].insert(0, self._start)
        tokens = [
            (token, segment, word)
            for segment, part in enumerate(parts)
            for word in part
            for token in word.ids
        ]
        return Passage(*map(list, zip(*tokens, strict=True)))

    def _window(self, mention: Mention) -> tuple[list[Word], list[Word], list[Word], bool]:
        """The words before, of and after the target that fit, and whether any did not."""
        post, (start, end), room = mention.post, mention.place, self._config.tweet_tokens
        reach = (room + 1) * _LONGEST_WORD
        before = self.words(post, max(0, start - reach), start)
        target = self.words(post, start, min(end, start + reach))
        after = self.words(post, end, end + reach)
        truncated = _size(before + target + after) > room
        target = leading(target, room)
        room -= _size(target)
        before = leading(before[::-1], max(room // 2, room - _size(after)))[::-1]
        return before, target, leading(after, room - _size(before)), truncated

    def _caption(self, caption: str | None) -> list[Word]:
        if not caption or not self._config.reads_caption:
            return []
        text = Mapped.of(clean_caption(caption))
        words = leading(self.words(text, 0, len(text.text)), CAPTION_TOKENS)
        return [word._replace(in_caption=True) for word in words]

    def read(self, mention: Mention, caption: str | None) -> Reading:
        before, target, after, truncated = self._window(mention)
        named, described = leading(target, TARGET_TOKENS), self._caption(caption)
        if self._config.passes == "four":
            tweet = (
                target if mention.whole_post else [*before, self._mark(" " + PLACEHOLDER), *after]
            )
            return Reading(
                self.passage(tweet, named + described),  # Eq. 4
                [0],
                truncated,
                sentence=self.passage(tweet, named),  # Eq. 1
                target=self.passage(named),  # Eq. 2
                caption=self.passage(described) if described else None,  # Eq. 3
            )
        stop = [self._mark("."), *described] if described else []
        if mention.whole_post:
            return Reading(self.passage(target, [self._mark(" This post"), *stop]), [0], truncated)
        opening = [*before, self._mark(" [")]
        tweet = [*opening, *target, self._mark(" ]"), *after]
        first = 1 + _size(opening)
        positions = [0, *range(first, first + _size(named))]
        return Reading(self.passage(tweet, named + stop), positions, truncated)
