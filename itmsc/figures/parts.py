"""What the figures share: the page, a heading, a picture, a colour bar, and rendering.

Matplotlib is imported by the functions that draw, so that the package opens quickly.
"""

from __future__ import annotations

import io
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PIL import Image, ImageOps

from itmsc.figures.heatmap import HeatmapStyle, colour_table
from itmsc.figures.runs import FAINT, INK, TextRun, one_line
from itmsc.figures.saving import checked_format
from itmsc.inputs.pictures import Picture, display_picture

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from itmsc.figures.sheet import Sheet

WIDTH, MARGIN, GAP = 504.0, 12.0, 12.0  # seven inches: both columns of a paper
INNER = WIDTH - 2 * MARGIN

_DRAWING = threading.RLock()  # matplotlib's settings and font caches are global
_MOST_PIXELS = 16_000  # down a PNG


def printable(image: Picture | None) -> Image.Image | None:
    """A small picture is enlarged, so that its cells come out even and sharp."""
    picture = None if image is None else display_picture(image, 800)
    return ImageOps.contain(picture, (448, 448)) if picture and max(picture.size) < 448 else picture


def _show(image: Image.Image, axes: Axes) -> None:
    axes.imshow(image, aspect="auto", interpolation="none", origin="upper")
    axes.set_axis_off()


def place_picture(sheet: Sheet, image: Image.Image, x: float, y: float, width: float) -> float:
    scale = min(width / image.width, 1.1 * width / image.height)
    wide, high = max(1, image.width * scale), max(1, image.height * scale)
    sheet.panel((x, y, wide, high), partial(_show, image))
    return y + high + 4


def place_heading(sheet: Sheet, title: str, method: str, y: float) -> float:
    """A shaded band that opens one system's answers. It touches them, and is far from the last."""
    top = y + 6
    y = sheet.text([TextRun(one_line(title), bold=True)], MARGIN + 4, top + 3, INNER - 8, 9)
    if method:
        y = sheet.text([TextRun(one_line(method, 400), FAINT)], MARGIN + 4, y, INNER - 8, 6.5)
    sheet.shade((MARGIN, top, INNER, y + 2 - top), "#e5e7eb")
    sheet.shade((MARGIN, top, INNER, 1), INK)
    return y + 5


def place_colour_bar(sheet: Sheet, top: float, style: HeatmapStyle, y: float) -> float:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, Normalize

    def draw(axes: Axes) -> None:
        scale = ScalarMappable(Normalize(0, top), ListedColormap(colour_table() / 255))
        axes.figure.colorbar(scale, cax=axes, orientation="horizontal").outline.set_linewidth(0.4)
        axes.tick_params(labelsize=6, length=2, width=0.4, pad=1, colors=INK)

    sheet.panel((MARGIN + 4, y, 150, 6), draw)
    return sheet.text([TextRun(style.legend, FAINT)], MARGIN + 168, y - 1, INNER - 168, 6.5) + 14


def draw(lay_out: Callable[[Sheet], float]) -> Figure:
    """`lay_out` fills a sheet and returns its height."""
    from itmsc.figures.sheet import Sheet

    with _DRAWING:
        sheet = Sheet(WIDTH)
        return sheet.finish(lay_out(sheet))


def render(kind: str, lay_out: Callable[[Sheet], float]) -> bytes:
    from matplotlib import rc_context

    kind, content = checked_format(kind), io.BytesIO()
    with _DRAWING, rc_context({"pdf.fonttype": 42, "svg.fonttype": "path"}):
        figure = draw(lay_out)
        figure.savefig(content, format=kind, dpi=min(300, _MOST_PIXELS / figure.get_figheight()))
    return content.getvalue()
