"""The writing in a picture, and where a target's name stands in it."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from itmsc.inputs.boxes import Box, coverage, within
from itmsc.inputs.cleaning import matching_phrase

_SHORTEST_NAME, _LONGEST_NAME = 3, 60  # letters


class TextLine(NamedTuple):
    text: str
    box: Box


class Writing(NamedTuple):
    """`text` is what the model reads: the lines joined, unless the user has edited it."""

    text: str | None = None
    lines: tuple[TextLine, ...] = ()

    @classmethod
    def of(cls, lines: tuple[TextLine, ...]) -> "Writing":
        return cls(" ".join(line.text for line in lines) or None, lines)

    def locate(self, target: str) -> NDArray[np.float32] | None:
        """(49,): how much of each cell the target's name covers, or None if it is not written."""
        letters = re.sub(r"[\W_]", "", matching_phrase(target)) if self.lines and self.text else ""
        if not _SHORTEST_NAME <= len(letters) <= _LONGEST_NAME:
            return None
        # Spaces come and go between a hashtag, a logo and the recogniser.
        name = re.compile(r"(?<![^\W_])" + r"[\W_]{0,3}".join(letters) + r"(?![^\W_])", re.I)
        if not name.search(self.text or ""):
            return None
        boxes, start = [], 0
        found = [match.span() for match in name.finditer(" ".join(t for t, _ in self.lines))]
        for text, box in self.lines:
            for first, last in found:
                left, right = max(first - start, 0), min(last - start, len(text))
                if left < right:
                    boxes.append(within((left / len(text), 0, right / len(text), 1), box))
            start += len(text) + 1
        return coverage(boxes) if boxes else None
