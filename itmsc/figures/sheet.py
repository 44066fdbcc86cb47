"""A page of fixed width on which text and panels are laid top to bottom, measured in points.

Users' text is drawn exactly as typed: never as mathematics, and never as an empty box.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from matplotlib import font_manager, ft2font
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

INK, FAINT = "#111827", "#4b5563"

_BASE_FONTS = ("DejaVu Sans", "Noto Emoji")
_EMOJI_FONT = Path(__file__).parent / "fonts" / "NotoEmoji-Regular.ttf"
_LEADING = 1.4
_RIGHT_TO_LEFT = "\u0590-\u08ff"
# A word, or a few right-to-left words, which must be drawn together to keep their order.
_PIECE = re.compile(rf"\n|[^\S\n]+|[{_RIGHT_TO_LEFT}]+(?: [{_RIGHT_TO_LEFT}]+){{0,7}}|\S{{1,16}}")


class Run(NamedTuple):
    text: str
    colour: str = INK
    bold: bool = False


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
    for character in text:
        if character.isspace():
            kept.append("\n" if character == "\n" else " ")
        elif _family(character):
            kept.append(character)
        elif unicodedata.category(character) not in ("Cc", "Cf"):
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


def _pieces(runs: Sequence[Run]) -> Iterator[Run]:
    for run in runs:
        for piece in _PIECE.findall(_drawable(run.text)):
            # Emoji stand apart from letters, since each piece has one leading font.
            for part in filter(
                None, re.split("([\u200d\ufe0f\u2600-\u27bf\U0001f000-\U0001faff]+)", piece)
            ):
                yield run._replace(text=part)


class Sheet:
    def __init__(self, width: float) -> None:
        self.width = width
        self._marks: list[Callable[[Figure, float], object]] = []

    def text(self, runs: Sequence[Run], x: float, y: float, width: float, size: float) -> float:
        """Wrap runs into a column whose top left is (x, y). Returns the y below them."""
        used = 0.0
        for piece in _pieces(runs):
            blank = piece.text.isspace()
            extent = 0.32 * size if blank else _width(piece.text, size, piece.bold)
            if piece.text == "\n" or (used and not blank and used + extent > width):
                used, y = 0.0, y + _LEADING * size
            if not blank:
                self._place(piece, x + used, y + size, size)
            used += extent if used or not blank else 0
        return y + _LEADING * size

    def _place(self, piece: Run, x: float, baseline: float, size: float) -> None:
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

    def panel(self, box: tuple[float, float, float, float], draw: Callable[[Axes], object]) -> None:
        """`box` is x, y, width and height."""
        x, y, wide, high = box
        self._marks.append(
            lambda figure, height: draw(
                figure.add_axes(
                    (x / self.width, 1 - (y + high) / height, wide / self.width, high / height)
                )
            )
        )

    def finish(self, height: float) -> Figure:
        figure = Figure(figsize=(self.width / 72, height / 72), facecolor="white")
        for mark in self._marks:
            mark(figure, height)
        return figure
