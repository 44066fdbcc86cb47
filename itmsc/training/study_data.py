"""The data sets that a study runs on: the benchmarks, the `mvsa` targets, or a user's table."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from itmsc.config import LABELS
from itmsc.data.examples import Example, drop_unusable_pictures, read_examples
from itmsc.data.images import ImageSource
from itmsc.errors import InputError
from itmsc.evaluation.sets import AbsentSet, Sets
from itmsc.files import replacing
from itmsc.inputs.pictures import read_picture
from itmsc.runtime.caches import digest
from itmsc.training.corpus import split_by_post


@dataclass(frozen=True)
class StudySet:
    """`pictures` is None when there are no pixels. `notes` go under the study's table."""

    name: str
    train: Path
    dev: Path
    test: Path
    pictures: Path | None
    captions: Path | None = None
    notes: tuple[str, ...] = ()

    @property
    def source(self) -> dict[str, str]:
        """As a recipe's data source."""
        parts = ("train", "dev", "pictures", "captions")
        return {part: str(path.resolve()) for part in parts if (path := getattr(self, part))}

    def _rows(self, path: Path) -> list[Example]:
        image_source = ImageSource(self.pictures, confined=False) if self.pictures else None
        rows, _ = read_examples(path, image_source, self.captions)
        return [row for row in rows if row.label is not None]

    @cached_property
    def test_rows(self) -> list[Example]:
        return drop_unusable_pictures(self._rows(self.test))[0]

    @cached_property
    def content(self) -> bytes:
        """A digest that changes with any row, caption or picture."""
        tables = [self.train, self.dev, self.test]
        parts = [digest(path.read_bytes()) for path in [*tables, self.captions] if path]
        for photo in dict.fromkeys(row.photo for path in tables for row in self._rows(path)):
            try:
                parts.append(read_picture(photo.read()).key if photo else b"")
            except InputError:  # the trainer names it
                parts.append(b"")
        return digest(*parts)


def _benchmark(data: Path, name: str) -> StudySet:
    train, dev, test = (Sets(data).path(f"{name}/{s}.tsv") for s in ("train", "dev", "test"))
    captions, pictures = Sets(data).path(f"{name}/captions-catr.json"), data / f"{name}_images"
    if pictures.exists():
        return StudySet(name, train, dev, test, pictures, captions)
    note = f"{name} ran without pixels: there is no {pictures.name}."
    return StudySet(name, train, dev, test, None, captions, (note,))


def _saved(splits: list[list[Example]], folder: Path) -> tuple[Path, Path, Path]:
    """Train, dev and test rows as JSON Lines, so that anyone can score on the same split."""
    paths = folder / "train.jsonl", folder / "dev.jsonl", folder / "test.jsonl"
    for path, rows in zip(paths, splits, strict=True):
        lines = [
            {"text": row.text, "target": row.mention.text}
            | ({} if isinstance(row.target, str) else {"span": row.target})
            | {"label": LABELS[row.label], "image": row.image, "caption": row.caption}
            | ({} if row.picture_text is None else {"picture_text": row.picture_text})
            for row in rows
            if row.label is not None
        ]
        with replacing(path) as draft:
            draft.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return paths


def _mvsa(data: Path, out: Path) -> StudySet:
    splits = [
        [row for post in Sets(data, split).labelled_posts() for row in post.targets]
        for split in ("train", "dev", "test")
    ]
    files = _saved(splits, out / "splits" / "mvsa")
    note = "The mvsa targets and their labels are model-labelled."
    return StudySet("mvsa", *files, data / "mvsa/images.zip", notes=(note,))


def public_sets(data: Path, names: list[str], out: Path) -> tuple[list[StudySet], list[str]]:
    """The named sets that the data folder holds, and a note for each of the others."""
    found, notes = [], []
    for name in dict.fromkeys(names):
        try:
            found.append(_mvsa(data, out) if name == "mvsa" else _benchmark(data, name))
        except AbsentSet as absent:
            notes.append(f"{name} is absent: there is no {absent}.")
    if not found:
        raise InputError(f"There is nothing to study in “{data}”. {' '.join(notes)}")
    return found, notes


def own_set(
    train: list[Example],
    dev: list[Example] | None,
    test: list[Example] | None,
    pictures: Path,
    out: Path,
) -> StudySet:
    """A user's rows. A split that is not given is a fifth of the posts left in `train`."""
    notes = []
    try:
        if test is None:
            train, test = split_by_post(train, 0)
            notes.append("The test set is a fifth of the table's posts.")
        if dev is None:
            train, dev = split_by_post(train, 0)
    except InputError as error:
        raise InputError("A study needs three different posts or more to split.") from error
    learned = {row.mention.post.text.casefold() for row in train + dev}
    if shared := sum(row.mention.post.text.casefold() in learned for row in test):
        notes.append(f"{shared} of {len(test)} test rows have their text in train or dev too.")
    pictured = any(row.photo for row in train)
    if not pictured:
        notes.append("The table ran without pixels: no training row has a usable picture.")
    files = _saved([train, dev, test], out / "splits" / "table")
    return StudySet("table", *files, pictures if pictured else None, notes=tuple(notes))
