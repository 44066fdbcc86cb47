"""Choose the device and number format for this machine."""

import ctypes
import platform
from collections.abc import Sequence

import torch
from torch import Tensor

from itmsc.errors import InputError


def _failure(device: torch.device) -> str | None:
    """Why `device` cannot compute, as with a GPU that this PyTorch has no kernels for."""
    try:
        (torch.ones(2, device=device) + 1).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # by how PyTorch was built
        return str(error).partition("\n")[0]
    return None


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or else a CUDA GPU that works, or else the CPU."""
    if name is None:
        gpu = torch.device("cuda")
        return gpu if torch.cuda.is_available() and not _failure(gpu) else torch.device("cpu")
    try:
        device = torch.device(name)
    except RuntimeError as error:
        raise InputError(f"“{name}” is not a device. Use cpu, cuda, cuda:1 or mps.") from error
    if failure := _failure(device):
        raise InputError(f"The device “{name}” cannot be used here: {failure}")
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware itself multiplies bfloat16. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return (
        device.type == "cpu"
        and torch.cpu._is_avx512_bf16_supported()
        and torch.backends.mkldnn.is_available()
    )


def has_int8_dot_product() -> bool:
    """Whether this CPU is known to sum products of bytes in 32 bits: Arm, or AVX-512 VNNI."""
    return platform.machine().lower() in ("arm64", "aarch64") or torch.cpu._is_vnni_supported()


def release_memory() -> None:
    """Return freed blocks to the system. glibc keeps those that lie between live ones."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def stacked(features: Sequence[Tensor], device: torch.device | str = "cpu") -> Tensor:
    """Cached half-precision features as one float32 batch."""
    with torch.autocast("cpu", enabled=False):  # which refuses to stack float16
        return torch.stack(list(features)).to(device).float()
