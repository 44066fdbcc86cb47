"""The first tab: a tweet, its picture and targets, and the case-study view."""

from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any

import gradio as gr

from itmsc import InputError, ITMSCError, limits
from itmsc.figures import heatmap
from itmsc.inference.effects import HOTTEST_CELLS

from . import cases
from .cases import ShownPost
from .engine import Engine, data_url, preview
from .examples import EXAMPLES
from .hosting import UPLOAD_SECONDS
from .safety import uploaded
from .targets import Choices, describe, plan
from .widgets import download, tell, widget

Updates = dict[Any, Any]

# Events that run the model share one queue, in which visitors see their place.
QUEUED: dict[str, Any] = {"concurrency_id": "model", "api_visibility": "private"}
QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}


def reporting(to: gr.HTML, handler: Callable[..., Updates]) -> Callable[..., Updates]:
    """A handler whose explained errors appear in a widget, as text, and in no log."""

    @wraps(handler)
    def handle(*args: Any) -> Updates:
        try:
            return handler(*args)
        except ITMSCError as error:
            return {to: tell(error=str(error))}

    return handle


class PostTab:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.example_case = cache(self._example_case)
        self.case = gr.State(None, time_to_live=UPLOAD_SECONDS)
        with gr.Row():
            with gr.Column(scale=2, min_width=300):
                self.tweet = gr.Textbox(
                    label="Tweet",
                    lines=3,
                    max_lines=8,
                    placeholder="Paste a tweet",
                    elem_id="tweet",
                )
                self.picture = widget(
                    "drop",
                    name="picture",
                    label="Picture (optional)",
                    hint="Drop, paste or choose a picture",
                    pastes=True,
                    megabytes=min(engine.hosting.max_upload_mb, limits.PICTURE_BYTES // 2**20),
                )
                self.targets = widget("targets", name="targets")
                self.button = gr.Button("Analyse", variant="primary", elem_id="analyse")
                shelf = [{"title": e.title, "picture": data_url(e.picture, 160)} for e in EXAMPLES]
                self.examples = widget("examples", name="examples", examples=shelf)
            with gr.Column(scale=4, min_width=300):
                self.view = widget(
                    "heatmap",
                    "cards",
                    "view",
                    name="view",
                    colours=heatmap.colour_table().tolist(),
                    lowestTop=heatmap.LOWEST_TOP,
                    signs=heatmap.SENTIMENT_SIGNS,
                    style=heatmap.HeatmapStyle().model_dump(),
                    hottest=HOTTEST_CELLS,
                    canCompare=bool(engine.hosting.compare),
                )
        self.everything = [self.view, self.case, self.tweet, self.picture, self.targets]
        self._connect()

    def _connect(self) -> None:
        view, case = self.view, self.case
        gr.on(
            [self.button.click, self.tweet.submit],
            reporting(view, self.analyse),
            [self.tweet, self.picture, self.targets],
            [view, case],
            show_progress_on=view,
            **QUEUED,
        )
        gr.on(
            [self.tweet.change, self.targets.input],
            self.suggest,
            [self.tweet, self.targets],
            self.targets,
            trigger_mode="always_last",
            **QUIET,
        )
        picture = self.picture
        picture.upload(reporting(picture, self.preview), picture, picture, **QUIET)
        self.examples.select(self.example, None, self.everything, **QUIET)
        for event, handler in (
            (view.submit, self.recaption),
            (view.expand, self.compare),
            (view.select, self.effects),
        ):
            event(
                reporting(view, handler),
                case,
                [view, case],
                show_progress="minimal",
                trigger_mode="multiple",
                **QUEUED,
            )
        view.download(reporting(view, self.export), case, view, trigger_mode="multiple", **QUIET)

    def _source(self, files: Any) -> Path | None:
        """The picture widget's value: nothing, one upload, or an example's photograph."""
        if not files:
            return None
        if "example" in files[0]:
            return EXAMPLES[files[0]["example"]].picture
        return uploaded(files[0]["upload"])

    def preview(self, files: Any) -> Updates:
        source = self._source(files)
        return {self.picture: tell(preview=source and preview(source), of=files)}

    def suggest(self, text: str, choices: Any) -> dict[str, Any]:
        try:
            return tell(chips=describe(text, plan(self.engine, text, Choices.of(choices))))
        except InputError:  # Analyse names the cause; a half-typed post needs no scolding
            return tell(chips=[])

    def _show(self, case: ShownPost, **extra: Any) -> Updates:
        return {self.view: tell(**case.shown(), **extra), self.case: case}

    def analyse(self, text: str, files: Any, choices: Any) -> Updates:
        chips = plan(self.engine, text, Choices.of(choices))
        targets = [chip.target for chip in chips if chip.on] or [(0, len(text))]
        return self._show(cases.analyse(self.engine, text, self._source(files), targets))

    def _example_case(self, index: int) -> Updates:
        example = EXAMPLES[index]
        case = cases.analyse(self.engine, example.text, example.picture, [*example.targets])
        choices = Choices(typed=example.targets, only_typed=True)
        chips = describe(example.text, plan(self.engine, example.text, choices))
        file = {"example": index, "name": example.picture.name}
        return {
            "case": case,
            self.view: case.shown(),
            self.picture: {"files": [file], "preview": preview(example.picture)},
            self.targets: {"choices": choices.model_dump(), "chips": chips},
        }

    def example(self, event: gr.EventData) -> Updates:
        messages = dict(self.example_case(int(event.index) % len(EXAMPLES)))
        case = messages.pop("case")
        told = {component: tell(**message) for component, message in messages.items()}
        return told | {self.case: case, self.tweet: case.results[0].text}

    def recaption(self, case: ShownPost | None, event: gr.EventData) -> Updates:
        return self._show(cases.recaptioned(self.engine, present(case), event.caption), same=True)

    def compare(self, case: ShownPost | None, event: gr.EventData) -> Updates:
        return self._show(cases.compared(self.engine, present(case), bool(event.on)), same=True)

    def effects(self, case: ShownPost | None, event: gr.EventData) -> Updates:
        found = cases.effects(self.engine, present(case), event.cell and tuple(event.cell))
        return {self.view: tell(effects=found, cell=event.cell)}

    def export(self, case: ShownPost | None, event: gr.EventData) -> Updates:
        style = heatmap.HeatmapStyle.model_validate(event.style)
        content = cases.export(present(case), event.kind, style)
        return {self.view: download(f"itmsc-case-study.{event.kind}", content)}


def present(state: Any) -> Any:
    if state is None:
        raise InputError("This result has expired. Analyse again.")
    return state
