"""Devices, caches, and one function from a frozen module to a fast callable."""

import os

# ONNX Runtime reads this once, as it loads. Child processes inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
