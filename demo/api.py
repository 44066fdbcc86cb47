"""The `/analyze` endpoint."""

import html
import re
from pathlib import Path
from typing import Any

import gradio as gr
from gradio import routes
from gradio.components.api_component import Api
from gradio_client.snippet import generate_code_snippets

from itmsc import InputError, ITMSCError, refuse_bare_links

from .engine import Engine
from .questions import MODEL_QUEUE
from .uploads import uploaded

_SAMPLE_TWEET = "Loved the Pixel, hated Verizon"
_TEXT = {"type": "string"}
_FILE = {"type": "object", "properties": {"path": _TEXT, "meta": {"type": "object"}}}
_SPAN = {"type": "array", "items": {"type": "integer"}}


def _argument(schema: dict[str, Any], meaning: str, sample: Any = None, default: Any = None) -> Api:
    """An input that takes any JSON value. The API page builds its sample calls from `sample`."""
    argument = Api(default, schema | {"additional_description": meaning})
    # For a subclass, Gradio would write a stub file beside this one.
    argument.example_payload = lambda: sample
    return argument


def _sample_calls(*args: Any, **kwargs: Any) -> dict[str, str]:
    """Gradio's curl sample ends in `| read ID; curl`, which in bash forgets the ID."""
    samples: dict[str, str] = generate_code_snippets(*args, **kwargs)
    return samples | {"bash": re.sub(r"\| (read EVENT_ID; .*)", r"| { \1; }", samples["bash"])}


def _files(image: Any) -> list[Path]:
    files = image if isinstance(image, list) else [] if image is None else [image]
    if not all(isinstance(file, dict) and "path" in file for file in files):
        raise InputError("Upload each picture, as `handle_file` does.")
    return [uploaded(file["path"]) for file in files]


def add_api(engine: Engine) -> None:
    routes.generate_code_snippets = _sample_calls

    def analyze(
        text: str,
        image: Any = None,
        targets: Any = None,
        caption: str | None = None,
        picture_text: str | None = None,
        explain: bool = False,
    ) -> dict[str, Any]:
        """The sentiment toward each target of a tweet, with its attention over the picture."""
        try:
            if not isinstance(targets, list | str | None):
                raise InputError("The targets must be a list of strings or [start, end] spans.")
            if not image and isinstance(text, str):
                refuse_bare_links(text)
            return engine.run(
                engine.analyzer.analyze,
                text,
                _files(image) or None,
                targets or None,
                caption,
                picture_text=picture_text,
                explain=explain is True,
            ).to_dict()
        except ITMSCError as error:
            # Gradio's own client page renders the message as markup.
            raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from None

    inputs = [
        _argument(_TEXT, "The tweet.", _SAMPLE_TWEET),
        _argument(
            {"anyOf": [_FILE, {"type": "array", "items": _FILE}]},
            'Its picture, as handle_file("photo.jpg"), or a list of up to four.',
        ),
        _argument(
            {"type": "array", "items": {"anyOf": [_TEXT, _SPAN]}},
            "Strings or [start, end] spans. Without them, targets are suggested.",
        ),
        _argument(_TEXT, 'The caption. None generates one, and "" goes without.'),
        _argument(_TEXT, 'The writing in the picture. None reads it, and "" goes without.'),
        _argument(
            {"type": "boolean"}, "Measure each word's effect, and the picture's.", default=False
        ),
    ]
    gr.Button(visible=False).click(
        analyze, inputs, gr.JSON(visible=False), api_name="analyze", concurrency_id=MODEL_QUEUE
    )
