"""Start the page, as quickly as its libraries allow."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from itmsc import ITMSCError

from .hosting import Hosting

if TYPE_CHECKING:
    from .engine import Engine


def _load_beside_gradio(hosting: Hosting) -> "Engine":
    """Check and open the models on one core while another imports Gradio."""
    import pandas  # noqa: F401 - both threads need it, and must not import it together

    from .engine import Engine

    interval = sys.getswitchinterval()
    sys.setswitchinterval(2e-4)  # the loader takes the interpreter lock often, and briefly
    with ThreadPoolExecutor(1) as loader:
        loading = loader.submit(Engine, hosting)
        import gradio  # noqa: F401
    sys.setswitchinterval(interval)
    return loading.result()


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
