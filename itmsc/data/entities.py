"""Tweets with entity tags, in CoNLL's one-token-a-line layout."""

from dataclasses import dataclass
from pathlib import Path

from itmsc.results import Span


@dataclass(frozen=True)
class TaggedTweet:
    text: str
    entities: dict[Span, str]  # PER, ORG, LOC or OTHER


def read_entities(path: Path) -> list[TaggedTweet]:
    tweets = []
    for block in path.read_text("utf-8-sig").split("\n\n"):
        text, spans, kinds = "", [], []
        for line in block.split("\n"):
            token, tab, tag = line.rpartition("\t")
            if not tab or not token.strip():
                continue
            end = len(text) + len(token)
            if tag.startswith("B-"):
                spans.append((len(text), end))
                kinds.append(tag[2:])
            elif tag.startswith("I-") and spans:
                spans[-1] = (spans[-1][0], end)
            text += token + " "
        if text:
            tweets.append(TaggedTweet(text.rstrip(), dict(zip(spans, kinds, strict=True))))
    return tweets


def names(tweets: list[TaggedTweet], *kinds: str) -> list[str]:
    """The distinct capitalised entities of some kinds, in order of first use."""
    found = (
        tweet.text[slice(*span)]
        for tweet in tweets
        for span, kind in tweet.entities.items()
        if kind in kinds
    )
    return list(dict.fromkeys(name for name in found if name[0].isupper() and len(name) > 2))
