"""Close the ways in which a default Gradio app reaches beyond a visitor's own uploads."""

from typing import Any

import gradio as gr
from gradio_client.utils import is_file_obj, is_http_url_like, traverse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_REQUEST_BYTES = 4 * 2**20  # anything but an upload
_CLOSED = ("file=", "file/", "proxy=", "deep_link")


class GuardedBlocks(gr.Blocks):
    """Gradio would download a URL posing as a file, in any input and past `max_file_size`."""

    async def preprocess_data(
        self, block_fn: Any, inputs: list[Any], *args: Any, **kwargs: Any
    ) -> Any:
        def refuse_links(file: dict[str, Any]) -> None:
            if is_http_url_like(file["path"]):
                raise gr.Error("Links are never fetched. Upload the file.", print_exception=False)

        traverse(inputs, refuse_links, is_file_obj)
        return await super().preprocess_data(block_fn, inputs, *args, **kwargs)


class Guard:
    """Serves no stored file, and bounds request bodies.

    Pictures and downloads travel inside each visitor's own responses, so no URL leads to one.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app, self._bounded = app, RequestBodyLimitMiddleware(app, _REQUEST_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = scope.get("path", "").partition("/gradio_api/")[2]
        if route.startswith(_CLOSED):
            await PlainTextResponse("Stored files are not served.", 403)(scope, receive, send)
        else:
            await (self._app if route == "upload" else self._bounded)(scope, receive, send)
