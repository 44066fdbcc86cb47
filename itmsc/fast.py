"""The fast path: the same modules in bfloat16, with their weights laid out for the processor.

It is derived from the PyTorch modules as they load, in about a second, so nothing is kept on disk.
Hardware without bfloat16 runs the modules as they are.
"""

import torch
from torch import Tensor, nn

from itmsc.hardware import has_bfloat16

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


def speed_up(module: nn.Module, device: torch.device) -> None:
    """Convert a frozen float32 module in place, if `device` gains by it."""
    if not has_bfloat16(device):
        return
    if device.type == "cpu":
        _pack(module)
    module.bfloat16()
