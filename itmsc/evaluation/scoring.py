"""Score several systems' answers on one labelled table, and compare them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from itmsc.config import LABELS
from itmsc.evaluation.intervals import (
    NO_ANSWER,
    SCORES,
    bootstrap,
    confusion_counts,
    confusion_matrix,
    difference,
    paired_p_value,
    percentage,
)
from itmsc.evaluation.matching import LabelledRow
from itmsc.evaluation.metrics import class_scores, label_scores
from itmsc.evaluation.sets import post_keys
from itmsc.figures import Answer
from itmsc.inputs.boxes import hits

Answers = Sequence[Answer | None]
ERROR_COLUMNS = ["system", "row", "mention", "gold", "prediction", "confidence"]


class Grid(NamedTuple):
    """Figures that are read as a table: row, then column."""

    title: str
    cells: dict[str, dict[str, float]]


Report = Iterator[tuple[str, float] | Grid]


class Scorer:
    """`groups` gives, for each column to break the scores down by, every row's value."""

    def __init__(self, rows: list[LabelledRow], groups: Mapping[str, Sequence[str]]) -> None:
        self._examples, self._groups = [row.example for row in rows], groups
        self._truth = np.array([example.label for example in self._examples])
        self._posts = post_keys(self._examples)

    def report(self, systems: Mapping[str, Answers]) -> Report:
        counts = {}
        for name, answers in systems.items():
            guesses = np.array([LABELS.index(a.label) if a else NO_ANSWER for a in answers])
            counts[name] = confusion_counts(self._truth, guesses, self._posts)
            for score, statistic in SCORES.items():
                yield f"{name}: {score}", bootstrap(counts[name], statistic)
            yield from self._beyond_labels(name, answers)
            yield Grid(f"{name} by label", self._by_label(guesses))
            yield Grid(f"{name} confusion", _confusion(counts[name].sum(0)))
            for column, values in self._groups.items():
                yield Grid(f"{name} by {column}", self._by_group(guesses, values))
        for first, second in combinations(systems, 2):
            cells = {
                score: {
                    "difference": difference(counts[first], counts[second], statistic),
                    "paired p": paired_p_value(counts[first], counts[second], statistic),
                }
                for score, statistic in SCORES.items()
            }
            yield Grid(f"{first} less {second}", cells)

    def _beyond_labels(self, name: str, answers: Answers) -> Report:
        given = [answer.probabilities for answer in answers if answer]
        if chances := [[each[label] for label in LABELS] for each in given if each and all(given)]:
            truth = self._truth[[answer is not None for answer in answers]].tolist()
            yield f"{name}: calibration error", label_scores(truth, chances)["calibration_error"]
        mapped = [
            (hits(int(answer.attention.argmax()), example.boxes or []), post)
            for answer, example, post in zip(answers, self._examples, self._posts, strict=True)
            if answer and answer.attention is not None and _has_boxes(example.boxes)
        ]
        if mapped:
            yield f"{name}: heatmap hit rate", percentage(*zip(*mapped, strict=True))

    def _by_label(self, guesses: Any) -> dict[str, dict[str, float]]:
        scores = class_scores(self._truth.tolist(), guesses)
        return {
            label: {"rows": int((self._truth == n).sum())}
            | {score.replace("f1", "F1"): float(each[n]) for score, each in scores.items()}
            for n, label in enumerate(LABELS)
        }

    def _by_group(self, guesses: Any, values: Sequence[str]) -> dict[str, dict[str, float]]:
        """The largest group comes first."""
        members, cells = defaultdict(list), {}
        for index, value in enumerate(values):
            members[value].append(index)
        for value, chosen in sorted(members.items(), key=lambda group: -len(group[1])):
            posts = [self._posts[index] for index in chosen]
            counts = confusion_counts(self._truth[chosen], guesses[chosen], posts)
            scores = {score: bootstrap(counts, statistic) for score, statistic in SCORES.items()}
            cells[value] = {"rows": len(chosen), **scores}
        return cells


def _has_boxes(boxes: Any) -> bool:
    """A user's column named `boxes` may hold anything."""

    def is_box(box: Any) -> bool:
        return isinstance(box, list) and [isinstance(n, int | float) for n in box] == [True] * 4

    return isinstance(boxes, list) and bool(boxes) and all(map(is_box, boxes))


def _confusion(counts: Any) -> dict[str, dict[str, float]]:
    matrix = confusion_matrix(counts).astype(int)
    guesses = [f"said {label}" for label in LABELS] + ["no answer"] * bool(matrix[:, -1].any())
    return {
        f"gold {label}": dict(zip(guesses, row, strict=False))
        for label, row in zip(LABELS, matrix.tolist(), strict=True)
    }


def error_table(
    rows: list[LabelledRow], columns: list[str], systems: Mapping[str, Answers]
) -> tuple[list[str], list[dict[str, Any]]]:
    """A row for each wrong answer, followed by the table's own columns."""
    names = {}
    for column in columns:
        names[column] = column
        while names[column] in ERROR_COLUMNS or (
            names[column] != column and names[column] in columns
        ):
            names[column] = f"input_{names[column]}"
    errors = []
    for system, answers in systems.items():
        for row, answer in zip(rows, answers, strict=True):
            if answer is None or answer.label != row.gold:
                confidence = answer and answer.probabilities and answer.probabilities[answer.label]
                found = system, row.example.row, row.example.mention.text, row.gold
                values = *found, answer and answer.label, confidence and round(confidence, 4)
                own = {name: row.cells.get(column) for column, name in names.items()}
                errors.append(dict(zip(ERROR_COLUMNS, values, strict=True)) | own)
    return [*ERROR_COLUMNS, *names.values()], errors
