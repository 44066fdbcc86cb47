"""What the model reads: one row for each target of each post."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor


class TokenBatch(NamedTuple):
    ids: Tensor  # (B, L), like the next two
    mask: Tensor
    segments: Tensor


@dataclass(frozen=True)
class Batch:
    """A part that no row has is None. A row that lacks a part holds zeros there."""

    context: TokenBatch  # the input of Eq. 4
    target_positions: Tensor  # (B, T): H_T's places in `context`; -1 pads
    has_picture: Tensor  # (B,)
    has_caption: Tensor  # (B,)

    sentence: TokenBatch | None = None  # Eq. 1, in a model with four passes
    target: TokenBatch | None = None  # Eq. 2
    caption: TokenBatch | None = None  # Eq. 3

    pictures: Tensor | None = None  # (B, 1 + 49, D): the whole picture, then its cells
    visible: Tensor | None = None  # (B, 49): False for a hidden cell
    written: Tensor | None = None  # (B, 49): how much of each cell the target's written name covers
    tweet_phrase: Tensor | None = None  # (B, D), in the picture backbone's space, like the next two
    target_phrase: Tensor | None = None
    caption_phrase: Tensor | None = None
