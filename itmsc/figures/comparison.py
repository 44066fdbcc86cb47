"""Several labelled posts against several checkpoints, in the manner of the paper's Table 6."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image

from itmsc.figures import parts
from itmsc.figures.heatmap import HeatmapStyle, blend, shared_top
from itmsc.figures.parts import GAP, INNER, MARGIN
from itmsc.figures.sheet import FAINT, Run, Sheet
from itmsc.results import Result

ACROSS = 4

_STYLE = HeatmapStyle()


class Column(NamedTuple):
    """One target of one post, with each checkpoint's result for it."""

    picture: Image.Image | None
    gold: str
    results: Sequence[Result]


def _post(sheet: Sheet, column: Column, x: float, y: float, width: float) -> float:
    if column.picture:
        y = parts.place_picture(sheet, column.picture, x, y, width)
    tweet = parts.tweet_runs(column.results[0], lambda text, _: Run(f"[{text}]", bold=True))
    return sheet.text(
        [*tweet, Run("\nGold: "), parts.signed(column.gold, column.gold)], x, y, width, 7
    )


def _answer(
    sheet: Sheet, column: Column, model: int, top: float, x: float, y: float, width: float
) -> float:
    result = column.results[model]
    [target] = result.targets
    if column.picture and target.attention is not None:
        y = parts.place_picture(
            sheet, blend(column.picture, target.attention, top, _STYLE), x, y, width
        )
    mark = Run(" ✓" if target.label == column.gold else " ✗", bold=True)
    y = sheet.text([parts.signed(target.label, target.label), mark], x, y, width, 8)
    similarity = None if result.similarity is None else f"Similarity {result.similarity:.2f}"
    facts = [result.caption and f"“{result.caption}”", similarity, *target.notes]
    return sheet.text([Run("\n".join(filter(None, facts)), FAINT)], x, y, width, 6.5)


def render_comparison(columns: Sequence[Column], kind: str) -> bytes:
    models = [result.model for result in columns[0].results]
    maps = [result.targets[0].attention for column in columns for result in column.results]
    top, across = shared_top(maps), min(ACROSS, max(3, len(columns)))
    width = (INNER - GAP * (across - 1)) / across

    def lay_out(sheet: Sheet) -> float:
        y = MARGIN
        for first in range(0, len(columns), across):
            band = {MARGIN + i * (width + GAP): c for i, c in enumerate(columns[first:][:across])}
            y = max(_post(sheet, column, x, y, width) for x, column in band.items()) + 4
            for index, model in enumerate(models):
                y = sheet.text([Run(model.name, bold=True)], MARGIN, y, INNER, 8.5) + 2
                y = max(_answer(sheet, c, index, top, x, y, width) for x, c in band.items()) + 4
            y += GAP
        for model in models:
            y = parts.place_credit(sheet, model, y)
        drawn = any(weights is not None for weights in maps)
        return parts.place_colour_bar(sheet, top, _STYLE, y + 6) if drawn else y + MARGIN

    return parts.render(kind, lay_out)
