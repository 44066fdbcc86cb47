"""The `/analyze` endpoint."""

import html
from typing import Any

import gradio as gr

from itmsc import InputError, ITMSCError

from .engine import Engine


def add_api(engine: Engine) -> None:
    def analyze(text: str, image: str | None = None, targets: Any = None) -> dict[str, Any]:
        """The sentiment toward each target of a tweet, with its attention over the picture.

        Args:
            text: The tweet.
            image: Its picture, if it has one.
            targets: A list of strings or [start, end] spans. Without it, targets are suggested.
        """
        try:
            if not isinstance(targets, list | str | None):
                raise InputError("The targets must be a list of strings or [start, end] spans.")
            return engine.run(engine.analyzer.analyze, text, image, targets or None).to_dict()
        except ITMSCError as error:
            # Gradio's own client page renders the message as markup.
            raise gr.Error(html.escape(str(error), quote=False), print_exception=False) from None

    inputs = [gr.Textbox(visible=False), gr.File(visible=False), gr.JSON(visible=False)]
    gr.Button(visible=False).click(
        analyze, inputs, gr.JSON(visible=False), api_name="analyze", concurrency_id="model"
    )
