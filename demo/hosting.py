"""What the host decides, read from the environment at start-up. Visitors can change none of it."""

import os
from dataclasses import dataclass

from itmsc import InputError

QUEUE_SIZE = 200
SESSIONS = 200  # each question is a session of Gradio's, which would keep 10,000
SWEEP_SECONDS, UPLOAD_SECONDS = 300, 3600


def _count(variable: str, default: int) -> int:
    text = os.environ.get(variable) or str(default)
    if not text.isdecimal():
        raise InputError(f"{variable} must be a whole number, not “{text}”.")
    return int(text)


@dataclass(frozen=True)
class Hosting:
    model: str | None = None
    compare: str | None = "paper-like"
    max_rows: int = 50_000  # 0 turns the table tab off
    max_upload_mb: int = 4096
    device: str | None = None

    @classmethod
    def from_environment(cls) -> "Hosting":
        address = os.environ.get("GRADIO_SERVER_NAME", "localhost")
        public = (
            address not in ("localhost", "127.0.0.1", "::1", "[::1]")
            or "SPACE_ID" in os.environ
            or os.environ.get("GRADIO_SHARE", "").lower() == "true"
        )
        return cls(
            model=os.environ.get("ITMSC_MODEL") or None,
            compare=os.environ.get("ITMSC_COMPARE", cls.compare) or None,
            max_rows=_count("ITMSC_MAX_ROWS", 500 if public else cls.max_rows),
            max_upload_mb=_count("ITMSC_MAX_UPLOAD_MB", 100 if public else cls.max_upload_mb),
            device="cpu" if _start_on_zero_gpu() else None,
        )


def _start_on_zero_gpu() -> bool:
    """On ZeroGPU, declare the GPU function that it needs in order to start, and return True.

    The function is never called. The CPU answers in a fraction of a second, so no visitor waits
    for a GPU, spends quota, or is refused for lack of it.
    """
    if os.environ.get("SPACES_ZERO_GPU", "").lower() not in ("1", "t", "true"):
        return False
    import spaces

    spaces.GPU(duration=1)(lambda: None)
    return True
