"""Swap a frozen module's linear layers for int8 ones that export to ONNX Runtime's kernels.

Weights have a scale for each output, and activations a scale for each token, so a row's result
does not depend on the other rows of its batch.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from itmsc.runtime.devices import has_int8_dot_product, release_memory

_OUTLIERS = 1 / 48  # the share of channels, the largest, that stay in float32 as in LLM.int8()
_SMOOTHING = 0.5  # SmoothQuant's α: how much of a channel's size moves into the weights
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
    within ±128 rules out overflow there, at less cost than 7-bit weights.
    """
    peaks = weight.abs().amax(1)
    if not has_int8_dot_product():
        pairs = nn.functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2)).sum(2)
        peaks = torch.maximum(peaks, pairs.abs().amax(1))
    scales = peaks.clamp(min=_TINY) / 127
    return (weight / scales[:, None]).round_().to(torch.int8).T.contiguous(), scales


class Scaling(NamedTuple):
    """How one tensor is quantised, for all the layers that read it."""

    factors: Tensor  # multiply each channel; 0 for an outlier
    outliers: Tensor  # the channels that stay in float32
    zero: int  # the byte that stands for 0


class QuantizedLinear(nn.Module):
    def __init__(self, layer: nn.Linear, scaling: Scaling) -> None:
        super().__init__()
        factors, outliers, self._zero = scaling
        codes, scales = quantize_weight(layer.weight * factors.reciprocal().where(factors > 0, 0))
        self.codes, self.scales = nn.Buffer(codes), nn.Buffer(scales)
        self.factors, self.outliers = nn.Buffer(factors), nn.Buffer(outliers)
        self.outlier_weight = nn.Buffer(layer.weight.T[outliers])
        self.bias = None if layer.bias is None else nn.Buffer(layer.bias.clone())

    def forward(self, states: Tensor) -> Tensor:
        scaled = states * self.factors
        above = scaled.amax(-1, keepdim=True) * (1 / (255 - self._zero))
        step = torch.maximum(above, scaled.amin(-1, keepdim=True) * (-1 / self._zero)) + _TINY
        codes = _ToBytes.apply(scaled * step.reciprocal(), self._zero)
        product = _IntegerProduct.apply(codes, self.codes, self.scales, self._zero) * step
        if len(self.outliers):
            product = product + states.index_select(-1, self.outliers) @ self.outlier_weight
        return product if self.bias is None else product + self.bias


@dataclass
class _Input:
    """What the examples showed of one tensor, and the linear layers that read it."""

    peaks: Tensor | None  # each channel's, for a layer norm's output: only those are smoothed
    outliers: Tensor
    zero: int
    readers: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, states: Tensor, normed: bool, outlier_share: float) -> "_Input":
        tokens = states.flatten(0, -2)
        outliers = tokens.norm(dim=0).topk(math.ceil(tokens.shape[1] * outlier_share)).indices
        if normed:
            return cls(tokens.abs().amax(0), outliers, 128)
        tokens = tokens.index_fill(1, outliers, 0)
        below, above = (-tokens.amin(1)).relu(), tokens.amax(1).relu()
        share = (below / (below + above + _TINY)).median()  # small after a GELU
        return cls(None, outliers, int((255 * share).round().clamp(16, 239)))

    def scaling(self, module: nn.Module) -> Scaling:
        weights = [module.get_parameter(f"{name}.weight").abs().amax(0) for name in self.readers]
        factors = torch.ones_like(weights[0])
        if self.peaks is not None:
            sizes = torch.stack(weights).amax(0), self.peaks
            weight, peak = (s.clamp(min=_SMALLEST_CHANNEL * s.median() + _TINY) for s in sizes)
            factors = weight ** (1 - _SMOOTHING) / peak**_SMOOTHING
        return Scaling(factors.index_fill(0, self.outliers, 0), self.outliers, self.zero)


def _observe(module: nn.Module, example: Sequence[Tensor]) -> tuple[list[_Input], Any]:
    names = {layer: name for name, layer in module.named_modules() if type(layer) is nn.Linear}
    norms = [layer for layer in module.modules() if isinstance(layer, nn.LayerNorm)]
    inputs: list[_Input] = []
    normed = read = None
    outlier_share = getattr(module, "outlier_share", _OUTLIERS)

    def after_norm(layer: nn.Module, arguments: Any, output: Tensor) -> None:
        nonlocal normed
        normed = output

    def before_linear(layer: nn.Module, arguments: Any) -> None:
        nonlocal read
        if name := names.pop(layer, None):  # type: ignore[call-overload]
            if arguments[0] is not read:  # query, key and value share theirs
                read = arguments[0]
                inputs.append(_Input.of(read, read is normed, outlier_share))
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
        scaling = seen.scaling(module)
        for name in seen.readers:
            layer: Any = module.get_submodule(name)
            module.set_submodule(name, QuantizedLinear(layer, scaling))
        release_memory()
    for layer in module.modules():
        if type(layer) is nn.Embedding:
            layer.half().register_forward_hook(lambda layer, ids, rows: rows.float())
    for weight in module.parameters():  # or else they would keep the whole float32 file mapped
        weight.data = weight.data.clone()
    return outputs
