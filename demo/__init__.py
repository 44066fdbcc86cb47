"""The Gradio page. The wheel installs it as `itmsc_demo`, so its imports are relative."""

import os

# Gradio and the hub client read these when they are imported.
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

# Gradio asks for matplotlib's backend at each event, and finding one would import pyplot.
os.environ.setdefault("MPLBACKEND", "agg")
