"""What the figures share: the page, a marked tweet, a picture, a colour bar, and saving."""

import io
import threading
from collections.abc import Callable
from functools import partial

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from PIL import Image, ImageOps

from itmsc.config import CELLS
from itmsc.errors import InputError
from itmsc.figures.heatmap import SENTIMENT_COLOURS, SENTIMENT_SIGNS, HeatmapStyle, colour_table
from itmsc.figures.sheet import FAINT, Run, Sheet
from itmsc.inputs.pictures import Picture, display_picture
from itmsc.results import ModelInfo, Result

FORMATS = ("png", "svg", "pdf")

WIDTH, MARGIN, GAP = 504.0, 12.0, 12.0  # seven inches: both columns of a paper
INNER = WIDTH - 2 * MARGIN

_DRAWING = threading.Lock()  # matplotlib's settings and font caches are global


def signed(text: str, label: str) -> Run:
    return Run(f"{text} {SENTIMENT_SIGNS[label]}", SENTIMENT_COLOURS[label], bold=True)


def tweet_runs(result: Result, mark: Callable[[str, str], Run] = signed) -> list[Run]:
    """The tweet, with `mark(text, label)` in place of each target."""
    runs, done = [], 0
    for target in sorted(result.targets, key=lambda target: target.span):
        start, end = target.span
        if start >= done and not target.whole_post:
            runs += [Run(result.text[done:start]), mark(target.text, target.label)]
            done = end
    return [*runs, Run(result.text[done:])]


def printable(image: Picture | None) -> Image.Image | None:
    """A small picture is enlarged, so that its cells come out even and sharp."""
    picture = None if image is None else display_picture(image, 800)
    return ImageOps.contain(picture, (448, 448)) if picture and max(picture.size) < 448 else picture


def _show(image: Image.Image, axes: Axes) -> None:
    axes.imshow(image, aspect="auto", interpolation="none")
    axes.set_axis_off()


def place_picture(sheet: Sheet, image: Image.Image, x: float, y: float, width: float) -> float:
    scale = min(width / image.width, 1.1 * width / image.height)
    wide, high = max(1, image.width * scale), max(1, image.height * scale)
    sheet.panel((x, y, wide, high), partial(_show, image))
    return y + high + 4


def place_credit(sheet: Sheet, model: ModelInfo, y: float) -> float:
    credit = f"Checkpoint: {model.name}. {model.method}"
    return sheet.text([Run(credit, FAINT)], MARGIN, y, INNER, 6.5)


def place_colour_bar(sheet: Sheet, top: float, style: HeatmapStyle, y: float) -> float:
    def draw(axes: Axes) -> None:
        scale = ScalarMappable(Normalize(0, top), ListedColormap(colour_table() / 255))
        axes.figure.colorbar(scale, cax=axes, orientation="horizontal").outline.set_linewidth(0.4)
        axes.tick_params(labelsize=6, length=2, width=0.4, pad=1)

    sheet.panel((MARGIN + 4, y, 150, 6), draw)
    head = "mean of the heads" if style.head == "mean" else f"head {style.head + 1}"
    legend = f"Attention weight of a cell, {head}. Even attention is {1 / CELLS:.3f}."
    return sheet.text([Run(legend, FAINT)], MARGIN + 168, y - 1, INNER - 168, 6.5) + 14


def render(kind: str, lay_out: Callable[[Sheet], float]) -> bytes:
    """`lay_out` fills a sheet and returns its height."""
    if kind not in FORMATS:
        raise InputError(f"A figure is saved as PNG, SVG or PDF, not as “{kind}”.")
    with _DRAWING, rc_context({"pdf.fonttype": 42, "svg.fonttype": "path"}):
        sheet, content = Sheet(WIDTH), io.BytesIO()
        height = lay_out(sheet)
        sheet.finish(height).savefig(content, format=kind, dpi=min(300, 72 * 16_000 / height))
    return content.getvalue()
