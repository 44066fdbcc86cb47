"""The rows that a job gives: their columns, and how a target's mentions make one label."""

from collections.abc import Container, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from itmsc.config import LABELS
from itmsc.data.records import Record
from itmsc.errors import InputError
from itmsc.results import NOT_ENGLISH as NOT_ENGLISH
from itmsc.results import Result, TargetResult

Row = dict[str, Any]

NOT_MENTIONED = "not mentioned"
WHOLE_POST = "(whole post)"

_SUPPORTING_WORDS = 3
_FAINTEST_SUPPORT = 0.2  # as a share of the strongest word's effect


class Findings(NamedTuple):
    """What came of one record, in types that JSON holds."""

    rows: list[Row]
    missing_pictures: int = 0  # or unusable ones
    picture_digest: str | None = None  # of the pictures as they were read; None if none was sought


def result_columns(explain: bool = False) -> tuple[str, ...]:
    return (
        *("row", "target", "label", *LABELS, "mention", "start", "end"),
        *("caption", "similarity", "in_picture", "picture_used", "picture_text", "language"),
        *(("supporting_words", "label_without_picture") if explain else ()),
        *("note", "error"),
    )


def kept_name(column: str, columns: Container[str], results: Container[str]) -> str:
    """An input column's name in the output: its own, unless a result has taken that."""
    name = column
    while name.casefold() in results or (name != column and name in columns):
        name = f"input_{name}"
    return name


def with_cells(record: Record, findings: Findings, results: Sequence[str]) -> list[Row]:
    """Output rows: the record's own cells, then what was found."""
    cells = {kept_name(str(name), record.cells, results): v for name, v in record.cells.items()}
    blank = cells | dict.fromkeys(results) | {"row": record.number}
    return [blank | found for found in findings.rows]


def unjudged(name: str | None, label: str) -> Row:
    return {"target": name, "label": label, "picture_used": False}


def failure(name: str | None, error: InputError) -> Row:
    return {"target": name, "picture_used": False, "error": str(error)}


def _likeliest(probabilities: dict[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


def weighed(mentions: Sequence[dict[str, float]]) -> dict[str, float]:
    """The mean of the mentions that hold an opinion, which merely naming a thing never dilutes."""
    counted = [each for each in mentions if _likeliest(each) != "neutral"] or mentions
    return {label: fmean(each[label] for each in counted) for label in LABELS}


def _supporting_words(target: TargetResult) -> str | None:
    effects = [] if target.word_effects is None else target.word_effects.tolist()
    ranked = sorted(zip(effects, (word.text for word in target.words), strict=False), reverse=True)
    floor = max([0, *effects]) * _FAINTEST_SUPPORT
    words = dict.fromkeys(word for effect, word in ranked if effect > floor)
    return " ".join(list(words)[:_SUPPORTING_WORDS]) or None


def judged(
    name: str | None, result: Result, mentions: Sequence[TargetResult], notes: Sequence[str]
) -> Row:
    """One target's row. Its details are those of the mention that most bears out the label."""

    def rounded(value: float | None) -> float | None:
        return None if value is None else round(value, 4)

    probabilities = weighed([mention.probabilities for mention in mentions])
    label = _likeliest(probabilities)
    shown = max(mentions, key=lambda mention: mention.probabilities[label])
    if len(mentions) > 1:
        labels = [mention.label for mention in mentions]
        tally = ", ".join(f"{labels.count(each)} {each}" for each in LABELS if each in labels)
        notes = [f"Weighed over {len(mentions)} mentions: {tally}.", *notes]
    row = {
        "target": name or (WHOLE_POST if shown.whole_post else shown.text),
        "label": label,
        **{each: rounded(value) for each, value in probabilities.items()},
        "mention": shown.text,
        "start": shown.span[0],
        "end": shown.span[1],
        "caption": result.caption,
        "similarity": rounded(shown.similarity),
        "in_picture": rounded(shown.in_picture),
        "picture_used": result.picture_used,
        "picture_text": result.picture_text,
        "note": " ".join([*notes, *result.notes, *shown.notes]) or None,
    }
    if alone := [mention.without_picture for mention in mentions if mention.without_picture]:
        row["supporting_words"] = _supporting_words(shown)
        row["label_without_picture"] = _likeliest(weighed(alone))
    return row
