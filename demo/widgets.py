"""The page's own components. Their scripts in `static/` put users' text in as text only."""

import base64
import json
import uuid
from pathlib import Path
from typing import Any

import gradio as gr

STATIC = Path(__file__).parent / "static"


def widget(*scripts: str, name: str, value: Any = None, **settings: Any) -> gr.HTML:
    """A component whose `value` belongs to the browser. The server speaks to it by `tell`."""
    code = "\n".join(
        (STATIC / f"{script}.js").read_text("utf-8") for script in ("dom", "ask", *scripts)
    )
    return gr.HTML(
        value,
        html_template="<div></div>",
        js_on_load=f"const settings = {json.dumps(settings)};\n{code}",
        apply_default_css=False,
        elem_id=name,
        message="",
    )


def tell(**message: Any) -> dict[str, Any]:
    """An update for a widget. As one string, it skips Gradio's slow walk over nested values."""
    return gr.update(message=json.dumps({**message, "id": uuid.uuid4().hex}))


def download(name: str, content: bytes) -> dict[str, Any]:
    return tell(download={"name": name, "base64": base64.b64encode(content).decode()})
