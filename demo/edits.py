"""Follow places in a tweet through an edit, and tell an edited tweet from a new one."""

import re
from difflib import SequenceMatcher
from os.path import commonprefix

from itmsc import Span

_SAME_TWEET = 0.6  # the least share of the shorter text that an edit leaves in place
_COMPARED_TOKENS = 200  # between the first change and the last; difflib is quadratic or worse


def _shared_run(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(old), len(new)))


def _unchanged(old: list[str], new: list[str]) -> dict[int, int]:
    """For each old token that is still there, its new place."""
    head, tail = _shared_run(old, new), _shared_run(old[::-1], new[::-1])
    room = min(len(old), len(new))  # where both ends claim a token, the longer run has it
    head, tail = (head, min(tail, room - head)) if head >= tail else (min(head, room - tail), tail)
    places = {place: place for place in range(head)}
    places |= {len(old) - back: len(new) - back for back in range(1, tail + 1)}
    was, now = (tokens[head : len(tokens) - tail][:_COMPARED_TOKENS] for tokens in (old, new))
    for a, b, size in SequenceMatcher(None, was, now, autojunk=False).get_matching_blocks():
        places |= {head + a + step: head + b + step for step in range(size)}
    return places


class Edit:
    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new
        before, after = (list(re.finditer(r"\w+|\S", text)) for text in (old, new))
        places = _unchanged([token[0] for token in before], [token[0] for token in after])
        self._moves = {
            offset: after[to].start() - before[place].start()
            for place, to in places.items()
            for offset in range(*before[place].span())
        }
        letters = ["".join(text.split()) for text in (old, new)]
        left = max(len(self._moves), len(commonprefix(letters)))  # a word may be half typed
        self.keeps_most = left >= _SAME_TWEET * len(letters[0])
        self.same_tweet = self.keeps_most or 0 < _SAME_TWEET * len(letters[1]) <= left

    def moved(self, span: Span) -> Span | None:
        """Where those characters now are, unless the edit touched their words."""
        start, end = span
        move = self._moves.get(start)
        if move is None or move != self._moves.get(end - 1):
            return None
        same = self._new[start + move : end + move] == self._old[start:end]
        return (start + move, end + move) if same else None
