"""Turn a mention, a caption and a picture's writing into the text encoder's token sequences."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from itmsc.config import ModelConfig
from itmsc.inputs.alignment import AlignedText, Span
from itmsc.inputs.cleaning import clean_caption
from itmsc.inputs.mentions import PLACEHOLDER, Mention
from itmsc.results import WordSource

TARGET_TOKENS = 24
CAPTION_TOKENS = 48
WRITING_TOKENS = 64

# A word with the space before it. Bounded, so that no single word can fill a window.
_WORD = re.compile(r"(?<=\w)'\w{1,2}\b| ?(?:\w{1,30}|[^\w\s]{1,8})")
_LONGEST_WORD = 31
_HASHTAG_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\WA-Z\d_]+|\d+")


Place = tuple[WordSource, Span | None]
_SOURCES = ("tweet", "caption", "picture_text")


class WordTokens(NamedTuple):
    """A word's tokens and where it stands. A mark that we add has no span."""

    text: str
    ids: tuple[int, ...]
    span: Span | None = None
    source: WordSource = "tweet"

    @property
    def place(self) -> Place:
        return self.source, self.span


@dataclass(frozen=True)
class TokenSequence:
    """One pass of the encoder: `[CLS] first [SEP] second [SEP]`."""

    ids: list[int]
    segments: list[int]
    words: list[WordTokens]  # each token's word

    def places(self) -> list[Place]:
        """Each word's place, in the order of `TargetResult.words`."""
        places = {word.place for word in self.words if word.span}
        return sorted(places, key=lambda place: (_SOURCES.index(place[0]), place[1]))

    def keep(self, tokens: list[int]) -> "TokenSequence":
        parts = (self.ids, self.segments, self.words)
        return TokenSequence(*([part[token] for token in tokens] for part in parts))  # type: ignore[arg-type]


@dataclass(frozen=True)
class TokenizedPost:
    context: TokenSequence  # gives H_SD, and H_S and H_T too unless they have passes of their own
    target_positions: list[int]  # of H_T in `context`
    truncated: bool
    cut: tuple[WordSource, ...] = ()  # which of the caption and the writing were too long
    sentence: TokenSequence | None = None
    target: TokenSequence | None = None
    caption: TokenSequence | None = None

    def without(self, places: Container[Place]) -> "TokenizedPost":
        """The post less the words at `places`. The target's own name stays."""
        named = self.target or self.context.keep(self.target_positions)
        own = {word.place for word in named.words}

        def kept(sequence: TokenSequence) -> list[int]:
            words = enumerate(sequence.words)
            return [token for token, w in words if w.place in own or w.place not in places]

        tokens = kept(self.context)
        return replace(
            self,
            context=self.context.keep(tokens),
            target_positions=[tokens.index(position) for position in self.target_positions],
            sentence=self.sentence and self.sentence.keep(kept(self.sentence)),
        )


def _size(words: list[WordTokens]) -> int:
    return sum(len(word.ids) for word in words)


def leading(words: list[WordTokens], tokens: int) -> list[WordTokens]:
    """As many leading words as fit in `tokens`."""
    for count, word in enumerate(words):
        tokens -= len(word.ids)
        if tokens < 0:
            return words[:count]
    return words


class PostTokenizer:
    """Tokenises word by word, which ties tokens to words with any tokenizer."""

    def __init__(self, tokenizer: Any, config: ModelConfig) -> None:
        self._tokenizer, self.config = tokenizer, config
        self._ids = lru_cache(maxsize=20_000)(self._tokenise)
        self._start = WordTokens("", (tokenizer.cls_token_id,))
        self._separator = WordTokens("", (tokenizer.sep_token_id,))

    def _tokenise(self, word: str) -> tuple[int, ...]:
        ids = self._tokenizer.encode(word, add_special_tokens=False)
        return tuple(ids[:TARGET_TOKENS] or [self._tokenizer.unk_token_id])

    def _mark(self, text: str) -> WordTokens:
        return WordTokens(text, self._ids(text))

    def words(self, text: AlignedText, start: int, end: int) -> list[WordTokens]:
        """The words of `text.text[start:end]`. The first is read as if a space came before it."""
        words: list[WordTokens] = []
        for match in _WORD.finditer(text.text, start, end):
            word = match[0].lstrip()
            span = text.to_original((match.end() - len(word), match.end()))
            words.append(WordTokens(word, self._ids(match[0] if words else " " + word), span))
        return words

    def _tweet_words(self, post: AlignedText, start: int, end: int) -> list[WordTokens]:
        words = self.words(post, start, end)
        if not self.config.whole_words:
            return words
        tagged = [post.text[start - 1 : start] == "#", *(w.text.endswith("#") for w in words)]
        return [*map(self._whole, words, tagged)]

    def _whole(self, word: WordTokens, in_hashtag: bool) -> WordTokens:
        """A hashtag or a word in capitals, spelt as the encoder knows it best.

        It reads "#appalled" as "app" and "alled", and "DISGUSTED" as four such pieces.
        """
        if not (in_hashtag or word.text.isupper()):
            return word
        parts = _HASHTAG_PART.findall(word.text) if in_hashtag and word.text.isascii() else []
        ids = (
            min((self._ids(" " + each) for each in (part, part.lower(), part.title())), key=len)
            for part in parts or [word.text]
        )
        return word._replace(ids=sum(ids, ())[:TARGET_TOKENS])

    def tagger_words(self, text: AlignedText) -> list[WordTokens]:
        """Every word, with each hashtag split at its capitals so that a name stands alone."""
        words: list[WordTokens] = []
        for word in self.words(text, 0, len(text.text)):
            parts = list(_HASHTAG_PART.finditer(word.text))
            if not (word.span and len(parts) > 1 and words and words[-1].text.endswith("#")):
                words.append(word)
                continue
            start = text.from_original(word.span)[0]
            for part in parts:
                span = text.to_original((start + part.start(), start + part.end()))
                words.append(WordTokens(part[0], self._ids(" " + part[0]), span))
        return words

    def sequence(self, *segments: list[WordTokens]) -> TokenSequence:
        parts = [[*segment, self._separator] for segment in segments]
        parts[0].insert(0, self._start)
        tokens = [
            (token, segment, word)
            for segment, part in enumerate(parts)
            for word in part
            for token in word.ids
        ]
        return TokenSequence(*map(list, zip(*tokens, strict=True)))

    def _window(
        self, mention: Mention
    ) -> tuple[list[WordTokens], list[WordTokens], list[WordTokens], bool]:
        """The words before, of and after the target that fit, and whether any did not."""
        post, (start, end), room = mention.post, mention.place, self.config.tweet_tokens
        reach = (room + 1) * _LONGEST_WORD
        before = self._tweet_words(post, max(0, start - reach), start)
        target = self._tweet_words(post, start, min(end, start + reach))
        after = self._tweet_words(post, end, end + reach)
        truncated = _size(before + target + after) > room
        target = leading(target, room)
        room -= _size(target)
        before = leading(before[::-1], max(room // 2, room - _size(after)))[::-1]
        return before, target, leading(after, room - _size(before)), truncated

    def _description(self, text: str | None, source: WordSource) -> list[WordTokens]:
        aligned = AlignedText.of(clean_caption(text or ""))
        words = [word._replace(source=source) for word in self.words(aligned, 0, len(aligned.text))]
        if source == "picture_text":  # Signs and memes are in capitals, which tokenise badly.
            return [self._lower_case(word) if word.text.isupper() else word for word in words]
        return words

    def _lower_case(self, word: WordTokens) -> WordTokens:
        return word._replace(ids=self._ids(" " + word.text.lower())) if word.text[1:] else word

    def tokenize(
        self, mention: Mention, caption: str | None = None, writing: str | None = None
    ) -> TokenizedPost:
        before, target, after, truncated = self._window(mention)
        named = leading(target, TARGET_TOKENS)
        all_described = self._description(caption if self.config.reads_caption else None, "caption")
        all_written = self._description(writing, "picture_text")
        described = leading(all_described, CAPTION_TOKENS)
        written = leading(all_written, WRITING_TOKENS)
        left_out = all_described[len(described) :][:1] + all_written[len(written) :][:1]
        cut = tuple(word.source for word in left_out)
        quoted = [self._mark(". It says:"), *written] if written else []
        if self.config.passes == "four":
            tweet = (
                target if mention.whole_post else [*before, self._mark(" " + PLACEHOLDER), *after]
            )
            return TokenizedPost(
                self.sequence(tweet, named + described + quoted),  # Eq. 4
                [0],
                truncated,
                cut,
                sentence=self.sequence(tweet, named),  # Eq. 1
                target=self.sequence(named),  # Eq. 2
                caption=self.sequence(described) if described else None,  # Eq. 3
            )
        shown = ([self._mark("."), *described] if described else []) + quoted
        if mention.whole_post:
            context = self.sequence(target, [self._mark(" This post"), *shown])
            return TokenizedPost(context, [0], truncated, cut)
        opening = [*before, self._mark(" [")]
        tweet = [*opening, *target, self._mark(" ]"), *after]
        first = 1 + _size(opening)
        positions = [0, *range(first, first + _size(named))]
        return TokenizedPost(self.sequence(tweet, named + shown), positions, truncated, cut)
