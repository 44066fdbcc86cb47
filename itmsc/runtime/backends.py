"""The runtime seam: `Runtime.compile` turns a frozen module into a fast callable."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal
from weakref import WeakValueDictionary

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map

from itmsc.runtime.caches import once
from itmsc.runtime.devices import choose_device, has_bfloat16

Precision = Literal["float32", "bfloat16"]

_TYPICAL_ROWS = 128


class PackedLinear(nn.Module):
    """A frozen linear layer, packed once for oneDNN, which otherwise repacks it at each call."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight = layer.weight.detach().bfloat16()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight, _TYPICAL_ROWS)
        self._bias = None if layer.bias is None else layer.bias.detach().bfloat16()

    def forward(self, states: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(states, self._weight, self._bias, "none", [], "")


def _pack(module: nn.Module) -> None:
    if hasattr(module, "set_attn_implementation"):
        # Plain attention multiplies in bfloat16 hardware, which the fused CPU kernel does not.
        module.set_attn_implementation("eager")  # type: ignore[operator]
    for name, child in list(module.named_children()):
        if type(child) is nn.Linear:
            setattr(module, name, PackedLinear(child))
        else:
            _pack(child)


class Compiled(nn.Module):
    """Tensors in, float32 tensors out. It loads once, at its first call or at `load()`."""

    def __init__(self, build: Callable[[], nn.Module], runtime: "Runtime") -> None:
        super().__init__()
        self._device, self._dtype = runtime.device, getattr(torch, runtime.precision)

        def convert() -> nn.Module:
            module = build().eval().requires_grad_(False)
            if self._dtype == torch.bfloat16 and self._device.type == "cpu":
                _pack(module)
            return module.to(self._device, self._dtype)

        self.load: Callable[[], Any] = once(convert)

    @torch.no_grad()
    def forward(self, *inputs: Tensor) -> Any:
        moved = (x.to(self._device, self._dtype if x.is_floating_point() else None) for x in inputs)
        with torch.autocast(self._device.type, enabled=False):
            return tree_map(Tensor.float, self.load()(*moved))


_compiled: WeakValueDictionary[tuple["Runtime", bytes], Compiled] = WeakValueDictionary()
_compiling = threading.Lock()


@dataclass(frozen=True)
class Runtime:
    """Where, and in which number format, frozen modules run."""

    device: torch.device
    precision: Precision

    @classmethod
    def choose(cls, device: str | None = None, fast: bool = True) -> "Runtime":
        chosen = choose_device(device)
        return cls(chosen, "bfloat16" if fast and has_bfloat16(chosen) else "float32")

    def compile(self, key: bytes, build: Callable[[], nn.Module]) -> Compiled:
        """`key` identifies the weights that `build` gives. Callers with one key share one copy."""
        with _compiling:
            return _compiled.setdefault((self, key), Compiled(build, self))
