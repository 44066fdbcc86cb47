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
from itmsc.inference.queries import Query, TargetInput, make_queries
from itmsc.inputs.tokenization import PostTokenizer
from itmsc.training.context import TrainingContext
from itmsc.training.corpus import Corpus, Split
from itmsc.training.locator import NAMED_SHARE, box_heat, embed
from itmsc.training.loop import length_batches

_LONGEST_JOINED = 110  # characters in each of two joined posts


class Item(NamedTuple):
    query: Query
    label: int | None = None
    heat: Tensor | None = None
    r_drop: float = 0


def _draw(rows: list[Example], count: int | None, rng: random.Random) -> list[Example]:
    return rng.sample(rows, min(count or len(rows), len(rows)))


def epoch_rows(split: Split, rng: random.Random) -> list[Example]:
    """A source's rows for one epoch, in its stated label shares as far as its rows allow."""
    count, shares = split.source.per_epoch or len(split.train), split.source.shares
    if not shares:
        return _draw(split.train, count, rng)
    rows: list[Example] = []
    for label, share in enumerate(shares):
        labelled = [row for row in split.train if row.label == label]
        rows += _draw(labelled, math.ceil(count * share / sum(shares)), rng)
    return rows


def _joined(row: Example, others: list[Example], rng: random.Random) -> Example:
    """The row beside a post of another sentiment, which teaches the model to mind its target."""
    short = (o for o in rng.choices(others, k=20) if len(o.text) <= _LONGEST_JOINED)
    other = next((other for other in short if other.label != row.label), None)
    if other is None or len(row.text) > _LONGEST_JOINED or row.mention.whole_post:
        return row
    text, extra, (start, end) = row.mention.post.text, other.mention.post.text, row.mention.place
    link = rng.choice([". ", ", ", " but ", ", and "])
    if rng.random() < 0.5:
        return replace(row, text=text + link.removeprefix(".") + extra, target=(start, end))
    lead = extra.rstrip(".") + link
    return replace(row, text=lead + text, target=(len(lead) + start, len(lead) + end))


class Sampler:
    """`captions` holds the generated caption of each picture."""

    def __init__(
        self,
        context: TrainingContext,
        tokenizer: PostTokenizer,
        corpus: Corpus,
        captions: dict[ImageRef, str],
    ) -> None:
        self._context, self._tokenizer, self._corpus, self._captions = (
            context,
            tokenizer,
            corpus,
            captions,
        )
        self.donors = list(zip(corpus.pictured, self.queries(corpus.pictured), strict=True))

    def _caption(self, row: Example) -> str | None:
        return row.caption or (self._captions.get(row.photo) if row.photo else None)

    def queries(self, rows: list[Example]) -> list[Query]:
        """Rows as they are served, less the similarity that a row without pixels never uses."""
        pictured = [row for row in rows if row.photo]
        pictures = self._context.pictures([row.photo for row in pictured if row.photo])
        cases = [
            TargetInput(row.mention, picture, self._caption(row))
            for row, picture in zip(pictured, pictures, strict=True)
        ]
        made = iter(make_queries(self._tokenizer, cases, self._context.phrases))
        return [next(made) if row.photo else self._bare(row, row.caption) for row in rows]

    def _bare(self, row: Example, caption: str | None) -> Query:
        return Query(self._tokenizer.tokenize(row.mention, caption))

    def _mixed(self, row: Example, query: Query, rng: random.Random) -> Query:
        mixing, caption = self._context.recipe.mixing, self._caption(row)
        if row.photo and rng.random() < mixing.drop_picture:
            return self._bare(row, None)
        if not row.photo and self.donors and rng.random() < mixing.borrow_picture:
            # With the donor's own tweet the gate opens, as for a picture that matches well.
            donor, query = rng.choice(self.donors)
            if rng.random() < 0.5:
                stranger = rng.choice(self.donors)[1]
                query = replace(
                    query, tweet_phrase=stranger.tweet_phrase, target_phrase=stranger.target_phrase
                )
            if not caption or rng.random() < 0.5:
                caption = self._caption(donor)
        if rng.random() < mixing.drop_caption:
            caption = None
        return replace(query, tokens=self._bare(row, caption).tokens)

    def _sentiment(self, rng: random.Random) -> list[Item]:
        rows, r_drops = [], []
        for split in self._corpus.sentiment:
            for row in epoch_rows(split, rng):
                joins = not row.image and rng.random() < self._context.recipe.mixing.join_posts
                rows.append(_joined(row, split.train, rng) if joins else row)
                r_drops.append(split.source.r_drop)
        return [
            Item(self._mixed(row, query, rng), row.label, r_drop=r_drop)
            for row, query, r_drop in zip(rows, self.queries(rows), r_drops, strict=True)
        ]

    def _boxes(self, rng: random.Random) -> list[Item]:
        source, people = self._context.recipe.boxes, self._corpus.people
        rows = _draw(self._corpus.boxes, source.per_epoch if source else None, rng)
        for index, row in enumerate(rows):
            if people and is_one_person(row) and rng.random() < NAMED_SHARE:
                text, span = row.renamed(rng.choice(people))
                rows[index] = replace(row, text=text, target=span)
        pairs = zip(rows, self.box_queries(rows), strict=True)
        return [Item(query, heat=box_heat(row)) for row, query in pairs]

    def box_queries(self, rows: list[Example]) -> list[Query]:
        """A box row's text describes its picture, so the phrase's embedding serves the gate too."""
        pictures = self._context.pictures([row.photo for row in rows if row.photo])
        phrases: Sequence[Tensor | None] = [None] * len(rows)
        if self._tokenizer.config.matches_text:
            phrases = embed(self._context, [phrase_text(row) for row in rows])
        return [
            replace(
                self._bare(row, None), picture=picture, tweet_phrase=phrase, target_phrase=phrase
            )
            for row, picture, phrase in zip(rows, pictures, phrases, strict=True)
        ]

    def epoch(self, rng: random.Random) -> list[list[Item]]:
        """Batches that each hold one kind of row."""
        size = self._context.recipe.joint.batch_size
        batches = [
            batch
            for items in (self._sentiment(rng), self._boxes(rng))
            for batch in length_batches(items, lambda i: len(i.query.tokens.context.ids), size, rng)
        ]
        rng.shuffle(batches)
        return batches
