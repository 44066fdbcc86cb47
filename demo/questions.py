"""What a page's script may ask the server. `ask` in `static/ask.js` is the other end.

A question carries all that its answer needs, and the answer goes back to the call that asked.
"""

import base64
import json
from collections.abc import Callable
from typing import Any

import gradio as gr
from pydantic import ValidationError, validate_call

from itmsc import ITMSCError

from .uploads import ExpiredError

MODEL_QUEUE = "model"  # shared by whatever runs the model, and visitors see their place in it


def answer(
    name: str, handler: Callable[..., Any], *, queue: str | None = None, at_once: int = 1
) -> None:
    """Answer `ask(name, {...})` with `handler(**...)`, checked against its type annotations.

    An explained error reaches the visitor as text, and no log.
    """
    checked = validate_call(handler)

    # One string each way skips Gradio's slow walk over nested values.
    def respond(question: str) -> str:
        try:
            return json.dumps({"answer": checked(**json.loads(question))}, allow_nan=False)
        except ITMSCError as error:
            return json.dumps({"error": str(error), "expired": isinstance(error, ExpiredError)})
        except ValidationError:
            return json.dumps({"error": "The server did not understand. Reload the page."})

    gr.api(
        respond,
        api_name=f"page_{name}",
        api_visibility="private",
        concurrency_id=queue or name,
        concurrency_limit=at_once,
    )


def file_to_save(name: str, content: bytes) -> dict[str, str]:
    """What `save` in `static/dom.js` takes."""
    return {"name": name, "base64": base64.b64encode(content).decode()}
