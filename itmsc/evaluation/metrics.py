"""Scores for labels and captions. Percentages run from 0 to 100."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import metrics

from itmsc.config import LABELS

Grams = Counter[tuple[str, ...]]


def confusion(truth: Sequence[int | None], guesses: ArrayLike) -> NDArray[np.int64]:
    """Counts, as [true label, predicted label]."""
    return metrics.confusion_matrix(truth, guesses, labels=range(len(LABELS)))


def class_scores(truth: Sequence[int | None], guesses: ArrayLike) -> dict[str, NDArray[np.float64]]:
    """Each label's precision, recall and F1."""
    *scores, _ = metrics.precision_recall_fscore_support(
        truth, guesses, labels=range(len(LABELS)), zero_division=0
    )
    return {n: 100 * each for n, each in zip(("precision", "recall", "f1"), scores, strict=True)}


def label_scores(truth: Sequence[int | None], probabilities: ArrayLike) -> dict[str, float]:
    """Accuracy, macro-F1, and expected calibration error over ten bins of equal width."""
    probabilities = np.asarray(probabilities)
    guesses, confidence = probabilities.argmax(1), probabilities.max(1)
    right = guesses == np.asarray(truth)
    gaps = np.bincount((confidence * 10).astype(int).clip(max=9), weights=confidence - right)
    return {
        "accuracy": 100 * float(right.mean()),
        "macro_f1": 100 * float(metrics.f1_score(truth, guesses, average="macro", zero_division=0)),
        "calibration_error": float(np.abs(gaps).sum() / len(right)),
    }


def auroc(positives: Sequence[float], negatives: Sequence[float]) -> float:
    """The chance that a positive scores above a negative, a tie counting half."""
    truth = [1] * len(positives) + [0] * len(negatives)
    return float(metrics.roc_auc_score(truth, [*positives, *negatives]))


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
