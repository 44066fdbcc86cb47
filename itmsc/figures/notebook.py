"""The case-study view of one result as HTML that loads nothing and runs nothing."""

import base64
import html
import io
import re

import numpy as np
from PIL import Image

from itmsc.figures import paragraphs
from itmsc.figures.heatmap import HeatmapStyle, blend, colour_table, shared_top
from itmsc.figures.parts import printable
from itmsc.figures.runs import FAINT, INK, TextRun, without_controls
from itmsc.results import Result

_STYLE = HeatmapStyle()
_CARD = f"background-color:#fff;color:{INK};padding:12px;max-width:780px;font-family:sans-serif"
_PANEL = "display:inline-block;vertical-align:top;width:240px;margin:8px 12px 8px 0"


def _escaped(text: str) -> str:
    """MathJax looks for `$…$` and `\\(…\\)` in a notebook's HTML, but not across elements."""
    inert = re.sub(r"[$\\]", r"<span>\g<0></span>", html.escape(without_controls(text)))
    return inert.replace("\n", "<br>")


def _span(run: TextRun) -> str:
    if run == TextRun(run.text):
        return _escaped(run.text)
    weight = ";font-weight:bold" if run.bold else ""
    highlight = f";background-color:{run.highlight}" if run.highlight else ""
    return f'<span style="color:{run.colour}{weight}{highlight}">{_escaped(run.text)}</span>'


def _paragraph(runs: paragraphs.Paragraph, pixels: int, above: int = 2) -> str:
    style = f"font-size:{pixels}px;line-height:1.4;margin-top:{above}px;overflow-wrap:anywhere"
    return f'<div style="{style}">{"".join(map(_span, runs))}</div>'


def _image(image: Image.Image, description: str) -> str:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=85)
    source = "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()
    return f'<img src="{source}" alt="{description}" style="max-width:240px;max-height:264px">'


def _colour_bar(top: float) -> str:
    bar = _image(Image.fromarray(np.tile(colour_table()[::2], (8, 1, 1))), "Colour scale")
    legend = _span(TextRun(f"{top:.2f}. {_STYLE.legend}", FAINT))
    return f'<div style="font-size:11px;margin-top:4px">0 {bar} {legend}</div>'


def result_html(result: Result) -> str:
    picture = printable(result.thumbnail)
    maps = [target.attention for target in result.targets if target.attention is not None]
    top = shared_top(maps)
    panels = [_image(picture, "The picture")] if picture else []
    for target in result.targets:
        lines = [_paragraph(paragraphs.verdict(result, target), 14)]
        lines += [_paragraph(fact, 12) for fact in paragraphs.target_facts(result, target)]
        if picture and target.attention is not None:
            lines.insert(0, _image(blend(picture, target.attention, top, _STYLE), "Heatmap"))
        panels.append("".join(lines))
    blocks = [
        _paragraph(paragraphs.tweet(result), 16),
        *(f'<div style="{_PANEL}">{panel}</div>' for panel in panels),
        *(_paragraph(fact, 13) for fact in paragraphs.post_facts(result)),
        *(_paragraph(words, 13, above=8) for words in paragraphs.word_effects(result)),
        _paragraph(paragraphs.credit(result.model.name, result.model.method), 11, above=8),
        _colour_bar(top) if picture and maps else "",
    ]
    return f'<div style="{_CARD}">{"".join(blocks)}</div>'
