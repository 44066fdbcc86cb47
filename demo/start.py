"""Start the page, as quickly as its libraries allow."""

import gc
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from itmsc import ITMSCError

from .hosting import Hosting

if TYPE_CHECKING:
    from .engine import Engine


def _load_beside_gradio(hosting: Hosting) -> "Engine":
    """Convert the weights on one core while another imports Gradio."""
    import torch
    import transformers.modeling_utils  # noqa: F401 - first, so the threads share no import

    from .engine import Engine

    threads, interval = torch.get_num_threads(), sys.getswitchinterval()
    os.environ.setdefault("HF_DEACTIVATE_ASYNC_LOAD", "1")
    torch.set_num_threads(max(1, threads - 1))
    sys.setswitchinterval(2e-5)  # the loader retakes the interpreter lock after every tensor
    with ThreadPoolExecutor(1) as loader:
        loading = loader.submit(Engine, hosting)
        import gradio  # noqa: F401
    sys.setswitchinterval(interval)
    engine = loading.result()
    engine.run(torch.set_num_threads, threads)
    return engine


def main() -> None:
    # Importing makes millions of objects and almost no garbage, so collecting only slows it.
    gc.disable()
    try:
        engine = _load_beside_gradio(Hosting.from_environment())
    except ITMSCError as error:
        sys.exit(f"itmsc: {error}")
    from .server import serve

    page = serve(engine)
    gc.freeze()
    gc.enable()
    page.block_thread()
