"""The fast path: the same encoders in bfloat16, with their weights laid out for the processor.

It takes a fraction of a second to derive from the PyTorch modules, so nothing is stored on disk.
"""

import torch
from torch import Tensor, nn

_TYPICAL_ROWS = 128


class PackedLinear(nn.Module):
    """A frozen linear layer, packed once for oneDNN, which otherwise repacks it at each call."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _TYPICAL_ROWS)
        self._bias = layer.bias

    def forward(self, states: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(states, self._weight, self._bias, "none", [], "")


def pack(encoder: nn.Module) -> None:
    """Pack an encoder's linear layers in place, where they are bfloat16 on a CPU."""
    if not torch.backends.mkldnn.is_available():
        return
    for name, layer in list(encoder.named_children()):
        if type(layer) is not nn.Linear:
            pack(layer)
        elif layer.weight.dtype == torch.bfloat16 and layer.weight.is_cpu:
            setattr(encoder, name, PackedLinear(layer))
