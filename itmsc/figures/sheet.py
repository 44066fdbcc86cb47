"""A page of fixed width on which text and panels are laid top to bottom, measured in points.

Users' text is drawn exactly as typed: never as mathematics, and never as an empty box.
"""

import io
import re
import textwrap
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

from matplotlib import font_manager, ft2font
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path

from itmsc.figures.runs import TextRun, without_controls

Box = tuple[float, float, float, float]  # x, y, width and height

_BASE_FONTS = ("DejaVu Sans", "Noto Emoji")
_EMOJI_FONT = Path(__file__).parent / "fonts" / "NotoEmoji-Regular.ttf"
_LEADING = 1.4
_FRAGMENT = 16  # letters
_RIGHT_TO_LEFT = "[\u0590-\u08ff]{1,16}"
# A word, or a few right-to-left words, which must be drawn together to keep their order.
_PIECE = re.compile(rf"\n| +|{_RIGHT_TO_LEFT}(?: {_RIGHT_TO_LEFT}){{0,7}}|\S{{1,64}}")


class _NotebookFigure(Figure):
    """A notebook shows a plain Figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png")
        return content.getvalue()


@cache
def _installed() -> list[font_manager.FontEntry]:
    """Upright fonts, ours first. Colour fonts are bitmaps, which matplotlib cannot scale."""
    font_manager.fontManager.addfont(_EMOJI_FONT)
    usable = (
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and not re.search("Color|Last ?Resort", font.name)
    )
    order = {name: place for place, name in enumerate(_BASE_FONTS)}
    return sorted(usable, key=lambda font: (order.get(font.name, len(order)), font.weight != 400))


@cache
def _characters(file: str) -> frozenset[int]:
    return frozenset(ft2font.FT2Font(file).get_charmap())


@lru_cache(maxsize=4096)
def _family(character: str) -> str | None:
    return next((f.name for f in _installed() if ord(character) in _characters(f.fname)), None)


def _drawable(text: str) -> str:
    """A character that no installed font has is written as its code point."""
    kept = []
    for character in without_controls(text):
        if character.isspace() or _family(character):
            kept.append(character)
        elif unicodedata.category(character) != "Cf":
            kept.append(f"[U+{ord(character):04X}]")
    return "".join(kept)


def _font(text: str, size: float, bold: bool) -> FontProperties:
    families = list(dict.fromkeys([_BASE_FONTS[0], *filter(None, map(_family, text))]))
    if re.search("[\u200d\ufe0f\U0001f000-\U0001faff]", text):
        families.insert(0, _BASE_FONTS[1])
    weight = "bold" if bold and len(families) == 1 else "normal"  # fallback fonts have no bold
    return FontProperties(family=families, size=size, weight=weight)


@lru_cache(maxsize=4096)
def _width(text: str, size: float, bold: bool) -> float:
    font = _font(text, size, bold)
    return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])


def _words(run: TextRun, width: float, size: float) -> Iterator[str]:
    """Only a word that is wider than its column may be broken."""
    for word in _PIECE.findall(_drawable(run.text)):
        long = len(word) > _FRAGMENT and " " not in word and _width(word, size, run.bold) > width
        yield from textwrap.wrap(word, _FRAGMENT) if long else [word]


def _pieces(runs: Sequence[TextRun], width: float, size: float) -> Iterator[TextRun]:
    for run in runs:
        for piece in _words(run, width, size):
            # Emoji stand apart from letters, since each piece has one leading font.
            for part in filter(
                None, re.split("([\u200d\ufe0f\u2600-\u27bf\U0001f000-\U0001faff]+)", piece)
            ):
                yield run._replace(text=part)


class Sheet:
    def __init__(self, width: float) -> None:
        self.width = width
        self._marks: list[Callable[[Figure, float], object]] = []

    def text(self, runs: Sequence[TextRun], x: float, y: float, width: float, size: float) -> float:
        """Wrap runs into a column whose top left is (x, y). Returns the y below them."""
        used = 0.0
        for piece in _pieces(runs, width, size):
            blank = piece.text.isspace()
            extent = 0.32 * size if blank else _width(piece.text, size, piece.bold)
            if piece.text == "\n" or (used and not blank and used + extent > width):
                used, y = 0.0, y + _LEADING * size
            if piece.highlight:
                self.shade(
                    (x + used - 0.5, y + 0.1 * size, extent + 1, 1.2 * size), piece.highlight
                )
            if not blank:
                self._place(piece, x + used, y + size, size)
            used += extent if used or not blank else 0
        return y + _LEADING * size

    def _place(self, piece: TextRun, x: float, baseline: float, size: float) -> None:
        self._marks.append(
            lambda figure, height: figure.text(
                x / self.width,
                1 - baseline / height,
                piece.text,
                color=piece.colour,
                fontproperties=_font(piece.text, size, piece.bold),
                parse_math=False,
                usetex=False,
            )
        )

    def _fractions(self, box: Box, height: float) -> Box:
        x, y, wide, high = box
        return x / self.width, 1 - (y + high) / height, wide / self.width, high / height

    def panel(self, box: Box, draw: Callable[[Axes], object]) -> None:
        self._marks.append(
            lambda figure, height: draw(figure.add_axes(self._fractions(box, height)))
        )

    def shade(self, box: Box, colour: str) -> None:
        """Fill a box, behind any text."""

        def fill(figure: Figure, height: float) -> None:
            left, bottom, wide, high = self._fractions(box, height)
            figure.add_artist(Rectangle((left, bottom), wide, high, facecolor=colour, linewidth=0))

        self._marks.append(fill)

    def finish(self, height: float) -> Figure:
        size = self.width / 72, height / 72
        figure = _NotebookFigure(size, dpi=200, facecolor="white")
        figure.set_layout_engine("none")  # whatever the user's matplotlib settings say
        for mark in self._marks:
            mark(figure, height)
        return figure
