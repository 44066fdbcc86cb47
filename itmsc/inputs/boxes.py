"""Boxes in a picture, and the cells of the 7×7 grid that they cover."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from itmsc.config import CELLS, GRID

Box = Sequence[float]  # x0, y0, x1, y1 as fractions of the picture

WHOLE_PICTURE = (0.0, 0.0, 1.0, 1.0)


def hits(cell: int, boxes: Sequence[Box]) -> bool:
    """Whether a cell's centre lies in any of the boxes."""
    y, x = ((index + 0.5) / GRID for index in divmod(cell, GRID))
    return any(x0 <= x <= x1 and y0 <= y <= y1 for x0, y0, x1, y1 in boxes)


def coverage(boxes: Sequence[Box]) -> NDArray[np.float32]:
    """(49,): the largest share of each cell that any one box covers."""
    corners = np.asarray(boxes, dtype=np.float32)[:, :, None] * GRID - np.arange(GRID)
    x0, y0, x1, y1 = corners.clip(0, 1).transpose(1, 0, 2)
    return ((y1 - y0)[:, :, None] * (x1 - x0)[:, None]).max(0).reshape(CELLS).astype(np.float32)


def is_small(boxes: Sequence[Box]) -> bool:
    """Whether the boxes cover half the picture or less."""
    return bool(coverage(boxes).mean() <= 0.5)


def within(box: Box, frame: Box) -> tuple[float, ...]:
    """A box given as fractions of `frame`, as fractions of the picture that holds the frame."""
    x0, y0, x1, y1 = frame
    left, top, right, bottom = box
    width, height = x1 - x0, y1 - y0
    return x0 + left * width, y0 + top * height, x0 + right * width, y0 + bottom * height
