"""The case-study view of one post as a figure, for print."""

import os
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from itmsc.errors import InputError
from itmsc.figures import parts
from itmsc.figures.heatmap import HeatmapStyle, blend, shared_top
from itmsc.figures.parts import GAP, INNER, MARGIN
from itmsc.figures.sheet import FAINT, Run, Sheet
from itmsc.files import replacing
from itmsc.inputs.pictures import Picture
from itmsc.results import Result, TargetResult


def _verdict(sheet: Sheet, target: TargetResult, x: float, y: float, width: float) -> float:
    name = Run("Whole post: " if target.whole_post else f"{target.text}: ", bold=True)
    y = sheet.text([name, parts.signed(target.label, target.label)], x, y, width, 8.5)
    shares = " · ".join(f"{label[:3]}. {p:.0%}" for label, p in target.probabilities.items())
    return sheet.text([Run("\n".join([shares, *target.notes]), FAINT)], x, y, width, 7)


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
            bottoms.append(_verdict(sheet, target, x, below, width) if target else below)
        y = max(bottoms) + 6
    if result.caption:
        kind = "Generated caption: " if result.caption_generated else "Caption: "
        y = sheet.text([Run(kind, bold=True), Run(result.caption)], MARGIN, y, INNER, 8)
    if result.similarity is not None:
        score = Run(f"{result.similarity:.2f}. {result.similarity_note}")
        y = sheet.text([Run("Similarity: ", bold=True), score], MARGIN, y, INNER, 8)
    return parts.place_credit(sheet, result.model, y + 2) + 8


def render_figure(
    results: Sequence[Result], image: Picture | None, kind: str, style: HeatmapStyle
) -> bytes:
    """One post as one or more checkpoints saw it, all on one colour scale."""
    targets = [target for result in results for target in result.targets]
    heads = [len(t.head_attention) for t in targets if t.head_attention is not None]
    if style.head != "mean" and heads and not 0 <= style.head < min(heads):
        raise InputError(f"There is no head {style.head}: they run from 0 to {min(heads) - 1}.")
    picture, top = parts.printable(image), shared_top(map(style.weights, targets))

    def lay_out(sheet: Sheet) -> float:
        y = sheet.text(parts.tweet_runs(results[0]), MARGIN, MARGIN, INNER, 10) + 8
        for result in results:
            y = _section(sheet, result, picture, top, style, y)
        return parts.place_colour_bar(sheet, top, style, y) if picture and heads else y

    return parts.render(kind, lay_out)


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
