"""Draw an epoch of sentiment and box rows.

Data sets differ in whether they have pictures and captions, and a model that can tell them apart
that way fails as soon as a user attaches a picture. So rows borrow and lose both at random.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from torch import Tensor

from itmsc.data.examples import Example
from itmsc.data.images import ImageRef
from itmsc.data.phrases import is_one_person, phrase_text
from itmsc.data.shipped_posts import stray_writing
from itmsc.inference.captioning import Describe
from itmsc.inference.queries import Query, TargetInput, make_queries
from itmsc.inputs.boxes import WHOLE_PICTURE
from itmsc.inputs.pictures import model_pixels
from itmsc.inputs.tokenization import PostTokenizer
from itmsc.inputs.writing import TextLine, Writing
from itmsc.results import Span
from itmsc.training.augmentation import joined, with_other_name
from itmsc.training.context import TrainingContext
from itmsc.training.corpus import Corpus, Split
from itmsc.training.distillation import Teacher
from itmsc.training.locator import NAMED_SHARE, box_heat, embed
from itmsc.training.loop import length_batches
from itmsc.training.picture_rows import NEUTRAL
from itmsc.training.recipe import DataSource, count_in

_SHORT_POST = 10  # words: a neutral post this short could be about any picture


class TrainingRow(NamedTuple):
    query: Query
    label: int | Tensor | None = None  # an index into LABELS, or a probability for each
    heat: Tensor | None = None
    r_drop: float = 0
    shown: bool | None = None  # whether the picture shows the target, if that is known
    clause: Span | None = None


def _count(source: DataSource | None, rows: list[Example], epoch: int) -> int:
    return (
        len(rows) if not source or source.per_epoch is None else count_in(source.per_epoch, epoch)
    )


def _draw(rows: list[Example], count: int, rng: random.Random) -> list[Example]:
    return rng.sample(rows, min(count, len(rows)))


def epoch_rows(split: Split, rng: random.Random, epoch: int = 0) -> list[Example]:
    """A source's rows for one epoch, in its stated label shares as far as its rows allow."""
    count, shares = _count(split.source, split.train, epoch), split.source.shares
    if not shares:
        return _draw(split.train, count, rng)
    rows: list[Example] = []
    for label, share in enumerate(shares):
        labelled = [row for row in split.train if row.label == label]
        rows += _draw(labelled, math.ceil(count * share / sum(shares)), rng)
    return rows


class Sampler:
    def __init__(
        self,
        context: TrainingContext,
        tokenizer: PostTokenizer,
        corpus: Corpus,
        describe: Describe | None,
        teacher: Teacher | None = None,
    ) -> None:
        self._context, self._tokenizer, self._corpus = context, tokenizer, corpus
        self._describe, self.teacher = describe, teacher
        self._captions: dict[ImageRef, str] = {}
        self.donors = list(zip(corpus.pictured, self.queries(corpus.pictured), strict=True))

    def _generate_captions(self, rows: list[Example]) -> None:
        describe = self._describe
        wanted = (row.photo for row in rows if row.photo and not row.caption)
        photos = [photo for photo in dict.fromkeys(wanted) if photo not in self._captions]
        if describe and photos:
            captions = self._context.each(
                "captions", photos, lambda some: describe([model_pixels(p.read()) for p in some])
            )
            self._captions.update(zip(photos, captions, strict=True))

    def _caption(self, row: Example) -> str | None:
        return row.caption or (self._captions.get(row.photo) if row.photo else None)

    def _writing(self, row: Example) -> Writing:
        if row.picture_text is None:
            return Writing.of(self._context.writing([row.photo])[0] if row.photo else ())
        if not self._tokenizer.config.reads_writing:
            return Writing()
        return Writing.of((TextLine(row.picture_text, WHOLE_PICTURE),))

    def queries(self, rows: list[Example]) -> list[Query]:
        """Rows as they are served, less the similarity that a row without pixels never uses."""
        pictured = [row for row in rows if row.photo]
        pictures = self._context.pictures([row.photo for row in pictured if row.photo])
        self._context.writing([row.photo for row in rows if row.photo and row.picture_text is None])
        self._generate_captions(pictured)
        inputs = [
            TargetInput(row.mention, picture, self._caption(row), self._writing(row))
            for row, picture in zip(pictured, pictures, strict=True)
        ]
        made = iter(make_queries(self._tokenizer, inputs, self._context.phrases))
        return [next(made) if row.photo else self._bare(row, row.caption) for row in rows]

    def _bare(self, row: Example, caption: str | None = None, writing: str | None = None) -> Query:
        return Query(self._tokenizer.tokenize(row.mention, caption, writing))

    def mixed(self, row: Example, query: Query, rng: random.Random) -> TrainingRow:
        """The row with its picture, caption and writing as the recipe's `mixing` leaves them."""
        mixing, caption, writing = self._context.recipe.mixing, self._caption(row), None
        shown = None if row.boxes is None else bool(row.boxes)
        if row.photo and rng.random() < mixing.drop_picture:
            label = row.label if row.text_label is None else row.text_label
            return TrainingRow(self._bare(row), label, clause=row.clause)
        if row.photo:
            writing = self._writing(row).text
        elif self._may_borrow(row) and rng.random() < mixing.borrow_picture:
            # With the donor's own tweet the gate opens, as for a picture that matches well.
            donor, query = rng.choice(self.donors)
            query, writing = replace(query, written=None), self._writing(donor).text
            if rng.random() < 0.7:
                other = rng.choice(self.donors)[1]
                query = replace(
                    query, tweet_phrase=other.tweet_phrase, target_phrase=other.target_phrase
                )
                shown = False if rng.random() < 0.5 else None
            if not caption or rng.random() < 0.5:
                caption = self._caption(donor)
        if rng.random() < mixing.drop_caption:
            caption = None
        if query.picture is not None and rng.random() < mixing.stray_writing:
            parts = rng.sample([rng.choice(stray_writing()), writing], 2)
            writing = " ".join(filter(None, parts))
        query = replace(query, tokens=self._bare(row, caption, writing).tokens)
        heat = box_heat(row) if mixing.target_boxes and row.photo and row.boxes else None
        heat = heat if heat is not None and heat.min() < heat.max() / 2 else None  # not the whole
        return TrainingRow(query, row.label, heat, shown=shown, clause=row.clause)

    def _may_borrow(self, row: Example) -> bool:
        plain = row.label == NEUTRAL and len(row.text.split()) < _SHORT_POST
        return bool(self.donors) and not (plain and self._corpus.picture_rows)

    def _sentiment(self, rng: random.Random, epoch: int) -> list[TrainingRow]:
        rows, sources = [], []
        for split in self._corpus.sentiment:
            for row in epoch_rows(split, rng, epoch):
                if rng.random() < split.source.swap_names:
                    row = with_other_name(row, rng)
                joins = not row.image and rng.random() < self._context.recipe.mixing.join_posts
                rows.append(joined(row, split.train, rng) if joins else row)
                sources.append(split.source)
        rows += self._corpus.picture_rows.epoch(rng, epoch) if self._corpus.picture_rows else []
        mixed = [self.mixed(*pair, rng) for pair in zip(rows, self.queries(rows), strict=True)]
        for index, source in enumerate(sources):
            mixed[index] = mixed[index]._replace(r_drop=source.r_drop)
        if self.teacher:
            shares = {index: source.distil for index, source in enumerate(sources)}
            for index, label in self.teacher.soft_labels(rows, shares).items():
                mixed[index] = mixed[index]._replace(label=label)
        return mixed

    def _boxes(self, rng: random.Random, epoch: int) -> list[TrainingRow]:
        source, people = self._context.recipe.boxes, self._corpus.people
        rows = _draw(self._corpus.boxes, _count(source, self._corpus.boxes, epoch), rng)
        for index, row in enumerate(rows):
            if people and is_one_person(row) and rng.random() < NAMED_SHARE:
                rows[index] = row.edited(row.mention.span, rng.choice(people))
        boxed = [
            TrainingRow(query, heat=box_heat(row), shown=True)
            for row, query in zip(rows, self.box_queries(rows), strict=True)
        ]
        if not self._tokenizer.config.presence_head:
            return boxed
        # A caption sounds as if its phrases were shown, so it also meets pictures that lack them.
        moved = [replace(row, photo=rng.choice(rows).photo) for row in rows]
        lacking = [row for row in moved if self._corpus.lacks(row)]
        return boxed + [TrainingRow(query, shown=False) for query in self.box_queries(lacking)]

    def box_queries(self, rows: list[Example]) -> list[Query]:
        """A box row's text describes its picture, so the phrase's embedding serves the gate too."""
        pictures = self._context.pictures([row.photo for row in rows if row.photo])
        phrases: Sequence[Tensor | None] = [None] * len(rows)
        if self._tokenizer.config.matches_text:
            phrases = embed(self._context, [phrase_text(row) for row in rows])
        return [
            replace(self._bare(row), picture=picture, tweet_phrase=phrase, target_phrase=phrase)
            for row, picture, phrase in zip(rows, pictures, phrases, strict=True)
        ]

    def epoch(
        self, rng: random.Random, epoch: int, extra: list[TrainingRow]
    ) -> list[list[TrainingRow]]:
        """Batches that each hold one kind of row. `extra` are further sentiment rows."""
        size = self._context.recipe.joint.batch_size
        batches = [
            batch
            for rows in (self._sentiment(rng, epoch) + extra, self._boxes(rng, epoch))
            for batch in length_batches(rows, lambda r: len(r.query.tokens.context.ids), size, rng)
        ]
        rng.shuffle(batches)
        return batches
