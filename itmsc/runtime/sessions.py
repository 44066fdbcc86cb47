"""Run ONNX graphs on the CPU. ONNX Runtime is imported here alone, with its telemetry off."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from itmsc.runtime.lanes import lanes, side_by_side


def open_session(path: Path) -> Any:
    """A session with one lane's share of PyTorch's threads."""
    import onnxruntime  # by now `itmsc.runtime` has set the variable that it reads as it loads

    onnxruntime.disable_telemetry_events()  # for Windows, and if the program imported it first
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # failures are raised too
    options.intra_op_num_threads = torch.get_num_threads() // lanes()
    options.enable_mem_pattern = False  # it would keep a plan for every shape
    # Sessions and PyTorch take turns, so idle threads must not spin on the next one's cores.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


class Graph:
    """An exported module, called as the module was."""

    def __init__(self, path: Path) -> None:
        self._session = open_session(path)
        # Each input is named for its place, because the exporter drops any that is not used.
        self._places = {x.name: int(x.name.partition("_")[0]) for x in self._session.get_inputs()}
        self._has_rows = all(isinstance(x.shape[0], str) for x in self._session.get_inputs())

    def _run(self, *inputs: Tensor) -> list[Any]:
        feed = {name: inputs[place].numpy() for name, place in self._places.items()}
        return list(self._session.run(None, feed))

    def __call__(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        """If every input's first axis is free, it is the batch, and the lanes share its rows."""
        if self._has_rows and lanes() > 1:
            shares = zip(*(x.chunk(lanes()) for x in inputs), strict=True)
            parts = side_by_side([partial(self._run, *share) for share in shares])
            found = [np.concatenate(output) for output in zip(*parts, strict=True)]
        else:
            found = self._run(*inputs)
        outputs = tuple(map(torch.from_numpy, found))
        return outputs if len(outputs) > 1 else outputs[0]
