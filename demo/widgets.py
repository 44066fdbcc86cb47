"""The page's own components. Their scripts in `static/` put users' text in as text only."""

import json
from pathlib import Path
from typing import Any

import gradio as gr

STATIC = Path(__file__).parent / "static"


def widget(*scripts: str, name: str, **settings: Any) -> gr.HTML:
    """A component that its scripts draw. They reach the server by `ask`."""
    code = "\n".join(
        (STATIC / f"{script}.js").read_text("utf-8") for script in ("dom", "ask", *scripts)
    )
    return gr.HTML(
        html_template="<div></div>",
        js_on_load=f"const settings = {json.dumps(settings)};\n{code}",
        apply_default_css=False,
        elem_id=name,
    )
