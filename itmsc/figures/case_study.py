"""The case-study view as a figure, for print."""

import io
import os
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from PIL import Image, ImageOps

from itmsc.config import CELLS
from itmsc.errors import InputError
from itmsc.figures.heatmap import (
    COLOUR_MAP,
    SENTIMENT_COLOURS,
    SENTIMENT_SIGNS,
    HeatmapStyle,
    blend,
    shared_top,
)
from itmsc.figures.sheet import FAINT, Run, Sheet
from itmsc.files import replacing
from itmsc.pictures import Picture, display_picture
from itmsc.results import Result, TargetResult

FORMATS = ("png", "svg", "pdf")

_WIDTH, _MARGIN, _GAP = 504.0, 12.0, 12.0  # seven inches: both columns of a paper
_INNER = _WIDTH - 2 * _MARGIN
_DRAWING = threading.Lock()  # matplotlib's settings and font caches are global


def _tweet_runs(result: Result) -> list[Run]:
    runs, done = [], 0
    for target in sorted(result.targets, key=lambda target: target.span):
        start, end = target.span
        if start >= done and not target.whole_post:
            marked = f"{target.text} {SENTIMENT_SIGNS[target.label]}"
            runs += [
                Run(result.text[done:start]),
                Run(marked, SENTIMENT_COLOURS[target.label], True),
            ]
            done = end
    return [*runs, Run(result.text[done:])]


def _show(image: Image.Image, axes: Axes) -> None:
    axes.imshow(image, aspect="auto", interpolation="none")
    axes.set_axis_off()


def _picture(sheet: Sheet, image: Image.Image, x: float, y: float, width: float) -> float:
    scale = min(width / image.width, 1.1 * width / image.height)
    wide, high = max(1, image.width * scale), max(1, image.height * scale)
    sheet.panel((x, y, wide, high), partial(_show, image))
    return y + high + 4


def _verdict(sheet: Sheet, target: TargetResult, x: float, y: float, width: float) -> float:
    name = "Whole post" if target.whole_post else target.text
    label = Run(
        f"{SENTIMENT_SIGNS[target.label]} {target.label}", SENTIMENT_COLOURS[target.label], True
    )
    y = sheet.text([Run(name, bold=True), Run("  "), label], x, y, width, 8.5)
    shares = " · ".join(f"{label[:3]}. {p:.0%}" for label, p in target.probabilities.items())
    return sheet.text([Run("\n".join([shares, *target.notes]), FAINT)], x, y, width, 7)


def _colour_bar(top: float, axes: Axes) -> None:
    scale = ScalarMappable(Normalize(0, top), COLOUR_MAP)
    axes.figure.colorbar(scale, cax=axes, orientation="horizontal").outline.set_linewidth(0.4)
    axes.tick_params(labelsize=6, length=2, width=0.4, pad=1)


def _section(
    sheet: Sheet,
    result: Result,
    picture: Image.Image | None,
    top: float,
    style: HeatmapStyle,
    y: float,
) -> float:
    """One checkpoint's answer: the picture, then each target, in rows of up to three."""
    panels: list[TargetResult | None] = [None, *result.targets] if picture else [*result.targets]
    across = 2 if len(panels) in (1, 2, 4) else 3
    width = (_INNER - _GAP * (across - 1)) / across
    for first in range(0, len(panels), across):
        bottoms = []
        for column, target in enumerate(panels[first : first + across]):
            x, weights = (
                _MARGIN + column * (width + _GAP),
                style.weights(target) if target else None,
            )
            below = y
            if picture:
                image = picture if weights is None else blend(picture, weights, top, style)
                below = _picture(sheet, image, x, y, width)
            bottoms.append(_verdict(sheet, target, x, below, width) if target else below)
        y = max(bottoms) + 6
    if result.caption:
        kind = "Generated caption: " if result.caption_generated else "Caption: "
        y = sheet.text([Run(kind, bold=True), Run(result.caption)], _MARGIN, y, _INNER, 8)
    if result.similarity is not None:
        runs = [
            Run("Similarity: ", bold=True),
            Run(f"{result.similarity:.2f}. {result.similarity_note}"),
        ]
        y = sheet.text(runs, _MARGIN, y, _INNER, 8)
    credit = f"Checkpoint: {result.model.name}. {result.model.method}"
    return sheet.text([Run(credit, FAINT)], _MARGIN, y + 2, _INNER, 6.5) + 8


def render_figure(
    results: Sequence[Result], image: Picture | None, kind: str, style: HeatmapStyle
) -> bytes:
    """One post as one or more checkpoints saw it, all on one colour scale."""
    if kind not in FORMATS:
        raise InputError(f"A figure is saved as PNG, SVG or PDF, not as “{kind}”.")
    targets = [target for result in results for target in result.targets]
    heads = [len(t.head_attention) for t in targets if t.head_attention is not None]
    if style.head != "mean" and heads and not 0 <= style.head < min(heads):
        raise InputError(f"There is no head {style.head}: they run from 0 to {min(heads) - 1}.")
    picture = None if image is None else display_picture(image, 800)
    if picture and max(picture.size) < 448:  # enough pixels for even, sharp-edged cells
        picture = ImageOps.contain(picture, (448, 448))
    top = shared_top(map(style.weights, targets))

    with _DRAWING, rc_context({"pdf.fonttype": 42, "svg.fonttype": "path"}):
        sheet = Sheet(_WIDTH)
        y = sheet.text(_tweet_runs(results[0]), _MARGIN, _MARGIN, _INNER, 10) + 8
        for result in results:
            y = _section(sheet, result, picture, top, style, y)
        if picture and heads:
            sheet.panel((_MARGIN + 4, y, 150, 6), partial(_colour_bar, top))
            head = "mean of the heads" if style.head == "mean" else f"head {style.head + 1}"
            legend = f"Attention weight of a cell, {head}. Even attention is {1 / CELLS:.3f}."
            y = sheet.text([Run(legend, FAINT)], _MARGIN + 168, y - 1, _INNER - 168, 6.5) + 14
        content = io.BytesIO()
        sheet.finish(y).savefig(content, format=kind, dpi=min(300, 72 * 16_000 / y))
    return content.getvalue()


def save_figure(
    result: Result | Sequence[Result],
    image: Picture | None,
    path: str | os.PathLike[str],
    *,
    smooth: bool = True,
    opacity: float = HeatmapStyle().opacity,
    head: int | None = None,
) -> None:
    """Save a result, or several checkpoints' results for one post, as PNG, SVG or PDF."""
    if not 0 <= opacity <= 1:
        raise InputError(f"The opacity runs from 0 to 1, not {opacity}.")
    results = [result] if isinstance(result, Result) else result
    style = HeatmapStyle(smooth=smooth, opacity=opacity, head="mean" if head is None else head)
    content = render_figure(results, image, Path(path).suffix[1:].lower(), style)
    with replacing(Path(path)) as draft:
        draft.write_bytes(content)
