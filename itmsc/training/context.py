"""What every training stage shares: the recipe, the data folder, the hardware and the caches."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeVar

import safetensors.torch
import torch
from accelerate import Accelerator
from torch import Tensor
from tqdm import tqdm

from itmsc.data import SHIPPED_DATA
from itmsc.data.images import ImageRef, ImageSource
from itmsc.inference.features import FeatureExtractor
from itmsc.inference.ocr import Lines, dump_lines, load_lines, read_writing
from itmsc.inputs.pictures import model_pixels, read_picture
from itmsc.runtime.backends import Runtime
from itmsc.runtime.caches import DiskCache, digest
from itmsc.runtime.devices import choose_device, has_bfloat16
from itmsc.training.loop import Stage
from itmsc.training.recipe import Recipe

Item = TypeVar("Item")
Value = TypeVar("Value")

_CHUNK = 96
_SHIPPED = "shipped:"


def _dump_tensor(tensor: Tensor) -> bytes:
    return safetensors.torch.save({"value": tensor})


def _load_tensor(content: bytes) -> Tensor:
    return safetensors.torch.load(content)["value"]


class TrainingContext:
    def __init__(
        self, recipe: Recipe, data: Path, work: Path, cache_folder: Path, device: str | None = None
    ) -> None:
        self.recipe, self.data, self.work = recipe, data, work
        chosen = choose_device(device)
        low = recipe.bfloat16 and has_bfloat16(chosen)
        self.accelerator = Accelerator(cpu=chosen.type == "cpu")
        self.autocast = partial(torch.autocast, chosen.type, torch.bfloat16, enabled=low)
        self.device = self.accelerator.device if self.accelerator.use_distributed else chosen
        self.dtype = torch.bfloat16 if low else torch.float32
        self.runtime = Runtime(self.device, "bfloat16" if low else "float32")
        self.cache = DiskCache(cache_folder / "features", _dump_tensor, _load_tensor)
        self._writing_cache = DiskCache(cache_folder / "features", dump_lines, load_lines)
        self.image_source = cache(self._image_source)
        self._pictures: dict[ImageRef, Tensor] = {}
        self._phrases: dict[str, Tensor] = {}
        self._lines: dict[ImageRef, Lines] = {}

    def path(self, name: str) -> Path:
        """A recipe's path: in the data folder, or after `shipped:`, in the package."""
        shipped = name.startswith(_SHIPPED)
        return SHIPPED_DATA / name.removeprefix(_SHIPPED) if shipped else self.data / name

    def _image_source(self, path: str) -> ImageSource:
        return ImageSource(self.path(path), confined=False)

    @cached_property
    def features(self) -> FeatureExtractor:
        backbone = self.recipe.model.picture
        assert backbone
        return FeatureExtractor(backbone, self.runtime, self.cache, self.cache)

    def say(self, message: str) -> None:
        self.accelerator.print(message, flush=True)

    def stage(self, name: str, *inputs: object) -> Stage:
        """A stage whose saved state is resumed only while everything that shaped it is the same."""
        key = digest(repr((self.recipe.seed, *inputs))).hex()[:16]
        return Stage(
            name,
            self.work / f"{name}-{key}.pt",
            self.accelerator,
            self.autocast,
            self.recipe.seed,
        )

    def each(
        self, what: str, items: Sequence[Item], compute: Callable[[list[Item]], Sequence[Value]]
    ) -> list[Value]:
        """`compute` over items in chunks, with a progress bar if it takes a while."""
        values: list[Value] = []
        quiet = not self.accelerator.is_main_process
        with tqdm(desc=what, total=len(items), delay=2, disable=quiet) as bar:
            for start in range(0, len(items), _CHUNK):
                values += compute(list(items[start : start + _CHUNK]))
                bar.update(len(values) - bar.n)
        return values

    def pictures(self, photos: Sequence[ImageRef]) -> list[Tensor]:
        def encode(chunk: list[ImageRef]) -> list[Tensor]:
            return self.features.pictures([model_pixels(photo.read()) for photo in chunk])

        return self._remembered(self._pictures, "picture features", photos, encode)

    def phrases(self, phrases: Sequence[str]) -> list[Tensor]:
        return self._remembered(
            self._phrases, "phrase features", phrases, lambda chunk: self.features.phrases(chunk)
        )

    def writing(self, photos: Sequence[ImageRef]) -> list[Lines]:
        def read(chunk: list[ImageRef]) -> list[Lines]:
            return read_writing([read_picture(each.read()) for each in chunk], self._writing_cache)

        if not self.recipe.model.reads_writing:
            return [()] * len(photos)
        return self._remembered(self._lines, "writing in pictures", photos, read)

    def _remembered(
        self,
        known: dict[Item, Value],
        what: str,
        items: Sequence[Item],
        compute: Callable[[list[Item]], Sequence[Value]],
    ) -> list[Value]:
        if new := [item for item in dict.fromkeys(items) if item not in known]:
            with self.accelerator.main_process_first():  # the others then find it in the cache
                known.update(zip(new, self.each(what, new, compute), strict=True))
        return [known[item] for item in items]
