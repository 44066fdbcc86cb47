"""Several labelled posts against several systems, in the manner of the paper's Table 6."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from itmsc.config import GRID, LABELS
from itmsc.errors import InputError
from itmsc.figures import paragraphs, parts
from itmsc.figures.heatmap import HeatmapStyle, blend, shared_top
from itmsc.figures.parts import GAP, INNER, MARGIN
from itmsc.figures.runs import FAINT, TextRun, bracketed, marked, one_line, signed
from itmsc.figures.saving import Destination, check_destination, write
from itmsc.inputs.pictures import Picture
from itmsc.results import NOT_ENGLISH, Result, Span, Weights

if TYPE_CHECKING:
    from itmsc.figures.sheet import Sheet

ACROSS = 4

_STYLE = HeatmapStyle()
_DETAIL_CHARACTERS = 160


class GoldPost(NamedTuple):
    """One target of one post, with its right label. No span means the whole post."""

    text: str
    span: Span | None
    gold: str
    image: Picture | None = None


def _checked_map(attention: ArrayLike) -> Weights:
    try:
        weights = np.asarray(attention, np.float64).reshape(GRID, GRID)
    except (TypeError, ValueError) as error:
        raise InputError(f"A map holds {GRID} × {GRID} numbers.") from error
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError("A map's numbers must be finite, never negative, and not all zero.")
    return (weights / weights.sum()).astype(np.float32)


class Answer:
    """One system's label or probabilities for a target, or both, and its 7 × 7 map if it has one.

    `details` are short lines to print beneath.
    """

    def __init__(
        self,
        label: str | None = None,
        probabilities: Mapping[str, float] | None = None,
        attention: ArrayLike | None = None,
        details: Sequence[str] = (),
    ) -> None:
        if label is None and probabilities:
            label = max(probabilities, key=probabilities.__getitem__)
        if label not in (*LABELS, NOT_ENGLISH) or not set(probabilities or ()) <= set(LABELS):
            raise InputError(f"An answer needs a label or probabilities of: {', '.join(LABELS)}.")
        self.label, self.probabilities, self.details = str(label), probabilities, details
        self.attention = None if attention is None else _checked_map(attention)

    @classmethod
    def of(cls, result: Result) -> Answer:
        """From a result with one target."""
        [target] = result.targets
        details = [
            result.caption and f"Caption: {result.caption}",
            result.picture_text and f"Writing: {result.picture_text}",
            None if target.similarity is None else f"Similarity {target.similarity:.2f}",
            *target.notes,
            *result.notes,
        ]
        probabilities = target.probabilities if result.english else None
        return cls(
            result.label_for(target), probabilities, target.attention, [*filter(None, details)]
        )


class SystemAnswers(NamedTuple):
    """A system's answer for each post, and a sentence on how it made them."""

    name: str
    answers: Sequence[Answer]
    method: str = ""

    @classmethod
    def of(cls, results: Sequence[Result]) -> SystemAnswers:
        model = results[0].model
        return cls(model.name, [Answer.of(result) for result in results], model.method)


class _Column(NamedTuple):
    post: GoldPost
    picture: Image.Image | None
    x: float
    width: float


def _post(sheet: Sheet, column: _Column, y: float) -> float:
    post, picture, x, width = column
    if picture:
        y = parts.place_picture(sheet, picture, x, y, width)
    marks = [(post.span, bracketed(post.text[slice(*post.span)]))] if post.span else []
    tweet = marked(post.text, marks, line_breaks=False)
    return sheet.text([*tweet, TextRun("\nGold: "), signed(post.gold, post.gold)], x, y, width, 7)


def _answer(sheet: Sheet, column: _Column, answer: Answer, top: float, y: float) -> float:
    post, picture, x, width = column
    if picture and answer.attention is not None:
        y = parts.place_picture(sheet, blend(picture, answer.attention, top, _STYLE), x, y, width)
    mark = {post.gold: " ✓", NOT_ENGLISH: ""}.get(answer.label, " ✗")
    y = sheet.text([signed(answer.label, answer.label), TextRun(mark, bold=True)], x, y, width, 8)
    shares = [paragraphs.shares(answer.probabilities)] if answer.probabilities else []
    for line in [*shares, *answer.details]:
        y = sheet.text([TextRun(one_line(line, _DETAIL_CHARACTERS), FAINT)], x, y, width, 6)
    return y


def render_comparison(
    posts: Sequence[GoldPost], systems: Sequence[SystemAnswers], kind: str
) -> bytes:
    """A column for each post and a row for each system, all on one colour scale."""
    if not posts or any(len(system.answers) != len(posts) for system in systems):
        raise InputError("A comparison needs a post or more, and every system's answer for each.")
    across = min(ACROSS, max(3, len(posts)))
    width = (INNER - GAP * (across - 1)) / across
    columns = [
        _Column(post, parts.printable(post.image), MARGIN + n % across * (width + GAP), width)
        for n, post in enumerate(posts)
    ]
    maps = [
        answer.attention
        for system in systems
        for answer, column in zip(system.answers, columns, strict=True)
        if column.picture and answer.attention is not None
    ]
    top = shared_top(maps)

    def lay_out(sheet: Sheet) -> float:
        y = MARGIN
        for first in range(0, len(posts), across):
            band = range(len(posts))[first : first + across]
            if first:
                y = parts.place_heading(sheet, "More posts", "", y + GAP)
            y = max(_post(sheet, columns[n], y) for n in band) + 2
            for system in systems:
                y = parts.place_heading(sheet, system.name, "" if first else system.method, y)
                y = max(_answer(sheet, columns[n], system.answers[n], top, y) for n in band) + 2
        return parts.place_colour_bar(sheet, top, _STYLE, y + 8) if maps else y + MARGIN

    return parts.render(kind, lay_out)


def save_comparison(
    posts: Sequence[GoldPost], systems: Sequence[SystemAnswers], path: Destination
) -> None:
    kind = check_destination(path, [post.image for post in posts])
    write(render_comparison(posts, systems, kind), path)
