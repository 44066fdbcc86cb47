"""The evaluation sets, as they lie in a data folder."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from itmsc.config import LABELS
from itmsc.data import SHIPPED_DATA
from itmsc.data.captions import CaptionGroup, read_groups
from itmsc.data.entities import names, read_entities
from itmsc.data.examples import Example, read_examples
from itmsc.data.images import ImageRef, ImageSource
from itmsc.data.mvsa import LabelledPost, read_labelled_posts
from itmsc.data.tables import read_json_lines

Item = TypeVar("Item")

_VALENCES = {"negative": (1, 3.2), "neutral": (3.8, 4.6), "positive": (5.4, 7)}


class AbsentSet(Exception):
    """A measure needs a file that the data folder lacks."""


class RatedPhoto(NamedTuple):
    photo: ImageRef
    kind: str  # "animal", "object", "person" or "scenery"
    theme: str
    label: int


def spaced(items: Sequence[Item], count: int | None) -> list[Item]:
    """At most `count` of the items, evenly spaced."""
    if not count or len(items) <= count:
        return list(items)
    return [items[n * len(items) // count] for n in range(count)]


def post_keys(rows: Sequence[Example]) -> list[Hashable]:
    """The same for rows about one post. A benchmark row's `$T$` is filled in first."""
    return [(row.mention.post.text, row.image) for row in rows]


def sample_posts(rows: list[Example], count: int, pictures: int | None = None) -> list[Example]:
    """About `count` rows, as whole posts, from at most so many pictures."""
    kept = set(spaced(list(dict.fromkeys(row.image for row in rows)), pictures))
    rows = [row for row in rows if row.image in kept]
    posts = list(dict.fromkeys((row.text, row.image) for row in rows))
    chosen = set(spaced(posts, math.ceil(len(posts) * count / max(len(rows), 1))))
    return [row for row in rows if (row.text, row.image) in chosen]


@dataclass(frozen=True)
class Sets:
    folder: Path
    split: str = "test"
    limit: int | None = None  # at most this many rows of each set, evenly spaced

    def path(self, name: str) -> Path:
        if not (self.folder / name).exists():
            raise AbsentSet(name)
        return self.folder / name

    def thinned(self, rows: Sequence[Item]) -> list[Item]:
        return spaced(rows, self.limit)

    def _own_or_shipped(self, name: str, shipped_name: str) -> Path:
        shipped = SHIPPED_DATA / shipped_name
        return (
            shipped if shipped.exists() and not (self.folder / name).exists() else self.path(name)
        )

    def rows(
        self, name: str, pictures: str | None = None, captions: str | None = None
    ) -> list[Example]:
        image_source = ImageSource(self.path(pictures)) if pictures else None
        given = self.path(captions) if captions else None
        return self.thinned(read_examples(self.path(name), image_source, given)[0])

    def benchmark(self, name: str) -> list[Example]:
        return self.rows(f"{name}/{self.split}.tsv", captions=f"{name}/captions-blip2.json")

    def mvsa(self, split: str | None = None) -> list[Example]:
        return self.rows(f"mvsa/posts-{split or self.split}.jsonl", "mvsa/images.zip")

    def labelled_posts(self) -> list[LabelledPost]:
        """The `mvsa` posts that have targets."""
        name = f"labels-{self.split}.jsonl"
        labels = self._own_or_shipped(f"mvsa/{name}", f"mvsa-{name}")
        posts = read_labelled_posts(labels, replace(self, limit=None).mvsa())
        if not any(post.targets for post in posts):
            raise AbsentSet(f"mvsa/{name}")
        return self.thinned([post for post in posts if post.targets])

    def typed_text(self, name: str) -> list[Example]:
        path = self._own_or_shipped(f"targeted-text/{name}.jsonl", f"{name}.jsonl")
        return self.thinned(read_examples(path)[0])

    def rated_pictures(self) -> list[RatedPhoto]:
        """The `oasis` dev pictures that people rated clearly bad, neutral or good."""
        rows = read_json_lines(self.path("oasis/pictures-dev.jsonl"))
        images = ImageSource(self.path("oasis/images.zip"))
        return [
            RatedPhoto(
                ImageRef(images, row["image"]),
                row["kind"],
                row.get("theme", ""),
                LABELS.index(label),
            )
            for row in rows
            for label, (low, high) in _VALENCES.items()
            if low <= row["valence"] <= high
        ]

    def _split_of(self, name: str) -> str:
        return "dev" if name == "coco" else self.split  # COCO has the one split

    def phrases(self, name: str) -> list[Example]:
        return self.rows(f"{name}/phrases-{self._split_of(name)}.jsonl", f"{name}/images.zip")

    def captioned(self, name: str) -> list[CaptionGroup]:
        path = self.path(f"{name}/captions-{self._split_of(name)}.jsonl")
        return self.thinned(read_groups(path, ImageSource(self.path(f"{name}/images.zip"))))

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
