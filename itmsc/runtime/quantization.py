"""Swap a frozen module's linear layers for int8 ones that export to ONNX Runtime's kernels.

Weights have a scale for each output, and activations a scale for each token, so a row's result
does not depend on the other rows of its batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from itmsc.runtime.devices import release_memory

_SMOOTHING = 0.65  # SmoothQuant's α: how much of a channel's size moves into the weights
_SMALLEST_CHANNEL = 0.3  # of the median, since the examples cannot show every channel at its peak
_TINY = 1e-12


class _ToBytes(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, zero: int) -> Tensor:
        return (values.round() + zero).clamp(0, 255).to(torch.uint8)

    @staticmethod
    def symbolic(graph: Any, values: Any, zero: int) -> Any:
        return graph.op("QuantizeLinear", values, *_unit_scale(graph, zero))


class _IntegerProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, codes: Tensor, weight: Tensor, scales: Tensor, zero: int) -> Tensor:
        return (codes.float() - zero) @ weight.float() * scales

    @staticmethod
    def symbolic(graph: Any, codes: Any, weight: Any, scales: Any, zero: int) -> Any:
        one, offset = _unit_scale(graph, zero)
        product = graph.op(
            "com.microsoft::MatMulIntegerToFloat", codes, weight, one, scales, offset
        )
        rank, outputs = codes.type().dim(), scales.type().sizes()
        return product.setType(scales.type().with_sizes([None] * (rank - 1) + outputs))


def _unit_scale(graph: Any, zero: int) -> list[Any]:
    values = torch.tensor(1.0), torch.tensor(zero, dtype=torch.uint8)
    return [graph.op("Constant", value_t=value) for value in values]


def quantize_weight(weight: Tensor) -> tuple[Tensor, Tensor]:
    """(outputs, inputs) -> int8 codes (inputs, outputs), and each output's scale.

    Without VNNI, x86 adds two neighbouring products in 16 bits. Keeping each such pair of codes
    within ±128 rules out overflow, at less cost than 7-bit weights, so one graph suits every CPU.
    """
    pairs = nn.functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2)).sum(2)
    scales = torch.maximum(weight.abs().amax(1), pairs.abs().amax(1)).clamp(min=_TINY) / 127
    return (weight / scales[:, None]).round_().to(torch.int8).T.contiguous(), scales


class QuantizedLinear(nn.Module):
    """`smoothing` multiplies each input channel, and `zero` is the byte that stands for 0."""

    weight: Tensor
    scales: Tensor
    smoothing: Tensor | None
    bias: Tensor | None

    def __init__(self, layer: nn.Linear, smoothing: Tensor | None, zero: int) -> None:
        super().__init__()
        codes, scales = quantize_weight(
            layer.weight if smoothing is None else layer.weight / smoothing
        )
        self.register_buffer("weight", codes)
        self.register_buffer("scales", scales)
        self.register_buffer("smoothing", smoothing)
        self.register_buffer("bias", None if layer.bias is None else layer.bias.clone())
        self._zero = zero

    def forward(self, states: Tensor) -> Tensor:
        if self.smoothing is not None:
            states = states * self.smoothing
        above = states.amax(-1, keepdim=True) * (1 / (255 - self._zero))
        step = torch.maximum(above, states.amin(-1, keepdim=True) * (-1 / self._zero)) + _TINY
        codes = _ToBytes.apply(states * step.reciprocal(), self._zero)
        product = _IntegerProduct.apply(codes, self.weight, self.scales, self._zero) * step
        return product if self.bias is None else product + self.bias


@dataclass
class _Input:
    """What the examples showed of one tensor, and the linear layers that read it."""

    peaks: Tensor | None  # each channel's, for a layer norm's output: only those have outliers
    zero: int
    readers: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, states: Tensor, normed: bool) -> "_Input":
        tokens = states.flatten(0, -2)
        if normed:
            return cls(tokens.abs().amax(0), 128)
        below, above = (-tokens.amin(1)).relu(), tokens.amax(1).relu()
        share = (below / (below + above + _TINY)).median()  # small after a GELU
        return cls(None, int((255 * share).round().clamp(16, 239)))

    def smoothing(self, module: nn.Module) -> Tensor | None:
        if self.peaks is None:
            return None
        weights = [module.get_parameter(f"{name}.weight").abs().amax(0) for name in self.readers]
        sizes = torch.stack(weights).amax(0), self.peaks
        weight, peak = (size.clamp(min=_SMALLEST_CHANNEL * size.median() + _TINY) for size in sizes)
        return weight ** (1 - _SMOOTHING) / peak**_SMOOTHING


def _observe(module: nn.Module, example: Sequence[Tensor]) -> tuple[list[_Input], Any]:
    names = {layer: name for name, layer in module.named_modules() if type(layer) is nn.Linear}
    norms = [layer for layer in module.modules() if isinstance(layer, nn.LayerNorm)]
    inputs: list[_Input] = []
    normed = read = None

    def after_norm(layer: nn.Module, arguments: Any, output: Tensor) -> None:
        nonlocal normed
        normed = output

    def before_linear(layer: nn.Module, arguments: Any) -> None:
        nonlocal read
        if name := names.pop(layer, None):  # type: ignore[call-overload]
            if arguments[0] is not read:  # query, key and value share theirs
                read = arguments[0]
                inputs.append(_Input.of(read, normed=read is normed))
            inputs[-1].readers.append(name)

    hooks = [layer.register_forward_hook(after_norm) for layer in norms]
    hooks += [layer.register_forward_pre_hook(before_linear) for layer in names]
    outputs = module(*example)
    for hook in hooks:
        hook.remove()
    return inputs, outputs


def quantize(module: nn.Module, example: Sequence[Tensor]) -> Any:
    """Convert `module` in place, calibrated on `example`. Returns its float32 output for that."""
    inputs, outputs = _observe(module, example)
    for seen in inputs:
        smoothing = seen.smoothing(module)
        for name in seen.readers:
            layer: Any = module.get_submodule(name)
            module.set_submodule(name, QuantizedLinear(layer, smoothing, seen.zero))
        release_memory()
    for layer in module.modules():
        if type(layer) is nn.Embedding:
            layer.half().register_forward_hook(lambda layer, ids, rows: rows.float())
    for weight in module.parameters():  # or else they would keep the whole float32 file mapped
        weight.data = weight.data.clone()
    return outputs
