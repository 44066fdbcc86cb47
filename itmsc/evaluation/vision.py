"""Measures of heatmaps and captions."""

import random
from dataclasses import replace
from statistics import mean

from itmsc.config import CELLS, GRID
from itmsc.data.examples import Example
from itmsc.data.phrases import head_noun, is_one_person, picture_words
from itmsc.evaluation.metrics import auroc, cider_d
from itmsc.evaluation.sentiment import Figures
from itmsc.evaluation.sets import Sets, pixels, progress
from itmsc.inference.analyzer import PostAnalyzer
from itmsc.inference.effects import HOTTEST_CELLS
from itmsc.inputs.boxes import hits
from itmsc.results import Cell, TargetResult

_SAMPLE = 1000  # rows for the measures that need no more


def _target(analyzer: PostAnalyzer, row: Example, hide: list[Cell] | None = None) -> TargetResult:
    return analyzer.analyze(row.text, pixels(row.photo), [row.target], hide=hide or ()).targets[0]


def _look(analyzer: PostAnalyzer, rows: list[Example], what: str) -> list[TargetResult]:
    return [_target(analyzer, row) for row in progress(rows, what)]


def _spaced(rows: list[Example], count: int = _SAMPLE) -> list[Example]:
    return rows[:: max(1, round(len(rows) / count))]


def _located(rows: list[Example], targets: list[TargetResult], what: str) -> Figures:
    if targets[0].attention is None:
        return
    hottest = (target.hottest_cells(1)[0] for target in targets)
    found = (hits(r * GRID + c, row.boxes or []) for (r, c), row in zip(hottest, rows, strict=True))
    yield f"{what}: heatmap hit rate", 100 * mean(found)
    if targets[0].in_picture is not None:
        yield f"{what}: said to be in the picture", 100 * mean(not t.absent for t in targets)


def heatmaps(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    rows = sets.phrases(name)
    yield from _located(rows, _look(analyzer, rows, name), name)


def named_people(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    names, rng, rows = sets.unseen_names(), random.Random(0), []
    for row in _spaced([row for row in sets.phrases(name) if is_one_person(row)], 500):
        text, span = row.renamed(rng.choice(names))
        rows.append(replace(row, text=text, target=span))
    yield from _located(rows, _look(analyzer, rows, "names"), f"{name}, people by an unseen name")


def presence(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """A phrase with its own picture, against a picture whose captions lack its noun."""
    if not analyzer.config.locator:
        return
    everything, rng = sets.phrases(name), random.Random(0)
    words, rows, moved = picture_words(everything), _spaced(everything), []
    photos = list(dict.fromkeys(row.photo for row in everything if row.photo))
    for row in rows:
        if lacking := [photo for photo in photos if head_noun(row) not in words[photo.name]]:
            moved.append(replace(row, photo=rng.choice(lacking)))
    if not moved:
        return
    own, other = _look(analyzer, rows, "present"), _look(analyzer, moved, "absent")
    chances = ([target.in_picture or 0 for target in targets] for targets in (own, other))
    yield f"{name} in_picture: AUROC", auroc(*chances)
    yield f"{name}, absent phrases: said to be absent", 100 * mean(t.absent for t in other)


def faithfulness(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """How far the predicted label's probability moves when cells are hidden, in points."""
    rows, rng = sets.mvsa() if name == "mvsa" else sets.phrases(name), random.Random(0)
    moves: dict[str, list[float]] = {"hottest": [], "random": []}
    for row in progress(_spaced(rows, 330), "faithfulness"):
        seen = _target(analyzer, row)
        drawn = [divmod(cell, GRID) for cell in rng.sample(range(CELLS), HOTTEST_CELLS)]
        for kind, cells in (("hottest", seen.hottest_cells(HOTTEST_CELLS)), ("random", drawn)):
            after = _target(analyzer, row, cells).probabilities[seen.label]
            moves[kind].append(100 * abs(after - seen.probabilities[seen.label]))
    for kind, values in moves.items():
        yield f"{name}, {HOTTEST_CELLS} {kind} cells hidden: points moved", mean(values)


def captions(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    if not analyzer.config.captioner:
        return
    groups = sets.captioned(name)
    generated = [
        analyzer.analyze("A photo", pixels(group.photo), ["photo"]).caption or ""
        for group in progress(groups, "captions")
    ]
    yield f"{name} captions: CIDEr-D", cider_d(generated, [group.captions for group in groups])
