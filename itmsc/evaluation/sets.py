"""The evaluation sets, as they lie in a data folder."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from itmsc.data.captions import CaptionGroup, read_groups
from itmsc.data.entities import names, read_entities
from itmsc.data.examples import Example, read_examples
from itmsc.data.images import ImageRef, ImageSource

Item = TypeVar("Item")


class AbsentSet(Exception):
    """A measure needs a file that the data folder lacks."""


def progress(items: Sequence[Item], what: str) -> Iterable[Item]:
    return tqdm(items, desc=what, leave=False, disable=None)


@dataclass(frozen=True)
class Sets:
    folder: Path
    split: str = "test"
    limit: int | None = None  # at most this many rows of each set, evenly spaced

    def path(self, name: str) -> Path:
        if not (self.folder / name).exists():
            raise AbsentSet(name)
        return self.folder / name

    def _thinned(self, rows: list[Item]) -> list[Item]:
        return rows[:: math.ceil(len(rows) / self.limit)] if self.limit else rows

    def rows(
        self, name: str, pictures: str | None = None, captions: str | None = None
    ) -> list[Example]:
        image_source = ImageSource(self.path(pictures)) if pictures else None
        given = self.path(captions) if captions else None
        return self._thinned(read_examples(self.path(name), image_source, given)[0])

    def benchmark(self, name: str) -> list[Example]:
        return self.rows(f"{name}/{self.split}.tsv", captions=f"{name}/captions-blip2.json")

    def mvsa(self, split: str | None = None) -> list[Example]:
        return self.rows(f"mvsa/posts-{split or self.split}.jsonl", "mvsa/images.zip")

    def _split_of(self, name: str) -> str:
        return "dev" if name == "coco" else self.split  # COCO has the one split

    def phrases(self, name: str) -> list[Example]:
        return self.rows(f"{name}/phrases-{self._split_of(name)}.jsonl", f"{name}/images.zip")

    def captioned(self, name: str) -> list[CaptionGroup]:
        path = self.path(f"{name}/captions-{self._split_of(name)}.jsonl")
        return self._thinned(read_groups(path, ImageSource(self.path(f"{name}/images.zip"))))

    def unseen_names(self) -> list[str]:
        """People's names that share no word with any name in training."""
        train, dev = (
            names(read_entities(self.path(f"tweet-entities/{split}.txt")), "PER")
            for split in ("train", "dev")
        )
        seen = {word for name in train for word in name.casefold().split()}
        return [name for name in dev if not seen & set(name.casefold().split())]


def pixels(photo: ImageRef | None) -> bytes | None:
    return photo.read() if photo else None
