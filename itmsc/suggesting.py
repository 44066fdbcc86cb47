"""Suggest a post's targets."""

from collections.abc import Iterator

from itmsc.errors import InputError
from itmsc.model.system import System
from itmsc.model.tagger import KINDS
from itmsc.text.mapped import Mapped, Span
from itmsc.text.mentions import PLACEHOLDER, Tweet
from itmsc.text.reading import leading
from itmsc.text.suggestions import Candidate, by_spelling, choose


def _tagged(system: System, post: Mapped, text: str) -> Iterator[Candidate]:
    """The tagger's candidates, window by window."""
    assert system.tagger
    remaining = system.reader.words(post, 0, len(post.text))
    while words := leading(remaining, system.config.tweet_tokens):
        remaining = remaining[len(words) :]
        scores = system.tagger(system.encode_words([words]))[0].sigmoid()
        for first, extra, kind in (scores > 0.05).nonzero().tolist():
            start, end = words[first].span, words[first + extra].span
            # An emoji's name is read as words, but is no target.
            if start and end and any(map(str.isalpha, text[start[0] : end[1]])):
                yield Candidate(float(scores[first, extra, kind]), KINDS[kind], (start[0], end[1]))


def suggest(system: System, text: str) -> list[Span]:
    post = Tweet(text).cleaned
    if PLACEHOLDER in text:
        raise InputError(
            f"The tweet has the placeholder {PLACEHOLDER}. Name the target it stands for."
        )
    tagged = _tagged(system, post, text) if system.tagger else ()
    return choose(post, [*tagged, *by_spelling(post, names=not system.tagger)])
