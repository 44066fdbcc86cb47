"""A string that remembers where each of its characters came from."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from itmsc.results import Span


@dataclass(frozen=True)
class AlignedText:
    """`text[i]` stands for `original[starts[i]:ends[i]]`, however often it was rewritten."""

    text: str
    starts: tuple[int, ...]
    ends: tuple[int, ...]

    @classmethod
    def of(cls, original: str) -> "AlignedText":
        size = len(original)
        return cls(original, tuple(range(size)), tuple(range(1, size + 1)))

    def replace(self, edits: Iterable[tuple[int, int, str]]) -> "AlignedText":
        """Apply (start, end, replacement) edits, given in order and not overlapping."""
        pieces: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        done = 0
        for start, end, new in edits:
            if new == self.text[start:end]:
                continue
            pieces += [self.text[done:start], new]
            starts += self.starts[done:start] + (self.starts[start],) * len(new)
            ends += self.ends[done:start] + (self.ends[end - 1],) * len(new)
            done = end
        if not pieces:
            return self
        return AlignedText(
            "".join(pieces) + self.text[done:],
            (*starts, *self.starts[done:]),
            (*ends, *self.ends[done:]),
        )

    def sub(self, pattern: str, new: str | Callable[[str], str]) -> "AlignedText":
        """Replace each match, which must not be empty, by a string or a function of its text."""
        return self.replace(
            (*match.span(), new if isinstance(new, str) else new(match[0]))
            for match in re.finditer(pattern, self.text)
        )

    def to_original(self, span: Span) -> Span:
        return self.starts[span[0]], self.ends[span[1] - 1]

    def from_original(self, span: Span) -> Span:
        """The characters that stand for any part of an original span; empty if none is left."""
        return bisect_right(self.ends, span[0]), bisect_left(self.starts, span[1])
