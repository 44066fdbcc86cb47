"""Read any system's predictions: labels or probabilities, with 7×7 maps if it has them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from itmsc.config import LABELS
from itmsc.data.records import ROLES, Record, is_blank
from itmsc.data.tables import Table
from itmsc.errors import InputError
from itmsc.figures import Answer
from itmsc.results import NOT_ENGLISH

ID_COLUMNS = ("id", "tweet id", "post id", "id str")
_PROBABILITY_COLUMNS = (
    "{}",
    "p {}",
    "prob {}",
    "{} prob",
    "probability {}",
    "probabilities.{}",
    "probs.{}",
)
_ROLES = {
    **{role: ROLES[role] for role in ("text", "target", "image", "span")},
    "prediction": (
        *("prediction", "predicted", "predicted label", "pred", "pred label", "y pred"),
        *ROLES["label"],
    ),
    **{
        label: tuple(
            form.format(word) for word in (label, label[:3]) for form in _PROBABILITY_COLUMNS
        )
        for label in LABELS
    },
    "probabilities": ("probabilities", "probs"),
    "map": ("attention", "heatmap", "map"),
    "gold": ("gold", "gold label", "true", "true label", "y true", "input label", "label"),
    "id": ID_COLUMNS,
    **{role: (role,) for role in ("row", "mention", "start", "end")},
}
_UNANSWERED = {"", NOT_ENGLISH.casefold(), "not mentioned"}  # as `itmsc batch` writes them
_ROUNDING = 0.02


@dataclass(frozen=True)
class PredictedRow:
    record: Record
    answer: Answer | None  # None where the system gave none
    gold: str | None  # the file's own copy of the right label


def _plain(value: Any) -> str:
    text = "" if is_blank(value) else str(value).strip().casefold().replace("\u2212", "-")
    return text.removeprefix("+").removesuffix(".0")


def _parsed(value: Any, what: str) -> Any:
    """A list or object, which a CSV cell holds as JSON."""
    try:
        return None if is_blank(value) else json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError) as error:
        raise InputError(f"Write the {what} as JSON, such as [0.1, 0.2, 0.7].") from error


def _given_probabilities(record: Record, order: Sequence[str] | None) -> list[Any]:
    together = _parsed(record.value("probabilities"), "probabilities")
    if together is None:
        return [record.text(label) for label in LABELS]
    if isinstance(together, list) and len(together) == len(LABELS):
        if order is None:
            raise InputError("Say which probability is which, with --label-order.")
        together = dict(zip(order, together, strict=True))
    named = {_plain(k): v for k, v in together.items()} if isinstance(together, dict) else {}
    if not named.keys() >= set(LABELS):
        raise InputError(f"There must be one probability for each of {', '.join(LABELS)}.")
    return [named[label] for label in LABELS]


def _probabilities(record: Record, order: Sequence[str] | None) -> dict[str, float] | None:
    given = _given_probabilities(record, order)
    if all(value is None for value in given):
        return None
    try:
        numbers = [float(str(value).replace(",", ".")) for value in given]
    except ValueError:
        numbers = [math.nan]
    if not (min(numbers) >= 0 and abs(sum(numbers) - 1) <= _ROUNDING):
        raise InputError("The three probabilities must be numbers from 0 to 1 that add up to 1.")
    return dict(zip(LABELS, numbers, strict=True))


def _spellings(records: list[Record], order: Sequence[str] | None) -> dict[str, str]:
    """Numbers count only where they cannot be misread: 0, 1 and 2 in a stated order, or signed."""
    spellings = {name: label for label in LABELS for name in (label, label[:3])}
    used = {_plain(record.value("prediction")) for record in records}
    if order:
        return spellings | {
            f"{p}{n}": label for n, label in enumerate(order) for p in ("", "label_")
        }
    signed = "-1" in used and not {"2", "-2"} & used
    return spellings | (dict(zip(("-1", "0", "1"), LABELS, strict=True)) if signed else {})


def _answer(
    record: Record, spellings: dict[str, str], order: Sequence[str] | None, trust_label: bool
) -> Answer | None:
    if record.error:
        raise InputError(record.error)
    written, probabilities = _plain(record.value("prediction")), _probabilities(record, order)
    if written in _UNANSWERED and (written or not probabilities):
        return None
    if written and written not in spellings:
        raise InputError(
            f"The label “{written[:40]}” is not known. Use {', '.join(LABELS)}, or say what "
            "0, 1 and 2 mean with --label-order."
        )
    label = spellings.get(written)
    if label and probabilities and probabilities[label] < max(probabilities.values()):
        if not trust_label:
            raise InputError(
                f"“{record.roles['prediction']}” says {label}, which is not the likeliest label. "
                "If that column is the right answer, name it “gold”. If it is the prediction, "
                "give its name to --prediction-column."
            )
        probabilities = None
    return Answer(label, probabilities, _parsed(record.value("map"), "map"))


def read_predictions(
    path: Path,
    table_roles: Mapping[str, str],
    column: str | None = None,
    order: Sequence[str] | None = None,
) -> list[PredictedRow]:
    """`table_roles` are the labelled table's columns, whose names the file may have kept.

    `column` names the one with the predicted label, and `order` lists labels 0, 1 and 2.
    """
    if order and sorted(order) != sorted(LABELS):
        raise InputError(f"--label-order names each of {', '.join(LABELS)} once.")
    kept = {
        role: (*_ROLES[role], name) if role == "target" else (name, *_ROLES[role])
        for role, name in table_roles.items()
        if role in ("text", "target", "image")
    }
    table = Table(path, {"prediction": column} if column else {}, roles=_ROLES | kept, required=())
    roles = table.roles
    if not ({"prediction", "probabilities"} & roles.keys() or roles.keys() >= set(LABELS)):
        raise InputError(
            f"“{path.name}” needs a header with a column named “prediction” or “label”, or with "
            f"one each for {', '.join(LABELS)}. Name any other with --prediction-column."
        )
    records, rows = list(table), []
    spellings, has_gold = _spellings(records, order), roles.get("gold") != roles.get("prediction")
    for record in records:
        try:
            answer = _answer(record, spellings, order, trust_label=column is not None)
        except InputError as error:
            raise InputError(f"{path.name}, row {record.number}: {error}") from error
        gold = spellings.get(_plain(record.value("gold"))) if has_gold else None
        rows.append(PredictedRow(record, answer, gold))
    if not any(row.answer for row in rows):
        raise InputError(f"“{path.name}” holds no prediction.")
    return rows
