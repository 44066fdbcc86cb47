"""What every training stage shares: the recipe, the data folder, the hardware and the caches."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeVar

import torch
from accelerate import Accelerator
from torch import Tensor
from tqdm import tqdm

from itmsc.data.albums import Album, Photo
from itmsc.features import Features
from itmsc.hardware import best_device, has_bfloat16
from itmsc.pictures import model_pixels
from itmsc.stores import DiskStore, digest
from itmsc.training.loop import Stage
from itmsc.training.recipe import Recipe

Item = TypeVar("Item")
Value = TypeVar("Value")

_CHUNK = 96


class Workshop:
    def __init__(self, recipe: Recipe, data: Path, work: Path, cache_folder: Path) -> None:
        self.recipe, self.data, self.work = recipe, data, work
        self._cache_folder = cache_folder
        device = best_device()
        low = recipe.bfloat16 and has_bfloat16(device)
        self.accelerator = Accelerator(cpu=device.type == "cpu")
        self.autocast = partial(torch.autocast, device.type, torch.bfloat16, enabled=low)
        self.device: torch.device = self.accelerator.device
        self.dtype = torch.bfloat16 if low else torch.float32
        self.album = cache(self._album)
        self._pictures: dict[Photo, Tensor] = {}
        self._phrases: dict[str, Tensor] = {}

    def _album(self, path: str) -> Album:
        return Album(self.data / path, confined=False)

    @cached_property
    def store(self) -> DiskStore:
        return DiskStore(self._cache_folder / "features.sqlite")

    @cached_property
    def features(self) -> Features:
        backbone = self.recipe.model.picture
        assert backbone
        return Features(backbone, self.device, self.recipe.bfloat16, self.store, self.store)

    def say(self, message: str) -> None:
        self.accelerator.print(message, flush=True)

    def stage(self, name: str, *causes: object) -> Stage:
        """A stage whose saved state is resumed only while everything that shaped it is the same."""
        key = digest(repr((self.recipe.seed, *causes))).hex()[:16]
        return Stage(
            name, self.work / f"{name}-{key}.pt", self.accelerator, self.autocast, self.recipe.seed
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

    def pictures(self, photos: Sequence[Photo]) -> list[Tensor]:
        def encode(chunk: list[Photo]) -> list[Tensor]:
            return self.features.pictures([model_pixels(photo.read()) for photo in chunk])

        return self._remembered(self._pictures, "picture features", photos, encode)

    def phrases(self, phrases: Sequence[str]) -> list[Tensor]:
        return self._remembered(
            self._phrases, "phrase features", phrases, lambda chunk: self.features.phrases(chunk)
        )

    def _remembered(
        self,
        known: dict[Item, Tensor],
        what: str,
        items: Sequence[Item],
        compute: Callable[[list[Item]], Sequence[Tensor]],
    ) -> list[Tensor]:
        if new := [item for item in dict.fromkeys(items) if item not in known]:
            with self.accelerator.main_process_first():  # the others then find it in the cache
                known.update(zip(new, self.each(what, new, compute), strict=True))
        return [known[item] for item in items]
