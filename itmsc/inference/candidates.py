"""Pick a post's likely targets from the tagger's scores and from its handles and hashtags."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from itmsc.inputs.alignment import AlignedText, Span
from itmsc.inputs.cleaning import RETWEET

MOST = 12
ENOUGH = 4  # past this many, only confident names are added

_TAG = r"(?<![\w#@])[#@]\w*[^\W\d]\w*|(?<!\w)\$[A-Z]{1,5}\b"
_CAPITALISED = r"(?<![.!?] )(?<=[ \"(])[A-Z][\w&]+(?: [A-Z][\w&]+)*"
_FLOORS = {"name": 0.12, "noun": 0.45, "tag": 0}


class Candidate(NamedTuple):
    score: float
    kind: str
    span: Span  # in the user's text


def by_spelling(post: AlignedText, *, names: bool) -> Iterator[Candidate]:
    """Handles, hashtags and cashtags, and with `names`, capitalised words inside a sentence."""
    for match in re.finditer(_TAG, post.text):
        yield Candidate(0.3, "tag", post.to_original(match.span()))
    for match in re.finditer(_CAPITALISED, post.text) if names else ():
        yield Candidate(0.5, "name", post.to_original(match.span()))


def choose(post: AlignedText, candidates: Iterable[Candidate]) -> list[Span]:
    """The best candidates that neither overlap nor repeat each other, in reading order."""
    retweeted = [match.span() for match in re.finditer(RETWEET, post.text)]
    chosen: dict[str, Span] = {}

    def rank(candidate: Candidate) -> float:
        return candidate.score * (0.5 if candidate.kind == "noun" else 1)

    likely = (each for each in candidates if each.score >= _FLOORS[each.kind])
    for candidate in sorted(likely, key=rank, reverse=True):
        if len(chosen) >= (MOST if rank(candidate) >= 0.5 else ENOUGH):
            break
        start, end = post.from_original(candidate.span)
        if re.fullmatch(r"[#@$]\w+", post.text[start - 1 : end]):
            start -= 1
        words = post.text[start:end].casefold()
        taken = [*retweeted, *chosen.values()]
        if re.search(r"\w", words) and not any(start < b and a < end for a, b in taken):
            chosen.setdefault(words.lstrip("#@"), (start, end))
    return [post.to_original(place) for place in sorted(chosen.values())]
