"""Attention as colour over a picture. The page takes its colours and scale from here too."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from itmsc.config import CELLS, Settings
from itmsc.results import TargetResult, Weights

# The scale starts at 0 and reaches at least this, so that nearly even attention looks even.
LOWEST_TOP = 4 / CELLS

SENTIMENT_COLOURS = {"negative": "#c2410c", "neutral": "#64748b", "positive": "#0f766e"}
SENTIMENT_SIGNS = {"negative": "▼", "neutral": "●", "positive": "▲"}


class HeatmapStyle(Settings):
    smooth: bool = True
    opacity: float = Field(default=0.55, ge=0, le=1)
    head: int | Literal["mean"] = "mean"  # heads count from 0

    def weights(self, target: TargetResult) -> Weights | None:
        if self.head == "mean" or target.head_attention is None:
            return target.attention
        return np.asarray(target.head_attention[self.head])

    @property
    def legend(self) -> str:
        head = "mean of the heads" if self.head == "mean" else f"head {self.head + 1}"
        return f"Attention weight of a cell, {head}. Even attention is {1 / CELLS:.3f}."


def colour_table() -> NDArray[np.uint8]:
    """(256, 3), for evenly spaced weights.

    Colour rises with the square root, so a large target stays visible beside a small, hot one.
    """
    from matplotlib import colormaps

    return np.asarray(colormaps["inferno"](np.linspace(0, 1, 256) ** 0.5, bytes=True))[:, :3]


def shared_top(maps: Iterable[Weights | None]) -> float:
    return max([LOWEST_TOP, *(float(each.max()) for each in maps if each is not None)])


def blend(picture: Image.Image, weights: Weights, top: float, style: HeatmapStyle) -> Image.Image:
    """The heatmap over the whole picture, which keeps its own shape."""
    import cv2  # only figures need it, and the page starts sooner without

    method = cv2.INTER_LINEAR if style.smooth else cv2.INTER_NEAREST_EXACT
    levels = cv2.resize((weights / top).astype(np.float32), picture.size, interpolation=method)
    colours = colour_table()[(levels.clip(0, 1) * 255).round().astype(np.uint8)]
    return Image.fromarray(
        cv2.addWeighted(np.asarray(picture), 1 - style.opacity, colours, style.opacity, 0)
    )
