"""Read the writing in pictures with the two models that come inside RapidOCR's wheel.

The detector looks at a small copy, and a picture with no writing costs nothing more. Lines are
then cut from the large picture and recognised in order, until there is more than the model reads.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.resources import files
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from itmsc.inputs.boxes import Box, within
from itmsc.inputs.pictures import MOSAIC_TILES, PictureFiles, open_picture
from itmsc.inputs.tokenization import WRITING_TOKENS
from itmsc.inputs.writing import TextLine
from itmsc.runtime.caches import Cache, digest, get_or_compute, once
from itmsc.runtime.lanes import lanes, side_by_side
from itmsc.runtime.sessions import open_session

Lines = tuple[TextLine, ...]
Floats = NDArray[np.float32]

_METHOD = "PP-OCRv6 small, 448 px, 64 tokens, no status bar"  # in the cache's keys
_DECODED_SIDE, _LONGEST_SIDE = 640, 2048
_FIRST_LOOK, _CLOSER_LOOK = 448 * 336, 768 * 576  # the detector's pixels
_FINE_PRINT = 11  # a line's height in the first look, below which the detector starts to miss some
_STRIDE = 32  # the detector's sides are multiples of this
_LINE_HEIGHT = 48  # the recogniser's
_MOST_LENGTH = 160  # of all recognised lines, in line heights: about 600 letters
_INK = 0.3  # the detector's score above which a pixel may belong to a line
_CONFIDENCE = 0.7
_WORD_OR_RATING = re.compile(r"[^\W\d_]{2}|\d ?/ ?(?:5|10)\b")
_TOKEN = re.compile(r"\w+|[^\w\s]+")  # each is one of the model's tokens or more
_TOP_STRIP = 0.08  # of a picture's height
_PHONE_STATUS = re.compile(
    r"(?P<clock>\d[:.][0-5]\d)|(?P<battery>\d ?%)|(?P<network>\b(?:[345]G|LTE|SIM|Wi-?Fi|VPN)\b)"
)


def _model_input(image: Image.Image) -> dict[str, Floats]:
    """(1, BGR, height, width), from -1 to 1."""
    return {"x": np.asarray(image).transpose(2, 0, 1)[None, ::-1] / np.float32(127.5) - 1}


def _has_plain_background(image: Image.Image) -> bool:
    """Whether half of it is one shade, as in a screenshot or a document."""
    sample = image.resize((32, 32), Image.Resampling.NEAREST).convert("L")
    return max(sample.histogram()) > 32 * 32 / 2


class _Steps:
    """RapidOCR's steps round its models. They are slow to import, so they wait for some writing."""

    def __init__(self, alphabet: list[str]) -> None:
        from rapidocr.ch_ppocr_det.utils import DBPostProcess
        from rapidocr.ch_ppocr_rec.utils import CTCLabelDecode
        from rapidocr.utils.process_img import get_rotate_crop_image

        self.outline = DBPostProcess(_INK, box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)
        self.spell, self.cut = CTCLabelDecode(alphabet), get_rotate_crop_image


class Reader:
    """RapidOCR's pipeline is left out: it can download models, and reads every line."""

    def __init__(self) -> None:
        models = Path(str(files("rapidocr")), "models")
        self._detector = open_session(models / "PP-OCRv6_det_small.onnx")
        self._recogniser = open_session(models / "PP-OCRv6_rec_small.onnx")
        alphabet = self._recogniser.get_modelmeta().custom_metadata_map["character"]
        self._steps = once(partial(_Steps, alphabet.splitlines()))

    def _detect(self, image: Image.Image, pixels: int) -> tuple[Floats, float]:
        scale = min(1, (pixels / (image.width * image.height)) ** 0.5)
        width, height = (_STRIDE * max(1, round(scale * side / _STRIDE)) for side in image.size)
        small = image.resize((width, height), Image.Resampling.HAMMING)
        [heat] = self._detector.run(None, _model_input(small))
        if heat.max() <= _INK:
            return np.zeros((0, 4, 2), np.float32), scale
        corners, _ = self._steps().outline(heat, (image.height, image.width))
        return corners.astype(np.float32).reshape(-1, 4, 2), scale

    def detect(self, image: Image.Image) -> Floats:
        """Each line's corners (lines, 4, xy), in reading order. Fine print gets a closer look."""
        corners, scale = self._detect(image, _FIRST_LOOK)
        heights = scale * np.linalg.norm(corners[:, 3] - corners[:, 0], axis=1)
        too_fine_to_see = len(corners) <= 2 and _has_plain_background(image)
        if scale < 0.8 and ((heights < _FINE_PRINT).sum() > 2 or too_fine_to_see):
            corners, _ = self._detect(image, _CLOSER_LOOK)
        return corners[reading_order(np.concatenate([corners.min(1), corners.max(1)], 1))]

    def cut(self, pixels: NDArray[np.uint8], corners: Floats) -> Image.Image:
        """One line, straightened."""
        return Image.fromarray(self._steps().cut(pixels, corners))

    def recognise(self, line: Image.Image) -> str:
        """The line's text, or "" if the recogniser is unsure."""
        length = min(max(line.width / line.height, 1), _MOST_LENGTH)
        size = round(_LINE_HEIGHT * length), _LINE_HEIGHT
        [scores] = self._recogniser.run(None, _model_input(line.resize(size)))
        [(text, confidence)], _ = self._steps().spell(scores)
        return str(text).strip() if confidence >= _CONFIDENCE else ""


load_reader = once(Reader)


def reading_order(boxes: Floats) -> list[int]:
    """Order (x0, y0, x1, y1) boxes by cutting the page at its widest gap, again and again.

    So columns and panels are read one at a time, each from top to bottom and left to right.
    """
    # Neighbouring lines' boxes overlap, so only the middle half of each one's height counts.
    cores = boxes + np.outer(boxes[:, 3] - boxes[:, 1], [0, 0.25, 0, -0.25])
    order, parts = [], [np.arange(len(boxes))]
    while parts:
        part, widest, halves = parts.pop(), 0, None
        for axis in (1, 0) if len(part) > 1 else ():
            ranked = part[cores[part, axis].argsort(kind="stable")]
            gaps = cores[ranked[1:], axis] - np.maximum.accumulate(cores[ranked[:-1], axis + 2])
            if gaps.max() > widest:
                widest, halves = gaps.max(), np.split(ranked, [gaps.argmax() + 1])
        if halves:
            parts += halves[::-1]
        else:
            order += part[cores[part, 1].argsort(kind="stable")].tolist()
    return order


class _CutLine(NamedTuple):
    pixels: Image.Image
    box: Box  # in the post's mosaic
    strip: int | None  # the number of the picture along whose top edge it stands, if it does


def _cut_lines(picture: PictureFiles) -> Iterator[_CutLine]:
    reader, tiles = load_reader(), MOSAIC_TILES[len(picture.parts)]
    for number, (part, tile) in enumerate(zip(picture.parts, tiles, strict=True)):
        image = open_picture(part, _DECODED_SIDE)
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        if min(image.size) < 16:  # too thin to hold a letter
            continue
        if len(lines := reader.detect(image)):
            pixels = np.asarray(image)
            for corners in lines:
                box = np.concatenate([corners.min(0), corners.max(0)]) / (image.size * 2)
                line, strip = reader.cut(pixels, corners), number if box[3] < _TOP_STRIP else None
                yield _CutLine(line, within(box.tolist(), tile), strip)


def _recognised(picture: PictureFiles) -> Iterator[tuple[str, _CutLine]]:
    """Each line with its text, one to a lane at a time."""
    waiting, recognise = _cut_lines(picture), load_reader().recognise
    while some := list(islice(waiting, lanes())):
        texts = side_by_side([partial(recognise, line.pixels) for line in some])
        yield from zip(texts, some, strict=True)


def _is_status_bar(text: str) -> bool:
    """Whether it holds two of a clock, a battery level and a network."""
    return len({sign.lastgroup for sign in _PHONE_STATUS.finditer(text)}) > 1


def _read(picture: PictureFiles) -> Lines:
    lines, tokens, length = [], 0, 0.0
    strips: dict[int | None, str] = defaultdict(str)
    for text, line in _recognised(picture):
        strips[line.strip] += f" {text}"
        if _WORD_OR_RATING.search(text):
            lines.append((TextLine(text, line.box), line.strip))
            tokens += len(_TOKEN.findall(text))
        length += line.pixels.width / line.pixels.height
        if tokens > WRITING_TOKENS or length > _MOST_LENGTH:
            break
    return tuple(line for line, at in lines if at is None or not _is_status_bar(strips[at]))


def read_writing(pictures: Sequence[PictureFiles], cache: Cache) -> list[Lines]:
    """Each picture's lines of writing, in reading order."""

    def read(batch: list[PictureFiles]) -> list[Lines]:
        return side_by_side([partial(_read, picture) for picture in batch])

    return get_or_compute(cache, [digest(_METHOD, each.key) for each in pictures], pictures, read)


def dump_lines(lines: Lines) -> bytes:
    return json.dumps(lines).encode()


def load_lines(content: bytes) -> Lines:
    return tuple(TextLine(text, tuple(box)) for text, box in json.loads(content))
