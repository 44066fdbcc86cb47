"""Labelled rows for training and evaluation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from tqdm import tqdm

from itmsc.config import LABELS
from itmsc.data.captions import read_caption_file
from itmsc.data.images import ImageRef, ImageSource
from itmsc.data.records import record_pictures
from itmsc.data.tables import Record, Table, record_targets
from itmsc.errors import InputError
from itmsc.inputs.mentions import Mention, Target, find_mentions
from itmsc.inputs.pictures import model_pixels
from itmsc.results import Span


@dataclass(frozen=True)
class MosaicRef(ImageRef):
    """A post's first picture, with the rest."""

    others: tuple[ImageRef, ...] = ()

    def read(self) -> list[bytes]:  # type: ignore[override]
        return [super().read(), *(other.read() for other in self.others)]


def _photo(source: ImageSource | None, names: list[str]) -> ImageRef | None:
    if not source or not names:
        return None
    others = tuple(ImageRef(source, name) for name in names[1:])
    return MosaicRef(source, names[0], others) if others else ImageRef(source, names[0])


@dataclass(frozen=True)
class Example:
    """One target of one post, with its sentiment or its boxes."""

    text: str
    target: Target
    label: int | None = None  # an index into LABELS
    image: str | None = None  # the picture's name, whether or not its pixels are at hand
    photo: ImageRef | None = None
    caption: str | None = None
    boxes: list[list[float]] | None = None
    kind: str | None = None  # of a boxed phrase: "people", "animals", …
    row: int = 0
    text_label: int | None = None  # from the words alone, if it is known apart from `label`
    picture_text: str | None = None  # None: read it from the picture
    entity: str | None = None  # of a written post's target: "person", "brand", "place", …
    clause: Span | None = None  # the part of the post that is about this target

    @cached_property
    def mention(self) -> Mention:
        return find_mentions(self.text, [self.target])[0]

    def renamed(self, name: str) -> tuple[str, Span]:
        """The text and span with the target called by another name."""
        start, end = self.mention.span
        return self.text[:start] + name + self.text[end:], (start, start + len(name))

    def edited(self, span: Span, words: str) -> "Example":
        """The row with the text at `span`, which is the target or outside it, replaced."""
        start, end = span

        def moved(offsets: Span) -> Span:
            first, last = (n + len(words) - (end - start) if n >= end else n for n in offsets)
            return first, last

        return replace(
            self,
            text=self.text[:start] + words + self.text[end:],
            target=moved(self.mention.span),
            clause=self.clause and moved(self.clause),
        )


def _spelling(label: Any) -> str:
    text = str(label).strip().casefold().replace("\u2212", "-")
    return text.removeprefix("+").removesuffix(".0")


def _label_numbers(records: list[Record], path: Path) -> dict[str, int]:
    """Each spelling's label. The only numbers taken are -1, 0 and 1, whose signs explain them."""
    numbers = {name: n for n, label in enumerate(LABELS) for name in (label, label[:3])}
    spellings = {_spelling(record.value("label")): record for record in reversed(records)}
    if "-1" in spellings and not {"2", "-2"} & spellings.keys():
        numbers |= {"-1": 0, "0": 1, "1": 2}
    for spelling, record in spellings.items():
        if spelling not in numbers:
            why = "is ambiguous" if spelling.lstrip("-").isdigit() else "is not known"
            raise InputError(
                f"{path.name}, row {record.number}: the label “{record.value('label')}” {why}. "
                "Use negative, neutral and positive, or -1, 0 and 1."
            )
    return numbers


def read_examples(
    path: Path,
    image_source: ImageSource | None = None,
    captions: Path | None = None,
    columns: dict[str, str] | None = None,
    encoding: str | None = None,
    say: Callable[[str], object] | None = None,
) -> tuple[list[Example], list[str]]:
    """A file's examples, and a line for each row that had to be left out.

    A row with no target is about the whole post. `say` is told how the file was read.
    """
    table = Table(path, columns, encoding=encoding)
    if say:
        say("\n".join(table.description))
    if "label" not in table.roles and "boxes" not in table.columns:
        raise InputError(f"“{path.name}” has no column named “label” or “sentiment”.")
    records = list(table)
    labelled = [record for record in records if not record.error and record.text("label")]
    numbers = _label_numbers(labelled, path)
    given = read_caption_file(captions) if captions else {}

    examples, problems = [], []
    for record in records:
        try:
            examples += _examples(record, numbers, image_source, given)
        except InputError as error:
            problems.append(f"{path.name}, row {record.number}: {error}")
    if not examples:
        raise InputError(f"“{path.name}” has no usable row. {''.join(problems[:1])}")
    return examples, problems


def _examples(
    record: Record,
    numbers: dict[str, int],
    image_source: ImageSource | None,
    given: dict[str, list[str]],
) -> list[Example]:
    label, boxes = record.text("label"), record.cells.get("boxes")
    if record.error or not (label or boxes):
        raise InputError(record.error or "There is no label.")
    text, names = record.text("text") or "", [str(name) for name in record_pictures(record)]
    image = ", ".join(names) or None
    annotated, clause = "span" in record.cells, record.cells.get("clause")
    text_label = record.cells.get("text_label") if annotated else None
    if text_label is not None and _spelling(text_label) not in numbers:
        raise InputError(f"The text_label “{text_label}” is not known.")
    examples = [
        Example(
            text,
            target,
            numbers[_spelling(label)] if label else None,
            image,
            _photo(image_source, names),
            record.text("caption") or next(iter(given.get(image or "", [])), None),
            boxes,
            record.cells.get("kind"),
            record.number,
            text_label=None if text_label is None else numbers[_spelling(text_label)],
            picture_text=record.text("picture_text"),
            entity=record.cells.get("entity") if annotated else None,
            clause=(clause[0], clause[1]) if annotated and isinstance(clause, list) else None,
        )
        for target in record_targets(record) or [(0, len(text))]
    ]
    for example in examples:
        if label:
            example.mention  # noqa: B018 - raises if the target is not in the text
    return examples


def drop_unusable_pictures(rows: list[Example]) -> tuple[list[Example], list[str]]:
    """The rows, less each picture that is missing or broken, and a line naming each of those."""
    photos, errors = list(dict.fromkeys(row.photo for row in rows if row.photo)), {}
    for photo in tqdm(photos, desc="checking pictures", delay=2, leave=False, disable=not photos):
        try:
            model_pixels(photo.read())
        except InputError as error:
            errors[photo] = f"{photo.name}: {error}"
    kept = [replace(row, photo=None) if row.photo in errors else row for row in rows]
    return kept, list(errors.values())
