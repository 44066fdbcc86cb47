"""Run ONNX graphs on the CPU. ONNX Runtime is imported here alone, with its telemetry off."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor


def open_session(path: Path) -> Any:
    """A session with as many threads as PyTorch has."""
    import onnxruntime  # by now `itmsc.runtime` has set the variable that it reads as it loads

    onnxruntime.disable_telemetry_events()  # for Windows, and if the program imported it first
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # failures are raised too
    options.intra_op_num_threads = torch.get_num_threads()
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

    def __call__(self, *inputs: Tensor) -> Tensor | tuple[Tensor, ...]:
        feed = {name: inputs[place].numpy() for name, place in self._places.items()}
        outputs = tuple(map(torch.from_numpy, self._session.run(None, feed)))
        return outputs if len(outputs) > 1 else outputs[0]
