"""The case-study view of one post as a figure, for print."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from PIL import Image

from itmsc.errors import InputError
from itmsc.figures import paragraphs, parts
from itmsc.figures.heatmap import HeatmapStyle, blend, shared_top
from itmsc.figures.parts import GAP, INNER, MARGIN
from itmsc.figures.saving import Destination, check_destination, write
from itmsc.inputs.pictures import Picture
from itmsc.results import Result, TargetResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from itmsc.figures.sheet import Sheet

_OPACITY = HeatmapStyle().opacity


def _verdict(
    sheet: Sheet, result: Result, target: TargetResult, x: float, y: float, width: float
) -> float:
    y = sheet.text(paragraphs.verdict(result, target), x, y, width, 8.5)
    for fact in paragraphs.target_facts(result, target):
        y = sheet.text(fact, x, y, width, 7)
    return y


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
    width = (INNER - GAP * (across - 1)) / across
    for first in range(0, len(panels), across):
        bottoms = []
        for column, target in enumerate(panels[first : first + across]):
            x, below = MARGIN + column * (width + GAP), y
            weights = style.weights(target) if target else None
            if picture:
                image = picture if weights is None else blend(picture, weights, top, style)
                below = parts.place_picture(sheet, image, x, y, width)
            bottoms.append(_verdict(sheet, result, target, x, below, width) if target else below)
        y = max(bottoms) + 6
    for fact in paragraphs.post_facts(result):
        y = sheet.text(fact, MARGIN, y, INNER, 8)
    for words in paragraphs.word_effects(result):
        y = sheet.text(words, MARGIN, y + 5, INNER, 8)
    return y + 4


def _layout(
    results: Sequence[Result], image: Picture | None, style: HeatmapStyle
) -> Callable[[Sheet], float]:
    if len({result.text for result in results}) != 1:
        raise InputError("A figure shows one post: give one result, or several for the same tweet.")
    targets = [target for result in results for target in result.targets]
    heads = [len(t.head_attention) for t in targets if t.head_attention is not None]
    if style.head != "mean" and heads and not 0 <= style.head < min(heads):
        raise InputError(f"There is no head {style.head}: they run from 0 to {min(heads) - 1}.")
    picture, top = parts.printable(image), shared_top(map(style.weights, targets))
    alone = len(results) == 1

    def lay_out(sheet: Sheet) -> float:
        y = sheet.text(paragraphs.tweet(results[0], labelled=alone), MARGIN, MARGIN, INNER, 10) + 6
        for number, result in enumerate(results, 1):
            name, method = result.model.name, result.model.method
            if not alone:
                title = f"Checkpoint {number} of {len(results)}: {name}"
                y = parts.place_heading(sheet, title, method, y)
            y = _section(sheet, result, picture, top, style, y)
            if alone:
                y = sheet.text(paragraphs.credit(name, method), MARGIN, y, INNER, 6.5)
        y += 8
        return parts.place_colour_bar(sheet, top, style, y) if picture and heads else y

    return lay_out


def _style(smooth: bool, opacity: float, head: int | None) -> HeatmapStyle:
    if not 0 <= opacity <= 1:
        raise InputError(f"The opacity runs from 0 to 1, not {opacity}.")
    return HeatmapStyle(smooth=smooth, opacity=opacity, head="mean" if head is None else head)


def _listed(result: Result | Sequence[Result]) -> Sequence[Result]:
    return [result] if isinstance(result, Result) else result


def render_figure(
    results: Sequence[Result], image: Picture | None, kind: str, style: HeatmapStyle
) -> bytes:
    """One post as one or more checkpoints saw it, all on one colour scale."""
    return parts.render(kind, _layout(results, image, style))


def draw_figure(
    result: Result | Sequence[Result],
    image: Picture | None,
    *,
    smooth: bool = True,
    opacity: float = _OPACITY,
    head: int | None = None,
) -> Figure:
    """A result, or several checkpoints' results for one post, as a matplotlib Figure."""
    return parts.draw(_layout(_listed(result), image, _style(smooth, opacity, head)))


def save_figure(
    result: Result | Sequence[Result],
    image: Picture | None,
    path: Destination,
    *,
    smooth: bool = True,
    opacity: float = _OPACITY,
    head: int | None = None,
    format: str | None = None,
) -> None:
    """Save what `draw_figure` draws, to a path or a file that is open as "wb".

    `format` is "png", "svg" or "pdf". It defaults to the name's suffix, or to PNG for an open file
    that has none.
    """
    kind = check_destination(path, image, format)
    write(render_figure(_listed(result), image, kind, _style(smooth, opacity, head)), path)
