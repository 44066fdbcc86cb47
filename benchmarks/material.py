"""Real photographs and tweets, each handed out once so that no cache has seen it."""

import argparse
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count, cycle
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from benchmarks.writing import screenshot
from itmsc import Analyzer
from itmsc.checkpoint.storage import read_checkpoint
from itmsc.evaluation.sets import Sets
from itmsc.inputs.pictures import SIDE, open_picture
from itmsc.runtime.backends import Precision, Runtime
from itmsc.runtime.devices import has_bfloat16, has_int8_dot_product

ONE_MEGAPIXEL, TWELVE_MEGAPIXELS = (1152, 864), (4032, 3024)
ROOT = Path(__file__).parent.parent


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, required=True, help="the data folder")
    return arguments


def model_parser(description: str | None) -> argparse.ArgumentParser:
    arguments = parser(description)
    arguments.add_argument("--model", help="a checkpoint (default: the shipped weights)")
    return arguments


def on_cpu(model: str | None, precision: Precision, cache: int = 64) -> Analyzer:
    return Analyzer(read_checkpoint(model), Runtime(torch.device("cpu"), precision), cache)


def processor() -> str:
    kinds = {
        "int8 dot product": has_int8_dot_product(),
        "bfloat16": has_bfloat16(torch.device("cpu")),
    }
    features = [torch.backends.cpu.get_cpu_capability(), *filter(kinds.get, kinds)]
    return f"{', '.join(features)}; {torch.get_num_threads()} threads"


def seconds(work: Callable[..., object], *args: Any, **kwargs: Any) -> float:
    start = time.perf_counter()
    work(*args, **kwargs)
    return time.perf_counter() - start


class Material:
    def __init__(self, data: Path) -> None:
        sets, self._scratch = Sets(data), tempfile.TemporaryDirectory()
        self.folder, self._numbers = Path(self._scratch.name), count()
        self._photos = cycle(group.photo for group in sets.captioned("flickr8k") if group.photo)
        self._tweet_photos = cycle(row.photo for row in sets.mvsa() if row.photo)
        self._posts: dict[str, list[str]] = {}
        for row in sets.benchmark("twitter2017") + sets.benchmark("twitter2015"):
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
        return self._saved(self.source().resize(size))

    def tweet_picture(self) -> Path:
        """A picture from a real tweet, likewise. About a third of them hold writing."""
        photo = next(self._tweet_photos)
        return self._saved(open_picture(photo.read(), SIDE).resize(ONE_MEGAPIXEL))

    def page_of_writing(self) -> Path:
        """A screenshot that is full of tweets."""
        text = " ".join(random.Random(next(self._numbers)).sample(list(self._posts), 20))
        return self._saved(screenshot(self.source(), text))

    def source(self) -> Image.Image:
        return open_picture(next(self._photos).read(), SIDE)

    def _saved(self, image: Image.Image) -> Path:
        number, pixels = next(self._numbers), np.asarray(image, dtype=np.int16)
        grain = np.random.default_rng(number).integers(-7, 8, (*pixels.shape[:2], 1), np.int16)
        path = self.folder / f"{number}.jpg"
        Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(path, quality=90)
        return path
