"""Measures of labels, similarity and suggested targets."""

import random
from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import normalize
from tqdm import tqdm

from itmsc.config import LABELS
from itmsc.data.examples import Example
from itmsc.data.images import ImageRef
from itmsc.evaluation.analysis import analyze_rows, analyze_targets, by_label
from itmsc.evaluation.intervals import SCORES, Figures, bootstrap, confusion_counts, percentage
from itmsc.evaluation.metrics import auroc, label_scores
from itmsc.evaluation.sets import Sets, post_keys, spaced
from itmsc.inference.analyzer import PostAnalyzer
from itmsc.inputs.cleaning import matching_phrase
from itmsc.inputs.pictures import model_pixels
from itmsc.results import Span

_BEST_MATCHED_ROWS = 300


def probabilities(analyzer: PostAnalyzer, rows: list[Example], what: str) -> list[list[float]]:
    return by_label(analyze_targets(analyzer, rows, what))


def correct(analyzer: PostAnalyzer, rows: list[Example], what: str) -> NDArray[np.int64]:
    """1 for each row that gets its label, else 0."""
    guesses = np.argmax(probabilities(analyzer, rows, what), 1)
    return (guesses == [row.label for row in rows]).astype(np.int64)


def label_figures(rows: list[Example], chances: list[list[float]], what: str) -> Figures:
    truth = [row.label for row in rows]
    counts = confusion_counts(np.array(truth), np.argmax(chances, 1), post_keys(rows))
    for name, statistic in SCORES.items():
        yield f"{what}: {name}", bootstrap(counts, statistic)
    yield f"{what}: calibration error", label_scores(truth, chances)["calibration_error"]


def benchmarks(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    rows = sets.benchmark(name)
    yield from label_figures(rows, probabilities(analyzer, rows, name), f"{name}, BLIP-2 captions")


def _best_matching(
    analyzer: PostAnalyzer, rows: list[Example], photos: list[ImageRef]
) -> list[ImageRef]:
    assert analyzer.perception.features
    pictures = analyzer.perception.features.pictures(
        [model_pixels(photo.read()) for photo in photos]
    )
    wholes = normalize(torch.stack([picture[0] for picture in pictures]).float(), dim=-1)
    tweets = analyzer.perception.features.phrases(
        [matching_phrase(row.mention.post.text) for row in rows]
    )
    return [photos[best] for best in (torch.stack(tweets).float() @ wholes.T).argmax(1)]


def _attached(
    analyzer: PostAnalyzer, rows: list[Example], photos: list[ImageRef], what: str
) -> Figures:
    """Each row with a stranger's picture, against the same row with its own given caption."""
    pairs = zip(rows, photos, strict=True)
    attached = [replace(row, photo=photo, caption=None) for row, photo in pairs]
    before, after = correct(analyzer, rows, what), correct(analyzer, attached, what)
    yield f"{what}: accuracy", percentage(after, post_keys(rows))
    yield f"{what}: points lost", percentage(before - after, post_keys(rows))


def _strangers_pictures(sets: Sets) -> list[ImageRef]:
    return [row.photo for row in sets.mvsa() if row.photo]


def attached_pictures(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    rows = sets.benchmark(name)
    photos = random.Random(0).choices(_strangers_pictures(sets), k=len(rows))
    yield from _attached(analyzer, rows, photos, f"{name}, unrelated picture")


def matching_pictures(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    if analyzer.config.matches_text:
        rows = spaced(sets.benchmark(name), _BEST_MATCHED_ROWS)
        photos = _best_matching(analyzer, rows, _strangers_pictures(sets))
        yield from _attached(analyzer, rows, photos, f"{name}, best-matching picture")


def typed_text(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    rows = sets.typed_text(name)
    yield f"{name}: accuracy", percentage(correct(analyzer, rows, name), post_keys(rows))


def modern_posts(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    rows = sets.typed_text(name)
    right, posts = correct(analyzer, rows, name), post_keys(rows)
    parts = {
        "accuracy": [True] * len(rows),
        "negative rows found": [row.label == LABELS.index("negative") for row in rows],
        "accuracy on sarcasm": [row.kind == "sarcasm" for row in rows],
    }
    for part, chosen in parts.items():
        if any(chosen):
            yield f"{name}: {part}", percentage(right[chosen], list(compress(posts, chosen)))


def whole_posts(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    rows = sets.mvsa()
    for how, given in (("without", [replace(row, photo=None) for row in rows]), ("with", rows)):
        what = f"{name} whole posts, {how} the picture"
        yield f"{what}: accuracy", percentage(correct(analyzer, given, what))


def similarity(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """Each tweet with its own picture, against the same tweet with the next post's picture."""
    rows = sets.mvsa()
    swapped = [replace(a, photo=b.photo) for a, b in zip(rows, rows[1:] + rows[:1], strict=True)]

    def scores(given: list[Example]) -> list[float]:
        results = analyze_rows(analyzer, given, "similarity")
        return [result.similarity for result in results if result.similarity is not None]

    if own := scores(rows):
        yield f"{name} similarity: AUROC", auroc(own, scores(swapped))


def _without_sign(text: str, span: Span) -> Span:
    start, end = span
    return end - len(text[start:end].lstrip("#@ ")), end


def suggestions(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    targets = defaultdict(list)
    for row in sets.benchmark(name):
        text, span = row.renamed(row.mention.text)
        targets[text].append(_without_sign(text, span))
    found = offered = 0
    for text in tqdm(targets, desc="suggestions", leave=False, disable=None):
        spans = {_without_sign(text, span) for span in analyzer.suggest(text)}
        found += sum(span in spans for span in targets[text])
        offered += len(spans)
    yield f"{name} targets among the suggestions", 100 * found / sum(map(len, targets.values()))
    yield f"{name} suggestions a tweet", offered / len(targets)
