"""The runtime seam: `Runtime.compile` turns a frozen module into a fast callable."""

import gc
import inspect
import os
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args
from weakref import WeakValueDictionary

import torch
from torch import Tensor, nn

from itmsc.errors import InputError
from itmsc.runtime import export, quantization
from itmsc.runtime.caches import digest, once
from itmsc.runtime.devices import choose_device, has_bfloat16, has_int8_dot_product, release_memory
from itmsc.runtime.graph_cache import cached_graph

Precision = Literal["int8", "bfloat16", "float32"]
Build = Callable[[], nn.Module]
Forward = Callable[..., Any]

_exporting = threading.Lock()  # the exporter has global state, and one at a time needs less memory


def _frozen(build: Build, plain_attention: bool) -> nn.Module:
    module = build().eval().requires_grad_(False)
    for part in module.children() if plain_attention else ():
        if hasattr(part, "set_attn_implementation"):
            part.set_attn_implementation("eager")  # type: ignore[operator]
    return module


def _eager(build: Build, device: torch.device, dtype: torch.dtype) -> Forward:
    # On a CPU, plain attention multiplies in bfloat16 hardware, which the fused kernel does not.
    module = _frozen(build, dtype == torch.bfloat16 and device.type == "cpu").to(device, dtype)

    def forward(*inputs: Tensor) -> Any:
        found = module(*(x.to(device, dtype if x.is_floating_point() else None) for x in inputs))
        return tuple(x.float() for x in found) if isinstance(found, tuple) else found.float()

    return forward


def _int8(kind: type[nn.Module], weights: bytes, build: Build) -> Forward:
    def write(folder: Path) -> None:
        with _exporting, torch.inference_mode(False), torch.no_grad():
            export.export(_frozen(build, plain_attention=True), folder)
            gc.collect()
            release_memory()

    # With the code in the key, a graph never outlives the definition that it was traced from.
    code = (Path(inspect.getfile(part)).read_bytes() for part in (kind, quantization, export))
    key = digest(weights, kind.__name__, str(has_int8_dot_product()), *code)
    try:
        return cached_graph(key, write)
    except (export.ConversionError, OSError) as error:
        message = f"The {kind.__name__} runs in float32, because int8 failed: {error}"
        warnings.warn(message, stacklevel=1)
        return _eager(build, torch.device("cpu"), torch.float32)


class Compiled(nn.Module):
    """Tensors in, float32 tensors out. It loads once, at its first call or at `load()`."""

    def __init__(self, load: Callable[[], Forward], device: torch.device) -> None:
        super().__init__()
        self._full_precision = partial(torch.autocast, device.type, enabled=False)
        self.load = once(load)

    @torch.no_grad()
    def forward(self, *inputs: Tensor) -> Any:
        with self._full_precision():
            return self.load()(*inputs)


_compiled: WeakValueDictionary[tuple["Runtime", type, bytes], Compiled] = WeakValueDictionary()
_compiling = threading.Lock()


@dataclass(frozen=True)
class Runtime:
    """Where frozen modules run, and how: int8 under ONNX Runtime, or a float type in PyTorch."""

    device: torch.device
    precision: Precision

    @classmethod
    def choose(cls, device: str | None = None, fast: bool = True) -> "Runtime":
        """The fastest for the hardware, unless $ITMSC_PRECISION names one or `fast` is False."""
        forced: Any = os.environ.get("ITMSC_PRECISION", "").strip().lower() if fast else "float32"
        if forced and forced not in get_args(Precision):
            known = ", ".join(get_args(Precision))
            raise InputError(f"ITMSC_PRECISION is “{forced}”. Use one of {known}, or unset it.")
        chosen = choose_device(device or ("cpu" if forced == "int8" else None))
        if chosen.type == "cpu":
            return cls(chosen, forced or "int8")
        if forced == "int8":
            raise InputError(f"ITMSC_PRECISION=int8 runs on the CPU only, not on “{chosen}”.")
        return cls(chosen, forced or ("bfloat16" if has_bfloat16(chosen) else "float32"))

    def compile(self, kind: type[nn.Module], weights: bytes, build: Build) -> Compiled:
        """`build` makes a new `kind` of module, whose weights `weights` identifies.

        Callers with the same weights share one copy, and `build` does not run if the converted
        form is on disk. For int8, the module needs the `examples` method that `export` describes.
        """
        if self.precision == "int8":
            load = partial(_int8, kind, weights, build)
        else:
            load = partial(_eager, build, self.device, getattr(torch, self.precision))
        with _compiling:
            return _compiled.setdefault((self, kind, weights), Compiled(load, self.device))
