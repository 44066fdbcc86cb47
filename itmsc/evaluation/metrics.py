"""Scores for labels, heatmaps and captions. Percentages run from 0 to 100."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from itmsc.config import CELLS, GRID, LABELS

Box = Sequence[float]  # x0, y0, x1, y1 as fractions of the picture
Grams = Counter[tuple[str, ...]]


def confusion(truth: Sequence[int | None], guesses: ArrayLike) -> NDArray[np.int64]:
    """Counts, as [true label, predicted label]."""
    counts = np.zeros((len(LABELS), len(LABELS)), np.int64)
    np.add.at(counts, (np.asarray(truth), np.asarray(guesses)), 1)
    return counts


def class_scores(counts: NDArray[np.int64]) -> dict[str, NDArray[np.float64]]:
    right, true, guessed = 100 * counts.diagonal(), counts.sum(1), counts.sum(0)
    totals = {"precision": guessed, "recall": true, "f1": (true + guessed) / 2}
    return {name: right / np.maximum(total, 0.5) for name, total in totals.items()}


def label_scores(truth: Sequence[int | None], probabilities: ArrayLike) -> dict[str, float]:
    """Accuracy, macro-F1, and expected calibration error over ten bins of equal width."""
    probabilities = np.asarray(probabilities)
    guesses, confidence = probabilities.argmax(1), probabilities.max(1)
    right = guesses == np.asarray(truth)
    counts = confusion(truth, guesses)
    used = (counts + counts.T).any(0)
    gaps = np.bincount((confidence * 10).astype(int).clip(max=9), weights=confidence - right)
    return {
        "accuracy": 100 * float(right.mean()),
        "macro_f1": float(class_scores(counts)["f1"][used].mean()),
        "calibration_error": float(np.abs(gaps).sum() / len(right)),
    }


def auroc(positives: Sequence[float], negatives: Sequence[float]) -> float:
    """The chance that a positive scores above a negative, a tie counting half."""
    ranked = np.sort(negatives)
    below = np.searchsorted(ranked, positives, "left") + np.searchsorted(ranked, positives, "right")
    return float(below.mean() / 2 / len(ranked))


def hits(cell: int, boxes: Sequence[Box]) -> bool:
    """Whether a cell's centre lies in any of the boxes."""
    y, x = ((index + 0.5) / GRID for index in divmod(cell, GRID))
    return any(x0 <= x <= x1 and y0 <= y <= y1 for x0, y0, x1, y1 in boxes)


def coverage(boxes: Sequence[Box]) -> NDArray[np.float32]:
    """(49,): the largest share of each cell that any one box covers."""
    corners = np.asarray(boxes, dtype=np.float32)[:, :, None] * GRID - np.arange(GRID)
    x0, y0, x1, y1 = corners.clip(0, 1).transpose(1, 0, 2)
    return ((y1 - y0)[:, :, None] * (x1 - x0)[:, None]).max(0).reshape(CELLS).astype(np.float32)


def _grams(caption: str) -> list[Grams]:
    words = re.findall(r"'s\b|\w+(?:-\w+)*", caption.lower())
    return [Counter(zip(*(words[i:] for i in range(n)), strict=False)) for n in (1, 2, 3, 4)]


class Cider:
    """CIDEr-D (Vedantam et al. 2015) times 100, with frequencies from the given references."""

    def __init__(self, references: Sequence[Sequence[str]]) -> None:
        self._pictures = len(references)
        self._pictures_with = Counter(
            gram
            for group in references
            for gram in {gram for text in group for grams in _grams(text) for gram in grams}
        )

    def _weigh(self, caption: str) -> tuple[list[dict[tuple[str, ...], float]], int]:
        """A TF-IDF vector for each n-gram size, and the caption's length."""
        sizes = _grams(caption)
        vectors = [
            {
                g: n * math.log(self._pictures / (self._pictures_with[g] or 1))
                for g, n in grams.items()
            }
            for grams in sizes
        ]
        return vectors, sizes[0].total()

    def scores(self, captions: Sequence[str], references: Sequence[str]) -> list[float]:
        """Each caption against the references of one picture."""
        weighed, scores = [self._weigh(reference) for reference in references], []
        for vectors, length in map(self._weigh, captions):
            total = 0.0
            for others, other_length in weighed:
                penalty = math.exp(-((length - other_length) ** 2) / 72)
                for a, b in zip(vectors, others, strict=True):
                    shared = sum(min(a[gram], b[gram]) * b[gram] for gram in a.keys() & b.keys())
                    norms = math.hypot(*a.values()) * math.hypot(*b.values())
                    total += penalty * shared / (norms or 1)
            scores.append(1000 * total / 4 / len(weighed))
        return scores


def cider_d(captions: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    cider = Cider(references)
    pairs = zip(captions, references, strict=True)
    return float(np.mean([cider.scores([caption], group) for caption, group in pairs]))
