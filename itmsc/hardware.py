"""Choose the device and number format for this machine."""

from collections.abc import Sequence

import torch
from torch import Tensor


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware itself multiplies bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        device.type == "cpu"
        and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
        and torch.backends.mkldnn.is_available()
        and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def stacked(features: Sequence[Tensor], device: torch.device | str = "cpu") -> Tensor:
    """Cached half-precision features as one float32 batch."""
    with torch.autocast("cpu", enabled=False):  # which refuses to stack float16
        return torch.stack(list(features)).to(device).float()
