"""Start the page, as quickly as its libraries allow."""

import gc
import sys


def main() -> None:
    # Importing makes millions of objects and almost no garbage, so collecting only slows it.
    gc.disable()
    from itmsc import ITMSCError

    from .hosting import Hosting

    try:
        hosting = Hosting.from_environment()
        from .engine import Engine

        engine = Engine(hosting)
        from .server import serve  # Gradio is imported while the weights load

        page = serve(engine)
    except ITMSCError as error:
        sys.exit(f"itmsc: {error}")
    gc.freeze()
    gc.enable()
    page.block_thread()
