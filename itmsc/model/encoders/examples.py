"""Inputs that calibrate an encoder's conversion to int8. They need only be roughly typical."""

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from itmsc.inputs.pictures import SIDE

TEXTS = [
    "Loved the new [ phone ] , but the battery is a joke!! 2/10, never again @support #fail",
    "RT @citynews: Mayor Ana Ruiz opens the Oak Street bridge on Monday at 9 am.",
    "a brown dog is running across a field with a ball in its mouth",
    "coffee",
]

# Smooth shades and sharp edges at several sizes: squares a side, strength and resampling.
_PATTERNS = ((2, 40, "bicubic"), (5, 35, "nearest"), (16, 20, "bicubic"), (56, 12, "nearest"))


def example_pictures(count: int) -> Tensor:
    """(count, 224, 224, 3) bytes, the same every time."""
    generator = torch.Generator().manual_seed(0)
    layers = [
        strength * interpolate(torch.randn(count, 3, n, n, generator=generator), SIDE, mode=mode)
        for n, strength, mode in _PATTERNS
    ]
    return (128 + torch.stack(layers).sum(0)).clamp(0, 255).permute(0, 2, 3, 1).byte().contiguous()
