"""Train the locator on phrase boxes, on names, and on SigLIP's own matches in tweet pictures."""

import random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from itmsc.config import CELLS, GRID
from itmsc.data.examples import Example
from itmsc.data.phrases import head_noun, is_one_person, phrase_text, picture_words
from itmsc.evaluation.metrics import auroc
from itmsc.inference.candidates import by_spelling
from itmsc.inputs.boxes import coverage, hits, is_small
from itmsc.inputs.cleaning import clean_caption, matching_phrase
from itmsc.model.locator import Locator, standardise
from itmsc.runtime.devices import stacked
from itmsc.training.context import TrainingContext
from itmsc.training.corpus import Corpus
from itmsc.training.loop import Scores, fit

NAMED_SHARE = 0.3  # of single people, called by a name in place of their phrase
_PAIR_POSTS = 1500
_STANDS_OUT = 3.0  # deviations above a phrase's usual cosine at which it counts as pictured
_PERSON = "<people>"
_MIRRORED = torch.arange(CELLS).view(GRID, GRID).flip(1).flatten().tolist()


class GroundedPhrase(NamedTuple):
    """A phrase with its picture."""

    picture: Tensor
    phrase: Tensor
    heat: Tensor  # (49,): sums to 1, or is all 0 if the place is unknown
    noun: str  # what another picture's words must lack for the phrase to be absent from it
    words: set[str]  # this picture's words; empty if unknown
    example: Example | None = None
    shown: float = 1  # 0 for a tweet's target that its picture lacks


def _about_people(row: GroundedPhrase) -> bool:
    return bool(row.example and row.example.kind in ("people", "clothing", "bodyparts"))


def _small_boxes(row: GroundedPhrase) -> list[list[float]]:
    """The row's boxes if its target is a small one, and otherwise none."""
    boxes = row.example.boxes if row.example else None
    return boxes if boxes and is_small(boxes) else []


def box_heat(example: Example) -> Tensor:
    """Squared coverage, so that cells wholly inside the box count most."""
    heat = torch.from_numpy(coverage(example.boxes or [])) ** 2 + 1e-12
    return heat / heat.sum()


def heat_loss(shown: Tensor, heat: Tensor) -> Tensor:
    """For heatmaps (B, 49): cover the whole box, and above all put no weight outside it."""
    inside = (shown * heat / heat.amax(1, keepdim=True).clamp(min=1e-9)).sum(1)
    return -(heat * shown.clamp(min=1e-9).log()).sum(1) - heat.sum(1) * inside.clamp(min=1e-9).log()


def embed(context: TrainingContext, texts: list[str]) -> list[Tensor]:
    phrases = {text: matching_phrase(clean_caption(text)) for text in set(texts)}
    return context.phrases([phrases[text] for text in texts])


def _boxed(context: TrainingContext, examples: list[Example]) -> list[GroundedPhrase]:
    words = picture_words(examples)
    pictures = context.pictures([example.photo for example in examples if example.photo])
    phrases = embed(context, [phrase_text(example) for example in examples])
    return [
        GroundedPhrase(picture, phrase, box_heat(row), head_noun(row), words[row.image], row)
        for row, picture, phrase in zip(examples, pictures, phrases, strict=True)
    ]


def _from_tweets(context: TrainingContext, rows: list[Example]) -> list[GroundedPhrase]:
    """Sentiment rows that say where their target is, or that it is not shown."""
    rows = [row for row in rows if row.photo and row.boxes is not None]
    pictures = context.pictures([row.photo for row in rows if row.photo])
    phrases = context.phrases([matching_phrase(row.mention.cleaned) for row in rows])
    heats = (box_heat(row) if row.boxes else torch.zeros(CELLS) for row in rows)
    return [
        GroundedPhrase(picture, phrase, heat, "", set(), row, float(bool(row.boxes)))
        for row, picture, phrase, heat in zip(rows, pictures, phrases, heats, strict=True)
    ]


def _distilled(
    context: TrainingContext, posts: list[Example], boxed: list[GroundedPhrase]
) -> list[GroundedPhrase]:
    """Logos, writing and objects in tweet pictures, wherever SigLIP's match stands out.

    They teach presence only. SigLIP's best cell is often blank background, where it keeps a summary
    of the whole picture.
    """
    if len(posts) < 50:  # too few to know a phrase's usual cosine
        return []
    pictures = context.pictures([post.photo for post in posts if post.photo])
    wholes = normalize(torch.stack([picture[0] for picture in pictures]).float(), dim=-1)
    keywords = [
        (index, post.text[slice(*found.span)])
        for index, post in enumerate(posts)
        for found in by_spelling(post.mention.post, names=True)
        if post.text[found.span[0]] != "@"
    ]
    pairs = list(
        zip([i for i, _ in keywords], embed(context, [k for _, k in keywords]), strict=True)
    )
    things = {id(row.phrase): row for row in boxed if row.example and row.example.kind != "scene"}
    known = torch.stack([row.phrase for row in things.values()])
    best = (wholes @ known.float().T).topk(min(2, len(known))).indices
    pairs += [(index, known[choice]) for index, row in enumerate(best) for choice in row]

    grounded = []
    for index, phrase in pairs:
        if standardise(wholes @ phrase.float())[index] > _STANDS_OUT:
            grounded.append(GroundedPhrase(pictures[index], phrase, torch.zeros(CELLS), "", set()))
    return grounded


def train_locator(
    context: TrainingContext, locator: Locator, corpus: Corpus, origin: str | None
) -> list[Scores]:
    """`origin` identifies the checkpoint that the locator comes from, if any."""
    schedule = context.recipe.locator
    locator.set_dropout(context.recipe.locator_dropout)
    boxed, dev = _boxed(context, corpus.boxes), _boxed(context, corpus.boxes_dev)
    tweets = _from_tweets(context, [row for split in corpus.sentiment for row in split.train])
    tweets_dev = _from_tweets(context, [row for split in corpus.sentiment for row in split.dev])
    tweets = tweets or _distilled(context, corpus.pictured, boxed)
    again = context.recipe.locator_small_targets * [row for row in tweets if _small_boxes(row)]
    made: list[GroundedPhrase] = []
    if corpus.picture_rows:
        made = _from_tweets(context, corpus.picture_rows.pairs(_PAIR_POSTS, random.Random(0)))
    names, places = embed(context, corpus.people), embed(context, corpus.places)
    people = {id(row) for row in boxed + dev if row.example and is_one_person(row.example)}

    def named(row: GroundedPhrase, rng: random.Random) -> GroundedPhrase:
        return row._replace(phrase=rng.choice(names), noun=_PERSON)

    def with_absent(
        rows: list[GroundedPhrase], rng: random.Random
    ) -> list[tuple[GroundedPhrase, Tensor]]:
        """Each row with a phrase that its picture lacks."""

        pool = [row for row in rows if row.words] or rows

        def absent(row: GroundedPhrase) -> Tensor:
            if places and rng.random() < 0.1:
                return rng.choice(places)
            for other in (rng.choice(pool) for _ in range(20)):
                # Only a picture with known words can be known to show nobody.
                if other.noun not in row.words and (row.words or not _about_people(other)):
                    break
            return other.phrase

        return [(row, absent(row)) for row in rows]

    def batches(rng: random.Random, _: int) -> list[list[tuple[GroundedPhrase, Tensor]]]:
        rows = [
            named(row, rng) if names and id(row) in people and rng.random() < NAMED_SHARE else row
            for row in rng.sample(
                boxed, min(len(boxed), context.recipe.locator_phrases or len(boxed))
            )
        ]
        pairs = with_absent(rows + 2 * tweets + again + made, rng)
        rng.shuffle(pairs)
        size = schedule.batch_size
        return [pairs[start : start + size] for start in range(0, len(pairs), size)]

    def run(
        pairs: list[tuple[GroundedPhrase, Tensor]], mirror: bool = False
    ) -> tuple[Tensor, Tensor]:
        pictures = stacked([row.picture for row, _ in pairs], context.device)
        phrases = stacked([p for row, other in pairs for p in (row.phrase, other)], context.device)
        pictures = pictures[:, [0, *(1 + cell for cell in _MIRRORED)]] if mirror else pictures
        return locator(pictures, phrases.unflatten(0, (-1, 2)))

    def loss(pairs: list[tuple[GroundedPhrase, Tensor]]) -> Tensor:
        mirror = bool(torch.rand(()) < 0.5)
        logits, seen = run(pairs, mirror)
        heat = torch.stack([row.heat for row, _ in pairs]).to(context.device)
        heat = heat[:, _MIRRORED] if mirror else heat
        truth = seen.new_tensor([[row.shown, 0] for row, _ in pairs])
        presence = binary_cross_entropy_with_logits(seen, truth, reduction="none").mean(1)
        return heat_loss(logits.softmax(1), heat) + presence

    def judge(rows: list[GroundedPhrase]) -> tuple[float, float]:
        pairs = with_absent(rows, random.Random(0))
        runs = [run(pairs[start : start + 256]) for start in range(0, len(pairs), 256)]
        logits, seen = (torch.cat(part) for part in zip(*runs, strict=True))
        hottest = zip(logits.argmax(1).tolist(), rows, strict=True)
        found = sum(hits(cell, row.example.boxes or []) for cell, row in hottest if row.example)
        return 100 * found / len(rows), auroc(*seen.T.tolist())

    def score() -> Scores:
        if not dev:
            return {"score": 0}
        hit_rate, presence = judge(dev)
        scores = {"score": hit_rate + 50 * presence, "hit_rate": hit_rate, "presence": presence}
        rng = random.Random(0)
        if by_name := [named(row, rng) for row in dev if names and id(row) in people]:
            scores["hit_rate_by_name"] = judge(by_name)[0]
        if {row.shown for row in tweets_dev} == {0, 1}:
            logits, seen = run([(row, row.phrase) for row in tweets_dev])
            # A few small targets give a noisy hit rate, so the map's share in their boxes is used.
            shares = [
                sum(weight for cell, weight in enumerate(heat) if hits(cell, boxes))
                for heat, row in zip(logits.softmax(1).tolist(), tweets_dev, strict=True)
                if (boxes := _small_boxes(row))
            ]
            scores["tweets_in_box"] = 100 * sum(shares) / max(1, len(shares))
            shown = torch.tensor([bool(row.shown) for row in tweets_dev], device=seen.device)
            scores["tweets_presence"] = auroc(seen[shown, 0].tolist(), seen[~shown, 0].tolist())
            scores["score"] += scores["tweets_in_box"] + 50 * scores["tweets_presence"]
        return scores

    inputs = (
        context.recipe.model.picture,
        (schedule, context.recipe.locator_dropout),
        corpus.boxes_digest,
        (len(tweets), len(again), len(made), context.recipe.locator_phrases, origin),
        corpus.people,
    )
    return fit(context.stage("locator", *inputs), locator, schedule, batches, loss, score)
