"""Suggest a post's targets."""

from collections.abc import Iterator

from itmsc.errors import InputError
from itmsc.inference.candidates import Candidate, by_spelling, choose
from itmsc.inference.queries import collate_words
from itmsc.inputs.alignment import AlignedText, Span
from itmsc.inputs.mentions import PLACEHOLDER, Tweet
from itmsc.inputs.tokenization import PostTokenizer, leading
from itmsc.model.system import System
from itmsc.model.tagger import KINDS


def _tagged(
    system: System, tokenizer: PostTokenizer, post: AlignedText, text: str
) -> Iterator[Candidate]:
    """The tagger's candidates, window by window."""
    assert system.tagger
    remaining = tokenizer.tagger_words(post)
    while words := leading(remaining, system.config.tweet_tokens):
        remaining = remaining[len(words) :]
        states = system.encode_words(*collate_words(tokenizer, [words], system.device))
        scores = system.tagger(states)[0].sigmoid()
        for first, extra, kind in (scores > 0.05).nonzero().tolist():
            start, end = words[first].span, words[first + extra].span
            # An emoji's name is read as words, but is no target.
            if start and end and any(map(str.isalpha, text[start[0] : end[1]])):
                yield Candidate(float(scores[first, extra, kind]), KINDS[kind], (start[0], end[1]))


def suggest(system: System, tokenizer: PostTokenizer, text: str) -> list[Span]:
    post = Tweet(text).cleaned
    if PLACEHOLDER in text:
        raise InputError(
            f"The tweet has the placeholder {PLACEHOLDER}. Name the target it stands for."
        )
    tagged = _tagged(system, tokenizer, post, text) if system.tagger else ()
    return choose(post, [*tagged, *by_spelling(post, names=not system.tagger)])
