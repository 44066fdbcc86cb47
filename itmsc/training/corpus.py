"""Read a recipe's data, and account for every row and picture that cannot be used."""

import random
from collections.abc import Iterable
from dataclasses import dataclass, field

from itmsc.data.entities import names, read_entities
from itmsc.data.examples import Example, drop_unusable_pictures, read_examples
from itmsc.errors import InputError
from itmsc.runtime.caches import digest
from itmsc.training.context import TrainingContext
from itmsc.training.recipe import DataSource

DEV_SHARE = 0.2
_NAMES = 1200  # of people, and of places and organisations


@dataclass(frozen=True)
class Split:
    source: DataSource
    train: list[Example]
    dev: list[Example]


@dataclass
class Corpus:
    sentiment: list[Split] = field(default_factory=list)
    boxes: list[Example] = field(default_factory=list)
    boxes_dev: list[Example] = field(default_factory=list)
    people: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    skipped_rows: list[str] = field(default_factory=list)
    unusable_pictures: list[str] = field(default_factory=list)

    @property
    def pictured(self) -> list[Example]:
        """One training row for each picture whose pixels are at hand."""
        rows = (row for split in self.sentiment for row in split.train if row.photo)
        return list({row.photo: row for row in rows}.values())

    @property
    def boxes_digest(self) -> bytes:
        return _digest(self.boxes + self.boxes_dev)

    @property
    def sentiment_digest(self) -> bytes:
        return _digest(row for split in self.sentiment for row in split.train + split.dev)


def _digest(rows: Iterable[Example]) -> bytes:
    facts = ((r.text, r.target, r.label, r.photo and r.image, r.caption, r.boxes) for r in rows)
    return digest(*map(ascii, facts))


def split_by_post(rows: list[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """Train and dev rows, with all of a post's targets on one side."""
    keys = [row.mention.post.text.casefold() for row in rows]
    posts = list(dict.fromkeys(keys))
    if len(posts) < 2:
        raise InputError("Training needs at least two different posts, so that one can be dev.")
    dev = set(random.Random(seed).sample(posts, max(1, round(DEV_SHARE * len(posts)))))
    return (
        [row for row, key in zip(rows, keys, strict=True) if key not in dev],
        [row for row, key in zip(rows, keys, strict=True) if key in dev],
    )


def _read(context: TrainingContext, source: DataSource, path: str, corpus: Corpus) -> list[Example]:
    pictures = source.pictures if context.recipe.model.picture else None
    if pictures and source.pictures_optional and not (context.data / pictures).exists():
        context.say(f"{path} is read without pixels: {context.data} has no {pictures}.")
        pictures = None
    image_source = context.image_source(pictures) if pictures else None
    captions = context.data / source.captions if source.captions else None
    rows, skipped = read_examples(context.data / path, image_source, captions, source.columns)
    corpus.skipped_rows += skipped
    rows, unusable = drop_unusable_pictures(rows)
    corpus.unusable_pictures += unusable
    return rows


def read_corpus(context: TrainingContext) -> Corpus:
    recipe, corpus = context.recipe, Corpus()
    if not recipe.sentiment:
        raise InputError("There is nothing to train on. Give a table with --train.")
    has_dev = any(source.dev for source in recipe.sentiment)
    for source in recipe.sentiment:
        train = _read(context, source, source.train, corpus)
        dev = _read(context, source, source.dev, corpus) if source.dev else []
        if not has_dev:
            train, dev = split_by_post(train, recipe.seed)
        corpus.sentiment.append(Split(source, train, dev))
    if boxes := recipe.boxes:
        corpus.boxes = [row for row in _read(context, boxes, boxes.train, corpus) if row.photo]
        if boxes.dev:
            corpus.boxes_dev = [
                row for row in _read(context, boxes, boxes.dev, corpus) if row.photo
            ]
    if recipe.tags:
        tweets = read_entities(context.data / recipe.tags.entities)
        corpus.people = names(tweets, "PER")[:_NAMES]
        corpus.places = names(tweets, "LOC", "ORG")[:_NAMES]
    for what, lines in (
        ("rows were left out", corpus.skipped_rows),
        ("pictures are unusable; their rows are read without one", corpus.unusable_pictures),
    ):
        if lines:
            more = [f"… and {len(lines) - 10} more, listed in the report"] if lines[10:] else []
            context.say("\n  ".join([f"{len(lines)} {what}:", *lines[:10], *more]))
    return corpus
