"""Start the page, as quickly as its libraries allow."""

import gc
import sys


def main() -> None:
    # Importing makes millions of objects and almost no garbage, so collecting only slows it.
    gc.disable()
    from itmsc import ITMSCError

    from .engine import Engine
    from .hosting import Hosting
    from .server import serve

    try:
        page = serve(Engine(Hosting.from_environment()))
    except ITMSCError as error:
        sys.exit(f"itmsc: {error}")
    gc.freeze()
    gc.enable()
    page.block_thread()
