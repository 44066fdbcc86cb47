"""Read a recipe's data, and account for every row and picture that cannot be used."""

import math
import random
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from itmsc.data.entities import names, read_entities
from itmsc.data.examples import Example, drop_unusable_pictures, read_examples
from itmsc.data.mvsa import LabelledPost, read_labelled_posts
from itmsc.data.phrases import head_noun, picture_words
from itmsc.errors import InputError
from itmsc.runtime.caches import digest
from itmsc.training.context import TrainingContext
from itmsc.training.picture_rows import PictureRowSource
from itmsc.training.rated_pictures import RatedPicture, read_rated
from itmsc.training.recipe import DataSource

DEV_SHARE = 0.2
_NAMES = 1200  # of people, and of places and organisations


@dataclass(frozen=True)
class Split:
    source: DataSource
    train: list[Example]
    dev: list[Example]


@dataclass(frozen=True)
class DevSet:
    name: str
    rows: list[Example]
    weight: float  # its share in choosing the best epoch


@dataclass
class Corpus:
    sentiment: list[Split] = field(default_factory=list)
    dev_sets: list[DevSet] = field(default_factory=list)
    labelled_posts: list[LabelledPost] = field(default_factory=list)  # for training
    rated: list[RatedPicture] = field(default_factory=list)
    picture_rows: PictureRowSource | None = None
    boxes: list[Example] = field(default_factory=list)
    boxes_dev: list[Example] = field(default_factory=list)
    people: list[str] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    skipped_rows: list[str] = field(default_factory=list)
    unusable_pictures: list[str] = field(default_factory=list)

    @property
    def pictured(self) -> list[Example]:
        """One training row for each picture whose pixels are at hand, a named target's if any."""
        rows = [row for split in self.sentiment for row in split.train if row.photo]
        rows.sort(key=lambda row: not row.mention.whole_post)
        return list({(row.image, row.mention.post.text): row for row in rows}.values())

    @cached_property
    def _picture_words(self) -> dict[str | None, set[str]]:
        return picture_words(self.boxes)

    def lacks(self, row: Example) -> bool:
        """Whether nothing said of a box picture suggests that it shows the row's phrase."""
        words = self._picture_words[row.photo.name if row.photo else None]
        return not {head_noun(row), f"<{row.kind}>"} & words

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
    if pictures and source.pictures_optional and not context.path(pictures).exists():
        context.say(f"{path} is read without pixels: {context.data} has no {pictures}.")
        pictures = None
    images = context.image_source(pictures) if pictures else None
    captions = context.path(source.captions) if source.captions else None
    say = context.say if len(context.recipe.sentiment) == 1 else None  # a user's own table
    rows, skipped = read_examples(
        context.path(path), images, captions, source.columns, source.encoding, say
    )
    if source.first_pictures and path == source.train:
        kept = set(list(dict.fromkeys(row.image for row in rows))[: source.first_pictures])
        rows = [row for row in rows if row.image in kept]
    corpus.skipped_rows += skipped
    rows, unusable = drop_unusable_pictures(rows)
    corpus.unusable_pictures += unusable
    return rows


def _read_split(context: TrainingContext, source: DataSource, corpus: Corpus) -> Split:
    train = _read(context, source, source.train, corpus)
    dev = _read(context, source, source.dev, corpus) if source.dev else []
    if source.targets:
        posts = read_labelled_posts(context.path(source.targets), train)
        known = {each.post.photo for each in corpus.labelled_posts}
        corpus.labelled_posts += [each for each in posts if each.post.photo not in known]
        train = [target for post in posts for target in post.targets]
    if source.dev_targets:
        posts = read_labelled_posts(context.path(source.dev_targets), dev)
        dev = [target for post in posts for target in post.targets]
    if source.dev_rows and dev:
        dev = dev[:: math.ceil(len(dev) / source.dev_rows)]
    return Split(source, train, dev)


def _read_picture_rows(context: TrainingContext, corpus: Corpus) -> None:
    settings = context.recipe.picture_rows
    assert settings
    corpus.rated = read_rated(context, settings.train, corpus.labelled_posts)
    corpus.picture_rows = PictureRowSource(settings, corpus.rated)
    if settings.dev:
        count, rng = settings.dev_posts, random.Random(0)
        few = settings.model_copy(update={"mosaics": count // 4})
        dev = PictureRowSource(few, read_rated(context, settings.dev, []))
        sets = {"plain": dev.plain(count, rng), "pairs": dev.pairs(count // 3, rng)}
        corpus.dev_sets += [
            DevSet(f"{settings.dev} {k}", rows, 0.5) for k, rows in sets.items() if rows
        ]


def read_corpus(context: TrainingContext) -> Corpus:
    recipe, corpus = context.recipe, Corpus()
    if not recipe.sentiment:
        raise InputError("There is nothing to train on. Give a table with --train.")
    has_dev = any(source.dev for source in recipe.sentiment)
    for source in recipe.sentiment:
        split = _read_split(context, source, corpus)
        if not has_dev:
            split = Split(source, *split_by_post(split.train, recipe.seed))
        corpus.sentiment.append(split)
        if split.dev:
            corpus.dev_sets.append(DevSet(source.dev or source.train, split.dev, source.dev_weight))
    if recipe.picture_rows:
        _read_picture_rows(context, corpus)
    if boxes := recipe.boxes:
        split = _read_split(context, boxes, corpus)
        corpus.boxes = [row for row in split.train if row.photo]
        corpus.boxes_dev = [row for row in split.dev if row.photo]
    if recipe.tags:
        tweets = read_entities(context.path(recipe.tags.entities))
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
