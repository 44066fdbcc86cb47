"""Suggest posts' targets."""

from collections.abc import Iterator, Sequence

import emoji

from itmsc.errors import InputError
from itmsc.inference.candidates import Candidate, by_spelling, choose
from itmsc.inference.queries import batches_by_length, collate_words
from itmsc.inputs.mentions import PLACEHOLDER, Tweet
from itmsc.inputs.tokenization import PostTokenizer, WordTokens, leading
from itmsc.model.system import System
from itmsc.model.tagger import KINDS
from itmsc.results import Span


def tweet_to_tag(text: str) -> Tweet:
    tweet = Tweet(text)
    if PLACEHOLDER in text:
        raise InputError(
            f"The tweet has the placeholder {PLACEHOLDER}. Name the target it stands for."
        )
    return tweet


def _windows(tokenizer: PostTokenizer, tweet: Tweet) -> Iterator[list[WordTokens]]:
    remaining, room = tokenizer.tagger_words(tweet.cleaned), tokenizer.config.tweet_tokens
    if len(leading(remaining, room)) < len(remaining):  # emoji's names could fill many windows
        remaining = [
            w for w in remaining if w.span and not emoji.is_emoji(tweet.text[slice(*w.span)])
        ]
    while words := leading(remaining, room):
        remaining = remaining[len(words) :]
        yield words


def _tagged(
    system: System, tokenizer: PostTokenizer, tweets: Sequence[Tweet]
) -> list[list[Candidate]]:
    """Each tweet's candidates from the tagger."""
    found: list[list[Candidate]] = [[] for _ in tweets]
    if not system.tagger:
        return found
    windows = [(n, words) for n, tweet in enumerate(tweets) for words in _windows(tokenizer, tweet)]
    for rows in batches_by_length([sum(len(w.ids) for w in words) for _, words in windows]):
        inputs = collate_words(tokenizer, [windows[row][1] for row in rows], system.device)
        scores = system.tagger(system.encode_words(*inputs)).sigmoid()
        likely = scores > 0.05
        spans = zip(likely.nonzero().tolist(), scores[likely].tolist(), strict=True)
        for (row, first, extra, kind), score in spans:
            number, words = windows[rows[row]]
            start, end = words[first].span, words[first + extra].span
            # An emoji's name is read as words, but is no target.
            if start and end and any(map(str.isalpha, tweets[number].text[start[0] : end[1]])):
                found[number].append(Candidate(score, KINDS[kind], (start[0], end[1])))
    return found


def suggest(system: System, tokenizer: PostTokenizer, tweets: Sequence[Tweet]) -> list[list[Span]]:
    return [
        choose(tweet.cleaned, [*tagged, *by_spelling(tweet.cleaned, names=not system.tagger)])
        for tweet, tagged in zip(tweets, _tagged(system, tokenizer, tweets), strict=True)
    ]
