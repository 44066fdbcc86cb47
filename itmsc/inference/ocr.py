"""Read the writing in pictures with RapidOCR, whose models come inside its wheel."""

import json
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import numpy as np
import torch

from itmsc.inputs.boxes import within
from itmsc.inputs.pictures import MOSAIC_TILES, PictureFiles, open_picture
from itmsc.inputs.writing import TextLine
from itmsc.runtime.caches import Cache, digest, get_or_compute, once

Lines = tuple[TextLine, ...]

_METHOD = "PP-OCRv6 small, 640 px"  # in the cache's keys: change it with what is read
_SIDE = 640
_CONFIDENCE = 0.7


@once
def load_reader() -> Any:
    from rapidocr import RapidOCR

    models = files("rapidocr") / "models"
    settings = {
        "Global.log_level": "critical",
        "Global.use_cls": False,
        "Global.text_score": _CONFIDENCE,
        "EngineConfig.onnxruntime.intra_op_num_threads": torch.get_num_threads(),
        "Det.limit_type": "max",
        "Det.limit_side_len": _SIDE,
        # With a path for each model, RapidOCR never looks for one on the network.
        "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
        "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
    }
    return RapidOCR(params=settings)


def _read(picture: PictureFiles) -> Lines:
    lines = []
    for part, tile in zip(picture.parts, MOSAIC_TILES[len(picture.parts)], strict=True):
        image = open_picture(part, _SIDE)
        image.thumbnail((_SIDE, _SIDE))
        if min(image.size) < 16:  # too thin to hold a letter
            continue
        found = load_reader()(np.asarray(image)[..., ::-1])
        for text, corners in zip(found.txts, found.boxes, strict=True) if len(found) else ():
            if re.search(r"[^\W\d_]{2}|\d ?/ ?(?:5|10)\b", text):  # a word or a rating
                box = np.concatenate([corners.min(0), corners.max(0)]) / (image.size * 2)
                lines.append(TextLine(text.strip(), within(box.clip(0, 1).tolist(), tile)))
    return tuple(lines)


def read_writing(pictures: Sequence[PictureFiles], cache: Cache) -> list[Lines]:
    """Each picture's lines of writing, in reading order."""
    keys = [digest(_METHOD, picture.key) for picture in pictures]
    return get_or_compute(cache, keys, pictures, lambda batch: [_read(each) for each in batch])


def dump_lines(lines: Lines) -> bytes:
    return json.dumps(lines).encode()


def load_lines(content: bytes) -> Lines:
    return tuple(TextLine(text, tuple(box)) for text, box in json.loads(content))
