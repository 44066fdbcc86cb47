"""Real photographs and tweets, each handed out once so that no cache has seen it."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from itmsc.evaluation.sets import Sets
from itmsc.inputs.pictures import open_picture

ONE_MEGAPIXEL, TWELVE_MEGAPIXELS = (1152, 864), (4032, 3024)
ROOT = Path(__file__).parent.parent


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, required=True, help="the data folder")
    return arguments


def seconds(work: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    start = time.perf_counter()
    work(*args, **kwargs)
    return time.perf_counter() - start


class Material:
    def __init__(self, data: Path) -> None:
        sets, self._scratch = Sets(data), tempfile.TemporaryDirectory()
        self.folder, self._numbers = Path(self._scratch.name), count()
        self._photos = [group.photo for group in sets.captioned("flickr8k") if group.photo]
        self._posts: dict[str, list[str]] = {}
        for row in sets.benchmark("twitter2017"):
            self._posts.setdefault(row.renamed(row.mention.text)[0], []).append(row.mention.text)
        self._used: set[str] = set()

    def tweets(self, targets: int = 1) -> Iterator[tuple[str, list[str]]]:
        """Tweets with this many targets, none of which was handed out before."""
        for text, names in self._posts.items():
            fresh = [name for name in dict.fromkeys(names) if name.lower() not in self._used]
            if text not in self._used and len(fresh) >= targets:
                self._used |= {text, *(name.lower() for name in fresh[:targets])}
                yield text, fresh[:targets]

    def photo(self, size: tuple[int, int] = ONE_MEGAPIXEL) -> Path:
        """A photograph enlarged to a camera's size, with the grain that makes a real JPEG large."""
        number = next(self._numbers)
        source = open_picture(self._photos[number % len(self._photos)].read(), 224)
        pixels = np.asarray(source.resize(size), dtype=np.int16)
        grain = np.random.default_rng(number).integers(-7, 8, (*pixels.shape[:2], 1), np.int16)
        path = self.folder / f"{number}.jpg"
        Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(path, quality=90)
        return path
