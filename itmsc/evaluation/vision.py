"""Measures of heatmaps and captions, and of real tweets' targets in their own pictures."""

import random
from collections.abc import Sequence
from dataclasses import replace
from statistics import mean

import numpy as np

from itmsc.config import CELLS, GRID
from itmsc.data.examples import Example
from itmsc.data.phrases import head_noun, is_one_person, picture_words
from itmsc.evaluation.analysis import analyze_posts, analyze_rows, analyze_targets, by_label, moved
from itmsc.evaluation.intervals import Figures, percentage
from itmsc.evaluation.metrics import auroc, cider_d
from itmsc.evaluation.sentiment import correct, label_figures
from itmsc.evaluation.sets import Sets, pixels, post_keys, sample_posts, spaced
from itmsc.inference.analyzer import PostAnalyzer
from itmsc.inference.effects import HOTTEST_CELLS
from itmsc.inference.posts import Post
from itmsc.inputs.boxes import Box, hits, is_small
from itmsc.results import TargetResult

_PHRASES, _PICTURES = 1000, 150  # the sample of a set of boxed phrases
_NAMED_ROWS, _ABSENT_ROWS, _HIDDEN_ROWS = 250, 400, 100


def hit(target: TargetResult, boxes: Sequence[Box] | None) -> bool:
    """Whether the centre of the hottest cell lies in one of the boxes."""
    return any(hits(row * GRID + column, boxes or []) for row, column in target.hottest_cells(1))


def _phrases(sets: Sets, name: str) -> list[Example]:
    """The same sample for every measure, so that they share its results."""
    return sample_posts(sets.phrases(name), _PHRASES, _PICTURES)


def _located(analyzer: PostAnalyzer, rows: list[Example], what: str) -> Figures:
    targets, pictures = analyze_targets(analyzer, rows, what), [row.image for row in rows]
    if not targets or targets[0].attention is None:
        return
    found = [hit(target, row.boxes) for target, row in zip(targets, rows, strict=True)]
    yield f"{what}: heatmap hit rate", percentage(found, pictures)
    if targets[0].in_picture is not None:
        present = [not target.absent for target in targets]
        yield f"{what}: said to be in the picture", percentage(present, pictures)


def heatmaps(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    rows = _phrases(sets, name)
    yield from _located(analyzer, rows, name)
    central = [hits(CELLS // 2, row.boxes or []) for row in rows]
    yield f"{name}: hit rate of the centre cell", percentage(central, [row.image for row in rows])


def named_people(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    names, rng, rows = sets.unseen_names(), random.Random(0), []
    for row in spaced([row for row in _phrases(sets, name) if is_one_person(row)], _NAMED_ROWS):
        text, span = row.renamed(rng.choice(names))
        rows.append(replace(row, text=text, target=span))
    yield from _located(analyzer, rows, f"{name}, people by an unseen name")


def presence(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """A phrase with its own picture, against a picture whose captions lack its noun."""
    if not analyzer.config.locator:
        return
    rows, rng, misplaced = _phrases(sets, name), random.Random(0), []
    words = picture_words(replace(sets, limit=None).phrases(name))
    photos = list(dict.fromkeys(row.photo for row in rows if row.photo))
    for row in spaced(rows, _ABSENT_ROWS):
        if lacking := [photo for photo in photos if head_noun(row) not in words[photo.name]]:
            misplaced.append(replace(row, photo=rng.choice(lacking)))
    if not misplaced:
        return
    own, other = (analyze_targets(analyzer, given, "presence") for given in (rows, misplaced))
    chances = ([target.in_picture or 0 for target in targets] for targets in (own, other))
    yield f"{name} in_picture: AUROC", auroc(*chances)
    yield f"{name}, absent phrases: said to be absent", percentage([t.absent for t in other])


def faithfulness(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """How far the predicted label's probability moves when cells are hidden, in points."""
    if name == "mvsa":
        rows = [row for post in sets.labelled_posts() for row in post.targets]
    else:
        rows = _phrases(sets, name)
    rows, rng = sample_posts(rows, _HIDDEN_ROWS), random.Random(0)
    seen = analyze_targets(analyzer, rows, "faithfulness")
    if seen[0].attention is None:
        return
    hidden = {
        "hottest": [target.hottest_cells(HOTTEST_CELLS) for target in seen],
        "random": [
            [divmod(n, GRID) for n in rng.sample(range(CELLS), HOTTEST_CELLS)] for _ in seen
        ],
    }
    for kind, cells in hidden.items():
        posts = [
            Post(row.text, pixels(row.photo), [row.target], hide=hide)
            for row, hide in zip(rows, cells, strict=True)
        ]
        after = [result.targets[0] for result in analyze_posts(analyzer, posts, "faithfulness")]
        points = mean(map(moved, seen, after))
        yield f"{name}, {HOTTEST_CELLS} {kind} cells hidden: points moved", points


def captions(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    if not analyzer.config.captioner:
        return
    groups = sets.captioned(name)
    # A caption does not depend on the writing, so none is read.
    posts = (Post("A photo", pixels(g.photo), ["photo"], picture_text="") for g in groups)
    made = [r.caption or "" for r in analyze_posts(analyzer, posts, "captions", len(groups))]
    yield f"{name} captions: CIDEr-D", cider_d(made, [group.captions for group in groups])


def _found_in_tweets(rows: list[Example], targets: list[TargetResult], name: str) -> Figures:
    pairs = list(zip(rows, targets, strict=True))
    small = [(row, t) for row, t in pairs if row.boxes and is_small(row.boxes)]
    if small and targets[0].attention is not None:
        what, posts = f"{name} small targets", post_keys([row for row, _ in small])
        right = np.array([hit(target, row.boxes) for row, target in small])
        yield f"{what}: heatmap hit rate", percentage(right, posts)
        if targets[0].in_picture is not None:
            there = [not target.absent for _, target in small]
            yield f"{what}: hit and said to be in the picture", percentage(right & there, posts)
        central = [hits(CELLS // 2, row.boxes or []) for row, _ in small]
        yield f"{what}: hit rate of the centre cell", percentage(central, posts)
    shown = [t.in_picture for row, t in pairs if row.boxes and t.in_picture is not None]
    unseen = [t.in_picture for row, t in pairs if not row.boxes and t.in_picture is not None]
    if shown and unseen:
        yield f"{name} in_picture: AUROC", auroc(shown, unseen)


def tweet_targets(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """Labels, heatmaps and captions, from one pass with the pictures and one without."""
    posts, what = sets.labelled_posts(), f"{name} targets"
    rows = [row for post in posts for row in post.targets]
    results = analyze_rows(analyzer, rows, what)
    targets = [result.targets[0] for result in results]
    yield from label_figures(rows, by_label(targets), what)

    right = np.argmax(by_label(targets), 1) == [row.label for row in rows]
    blind = correct(analyzer, [replace(row, photo=None) for row in rows], what)
    yield f"{what}, without the picture: accuracy", percentage(blind, post_keys(rows))
    yield f"{what}: points gained from the picture", percentage(right - blind, post_keys(rows))
    yield from _found_in_tweets(rows, targets, name)

    if analyzer.config.captioner:
        made = {row.image: result.caption or "" for row, result in zip(rows, results, strict=True)}
        generated = [made[post.post.image] for post in posts]
        yield f"{name} captions: CIDEr-D", cider_d(generated, [[post.caption] for post in posts])
