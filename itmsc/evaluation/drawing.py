"""Drawn pictures of writing: screenshots, cards, memes and watermarks."""

import io
import random
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from itmsc.inputs.boxes import Box
from itmsc.inputs.pictures import open_picture

STYLES = ("screenshot", "card", "meme")
_EVALUATION_FONTS = (
    "STIXGeneralBol",
    "DejaVuSerif",
    "cmss10",
    "DejaVuSansMono-Bold",
    "STIXGeneralItalic",
    "DejaVuSans-BoldOblique",
)
_SIDE, _MARGIN = 560, 30


class Drawing(NamedTuple):
    content: bytes
    name_boxes: list[Box]
    ink: str  # the letters' colour


def _font(rng: random.Random, size: int, fonts: Sequence[str]) -> ImageFont.FreeTypeFont:
    folder = Path(matplotlib.get_data_path(), "fonts", "ttf")
    return ImageFont.truetype(folder / f"{rng.choice(fonts)}.ttf", size)


def _jpeg(image: Image.Image) -> bytes:
    content = io.BytesIO()
    image.save(content, "JPEG", quality=90)
    return content.getvalue()


def _colour(rng: random.Random, darkest: int, lightest: int) -> tuple[int, ...]:
    return tuple(rng.randint(darkest, lightest) for _ in "RGB")


def _background(style: str, rng: random.Random, fonts: Sequence[str]) -> tuple[Image.Image, str]:
    """A picture to write on, and the colour of its ink."""
    size, dark = (_SIDE, _SIDE), rng.random() < 0.5
    if style == "meme":
        blotches = Image.frombytes("RGB", (5, 5), rng.randbytes(75))
        return blotches.resize(size, Image.Resampling.BICUBIC), "white"
    ink = "white" if dark else "black"
    if style == "card":
        image = Image.new("RGB", size, _colour(rng, 10, 100) if dark else _colour(rng, 190, 255))
        ImageDraw.Draw(image).rectangle((12, 12, _SIDE - 12, _SIDE - 12), outline=ink, width=2)
        return image, ink
    image = Image.new("RGB", size, "#15202b" if dark else "white")
    draw, small = ImageDraw.Draw(image), _font(rng, 20, fonts)
    draw.ellipse((_MARGIN, 40, _MARGIN + 56, 96), _colour(rng, 80, 200))
    draw.text((100, 56), rng.choice(("Robin T", "jules_84", "M. Achebe")), ink, small)
    draw.text((_MARGIN, _SIDE - 70), "Reply     Share     Save", "gray", small)
    return image, ink


def draw_writing(
    words: str, name: str, style: str, rng: random.Random, fonts: Sequence[str] = _EVALUATION_FONTS
) -> Drawing:
    """`words` in one of STYLES, with the box of each word of `name` that is among them."""
    image, ink = _background(style, rng, fonts)
    size, width = (28, 28) if style == "screenshot" else (40, 19)
    if style == "meme":
        words, name = words.upper(), name.upper()
    draw, font, lines = ImageDraw.Draw(image), _font(rng, size, fonts), textwrap.wrap(words, width)
    step, boxes = round(1.35 * size), []
    top = rng.randint(120, _SIDE - 90 - step * len(lines))
    for number, line in enumerate(lines):
        left = _MARGIN if style == "screenshot" else (_SIDE - font.getlength(line)) / 2
        y, outline = top + number * step, 3 if style == "meme" else 0
        draw.text((left, y), line, ink, font, stroke_width=outline, stroke_fill="black")
        for word in name.split() if name in words else ():
            if word in line:
                x = left + font.getlength(line[: line.index(word)])
                boxes.append([edge / _SIDE for edge in draw.textbbox((x, y), word, font)])
    return Drawing(_jpeg(image), list(boxes), ink)


def overlaid(picture: bytes, words: str, status_bar: bool, rng: random.Random) -> bytes:
    """The picture with a phone's status bar along its top, or a watermark in a corner."""
    image = open_picture(picture, _SIDE).resize((_SIDE, _SIDE), Image.Resampling.LANCZOS)
    draw, font = ImageDraw.Draw(image), _font(rng, 20, _EVALUATION_FONTS)
    if status_bar:
        draw.rectangle((0, 0, _SIDE, 32), "black")
        draw.text((_SIDE / 2, 16), words, "white", font, "mm")
    else:
        corner = (_SIDE - 12, _SIDE - 12)
        draw.text(corner, words, "white", font, "rd", stroke_width=1, stroke_fill="gray")
    return _jpeg(image)
