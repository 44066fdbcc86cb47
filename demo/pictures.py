"""The pictures that a question names, and small copies of them for the page."""

import base64
import io
from functools import lru_cache
from pathlib import Path

from itmsc import display_picture

from .examples import EXAMPLES
from .uploads import uploaded

_PHOTOGRAPHS = {example.picture.name: example.picture for example in EXAMPLES}


def located(source: str) -> Path:
    """An example's picture by its name, or an upload by its path."""
    return _PHOTOGRAPHS.get(source) or uploaded(source)


@lru_cache(maxsize=64)  # a path never names two contents
def data_url(files: tuple[Path, ...], side: int) -> str:
    """One picture, or the mosaic of several, in a form that every browser shows."""
    content = io.BytesIO()
    display_picture(files, side).save(content, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()


def thumbnail(source: str) -> str:
    return data_url((located(source),), 240)
