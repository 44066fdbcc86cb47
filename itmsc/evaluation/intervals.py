"""Bootstrap intervals and paired tests. Targets of one post are alike, so posts are resampled."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from itmsc.config import LABELS

Array = NDArray[np.float64]
Statistic = Callable[[Array], Array]  # of counts summed over posts: (..., counts) to (...)
Figures = Iterator[tuple[str, float]]

NO_ANSWER = len(LABELS)  # a guess that is never right
_CONFUSION = (len(LABELS), len(LABELS) + 1)
_RESAMPLES = 2000
_PERMUTATIONS = 9999
_BATCH_VALUES = 2**22


class Estimate(float):
    """A score with its 95% interval."""

    low: float
    high: float

    def __new__(cls, value: float, low: float, high: float) -> Self:
        estimate = super().__new__(cls, value)
        estimate.low, estimate.high = float(low), float(high)
        return estimate


def interval_text(score: float) -> str:
    return f"[{score.low:.1f}, {score.high:.1f}]" if isinstance(score, Estimate) else ""


def sum_by_post(values: ArrayLike, posts: Sequence[Hashable] | None) -> Array:
    """(rows, counts) to (posts, counts). Without `posts`, each row is a post."""
    rows = np.asarray(values, dtype=float)
    if posts is None:
        return rows
    numbers: dict[Hashable, int] = {}
    places = [numbers.setdefault(post, len(numbers)) for post in posts]
    sums = np.zeros((len(numbers), rows.shape[1]))
    np.add.at(sums, places, rows)
    return sums


def bootstrap(counts: Array, statistic: Statistic) -> float:
    """The statistic of (posts, counts), as an `Estimate` if there are two posts or more."""
    value = float(statistic(counts.sum(0)))
    if len(counts) < 2:
        return value
    interval = stats.bootstrap(
        (np.arange(len(counts)),),
        lambda drawn, axis: statistic(counts[drawn].sum(-2)),
        n_resamples=_RESAMPLES,
        batch=max(1, _BATCH_VALUES // counts.size),
        method="percentile",
        rng=0,
    ).confidence_interval
    return Estimate(value, *interval)


def percentage(values: ArrayLike, posts: Sequence[Hashable] | None = None) -> float:
    """100 times the mean of one value a row, such as whether it was right."""
    rows = np.asarray(values, dtype=float)
    counts = sum_by_post(np.stack([rows, np.ones_like(rows)], 1), posts)
    return bootstrap(counts, lambda sums: 100 * sums[..., 0] / sums[..., 1])


def confusion_counts(truth: ArrayLike, guesses: ArrayLike, posts: Sequence[Hashable]) -> Array:
    """(posts, 12): each post's confusion matrix, flattened."""
    cells = np.ravel_multi_index((np.asarray(truth), np.asarray(guesses)), _CONFUSION)
    return sum_by_post(np.eye(math.prod(_CONFUSION))[cells], posts)


def confusion_matrix(counts: Array) -> Array:
    """(..., 12) to (..., true label, guess), with NO_ANSWER in the last column."""
    return counts.reshape(*counts.shape[:-1], *_CONFUSION)


def _totals(counts: Array) -> tuple[Array, Array, Array]:
    """For each label: the rows that were right, that have it, and that were given it."""
    matrix = confusion_matrix(counts)
    return matrix.diagonal(axis1=-2, axis2=-1), matrix.sum(-1), matrix.sum(-2)[..., :NO_ANSWER]


def _mean_ratio(parts: Array, wholes: Array) -> Array:
    """Over the labels that occur, as scikit-learn averages."""
    return 100 * (parts / np.where(wholes, wholes, 1)).sum(-1) / (wholes > 0).sum(-1)


def accuracy(counts: Array) -> Array:
    right, true, _ = _totals(counts)
    return 100 * right.sum(-1) / true.sum(-1)


def macro_f1(counts: Array) -> Array:
    right, true, given = _totals(counts)
    return _mean_ratio(2 * right, true + given)


def mean_recall(counts: Array) -> Array:
    right, true, _ = _totals(counts)
    return _mean_ratio(right, true)


SCORES: dict[str, Statistic] = {"accuracy": accuracy, "macro-F1": macro_f1}


def difference(first: Array, second: Array, statistic: Statistic) -> float:
    """The first system's score less the second's, on the same posts."""
    both = np.concatenate([first, second], 1)
    return bootstrap(both, lambda sums: np.subtract(*map(statistic, np.split(sums, 2, -1))))


def paired_p_value(first: Array, second: Array, statistic: Statistic) -> float:
    """A two-sided permutation test, which swaps the two systems' answers a post at a time."""
    differing = (first != second).any(1)
    if differing.sum() < 2:
        return 1.0
    shared, both = first[~differing].sum(0), np.concatenate([first[differing], second[differing]])

    def gap(a: NDArray[np.int64], b: NDArray[np.int64], axis: int) -> Array:
        return statistic(shared + both[a].sum(-2)) - statistic(shared + both[b].sum(-2))

    test = stats.permutation_test(
        np.split(np.arange(len(both)), 2),
        gap,
        permutation_type="samples",
        n_resamples=_PERMUTATIONS,
        batch=max(1, _BATCH_VALUES // both.size),
        rng=0,
    )
    return float(test.pvalue)
