"""Measures of labels, similarity and suggested targets."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import torch
from torch.nn.functional import normalize

from itmsc.config import LABELS
from itmsc.data.examples import Example
from itmsc.data.images import ImageRef
from itmsc.evaluation.metrics import auroc, label_scores
from itmsc.evaluation.sets import Sets, pixels, progress
from itmsc.inference.analyzer import PostAnalyzer
from itmsc.inputs.cleaning import matching_phrase
from itmsc.inputs.pictures import model_pixels
from itmsc.results import Span

Figures = Iterator[tuple[str, float]]


def probabilities(analyzer: PostAnalyzer, rows: list[Example], what: str) -> list[list[float]]:
    results = (
        analyzer.analyze(row.text, pixels(row.photo), [row.target], row.caption)
        for row in progress(rows, what)
    )
    return [[result.targets[0].probabilities[label] for label in LABELS] for result in results]


def labelled(analyzer: PostAnalyzer, rows: list[Example], what: str, *wanted: str) -> Figures:
    scores = label_scores([row.label for row in rows], probabilities(analyzer, rows, what))
    for name in wanted or scores:
        yield f"{what}: {name.replace('macro_f1', 'macro-F1').replace('_', ' ')}", scores[name]


def benchmarks(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    yield from labelled(analyzer, sets.benchmark(name), f"{name}, BLIP-2 captions")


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


def attached_pictures(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """The benchmarks with a stranger's picture, and its generated caption, on every row."""
    photos = [row.photo for row in sets.mvsa() if row.photo]
    rows = sets.benchmark(name)
    choices = {"unrelated": random.Random(0).choices(photos, k=len(rows))}
    if analyzer.config.matches_text:
        choices["best-matching"] = _best_matching(analyzer, rows, photos)
    for kind, chosen in choices.items():
        pairs = zip(rows, chosen, strict=True)
        attached = [replace(row, photo=photo, caption=None) for row, photo in pairs]
        yield from labelled(analyzer, attached, f"{name}, {kind} picture", "accuracy")


def typed_text(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    yield from labelled(analyzer, sets.rows(f"targeted-text/{name}.jsonl"), name, "accuracy")


def whole_posts(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    splits = dict.fromkeys([sets.split, "dev"])
    rows, both = [row for split in splits for row in sets.mvsa(split)], " + ".join(splits)
    bare = [replace(row, photo=None) for row in rows]
    yield from labelled(analyzer, bare, f"{name} {both}, without the picture", "accuracy")
    yield from labelled(analyzer, rows, f"{name} {both}, with the picture", "accuracy")


def similarity(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    """Each tweet with its own picture, against the same tweet with three other posts' pictures."""
    rows = sets.mvsa()

    def scores(shift: int) -> list[float]:
        pairs = progress(list(zip(rows, rows[shift:] + rows[:shift], strict=True)), "similarity")
        results = (analyzer.analyze(a.text, pixels(b.photo), [a.target]) for a, b in pairs)
        return [result.similarity for result in results if result.similarity is not None]

    if own := scores(0):
        yield f"{name} similarity: AUROC", auroc(own, scores(1) + scores(2) + scores(3))


def _without_sign(text: str, span: Span) -> Span:
    start, end = span
    return end - len(text[start:end].lstrip("#@ ")), end


def suggestions(analyzer: PostAnalyzer, sets: Sets, name: str) -> Figures:
    targets = defaultdict(list)
    for row in sets.benchmark(name):
        text, span = row.renamed(row.mention.text)
        targets[text].append(_without_sign(text, span))
    found = offered = 0
    for text in progress(list(targets), "suggestions"):
        spans = {_without_sign(text, span) for span in analyzer.suggest(text)}
        found += sum(span in spans for span in targets[text])
        offered += len(spans)
    yield f"{name} targets among the suggestions", 100 * found / sum(map(len, targets.values()))
    yield f"{name} suggestions a tweet", offered / len(targets)
