"""Trace a frozen module into an int8 ONNX graph, with its weights in a file beside it."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from itmsc.runtime.quantization import quantize
from itmsc.runtime.sessions import Graph

GRAPH = "graph.onnx"

_WEIGHTS = "weights.bin"
_ALIGNMENT = 4096  # so that ONNX Runtime maps a tensor, and reads only the rows that it uses
_OPSET = 20
_LEAST_COSINE = 0.9


class ConversionError(Exception):
    """A module that has no faithful graph."""


def _as_tuple(outputs: Any) -> tuple[Tensor, ...]:
    return outputs if isinstance(outputs, tuple) else (outputs,)


def _trace(module: nn.Module, example: Sequence[Tensor], other: Sequence[Tensor]) -> bytes:
    """A graph that takes the weights as inputs. An axis is free if the examples differ on it."""
    names = [str(place) + "_input" for place in range(len(example))]
    free = {
        name: {axis: f"{name}_{axis}" for axis, size in enumerate(a.shape) if size != b.shape[axis]}
        for name, a, b in zip(names, example, other, strict=True)
    }
    content: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of shapes that may be fixed: `export` checks
        torch.onnx.export(
            module,
            tuple(example),
            content,
            input_names=names,
            dynamic_axes=free,
            opset_version=_OPSET,
            custom_opsets={"com.microsoft": 1},
            export_params=False,
            do_constant_folding=False,
            autograd_inlining=False,
            dynamo=False,
        )
    return content.getvalue()


def _save(traced: bytes, weights: dict[str, Tensor], folder: Path) -> None:
    """Stream the weights to disk. The exporter itself would hold several copies of them."""
    import onnx

    model = onnx.load_from_string(traced)
    with (folder / _WEIGHTS).open("wb") as file:
        for given in [each for each in model.graph.input if each.name in weights]:
            model.graph.input.remove(given)
            values = weights[given.name].contiguous().numpy()
            if values.nbytes < _ALIGNMENT:
                model.graph.initializer.append(onnx.numpy_helper.from_array(values, given.name))
                continue
            offset = file.seek(-file.tell() % _ALIGNMENT, io.SEEK_CUR)
            place = {"location": _WEIGHTS, "offset": offset, "length": file.write(values.data)}
            model.graph.initializer.add(
                name=given.name,
                dims=values.shape,
                data_type=given.type.tensor_type.elem_type,
                data_location=onnx.TensorProto.EXTERNAL,
                external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
            )
    onnx.save(model, folder / GRAPH)


def export(module: Any, folder: Path) -> None:
    """Write `module`'s graph into `folder`, using the module up.

    `module.examples()` gives two sets of arguments, which differ in each size that may vary. The
    first calibrates the graph and then checks it. The second is traced.
    """
    typical, small = module.examples()
    try:
        expected = _as_tuple(quantize(module, typical))
        _save(_trace(module, small, typical), module.state_dict(), folder)
        found = _as_tuple(Graph(folder / GRAPH)(*typical))
        cosine = min(
            float(torch.cosine_similarity(a.flatten(), b.flatten(), 0).nan_to_num())
            for a, b in zip(found, expected, strict=True)
        )
    except OSError:
        raise
    except Exception as error:  # PyTorch, ONNX and ONNX Runtime share no base class.
        raise ConversionError(str(error).partition("\n")[0]) from error
    if cosine < _LEAST_COSINE:
        raise ConversionError(f"its output has a cosine of only {cosine:.2f} to float32")
