"""Find the prediction for each labelled row, or refuse: a guess would give wrong scores."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple
from unicodedata import normalize

from itmsc.config import LABELS
from itmsc.data.examples import Example
from itmsc.data.records import Record, find_roles, is_blank, record_targets
from itmsc.data.tables import Table
from itmsc.errors import InputError
from itmsc.evaluation.predictions import ID_COLUMNS, PredictedRow
from itmsc.figures import Answer
from itmsc.inputs.mentions import PLACEHOLDER

_WHOLE_POST = "(whole post)"  # as `itmsc batch` names it


class LabelledRow(NamedTuple):
    example: Example
    cells: Mapping[str, Any]  # of the record that it came from

    @property
    def gold(self) -> str:
        assert self.example.label is not None
        return LABELS[self.example.label]


class Matched(NamedTuple):
    answers: list[Answer | None]
    how: str


def with_cells(examples: list[Example], table: Table) -> list[LabelledRow]:
    """Each example that has a label, with all the columns of its record."""
    cells = {(r.number, str(r.value("text"))): r.cells for r in table}
    return [LabelledRow(e, cells.get((e.row, e.text), {})) for e in examples if e.label is not None]


def find_column(name: str, columns: Sequence[str]) -> str | None:
    """The column with this name, or else with this name in another case or spacing."""
    return (
        find_roles(columns, {}, {"wanted": [name]}).get("wanted") if name not in columns else name
    )


def _words(value: Any) -> str:
    """Text apart from case, spacing and the apostrophe that a CSV file may put first."""
    text = normalize("NFC", "" if value is None else str(value))
    return "".join(text.split()).casefold().lstrip("'")


def _post_text(text: str | None, target: str | None) -> str:
    return _words((text or "").replace(PLACEHOLDER, target or PLACEHOLDER, 1))


def _picture(name: Any) -> str:
    return PurePosixPath(_words(name).replace("\\", "/")).stem


def _number(value: Any) -> str:
    return _words(value).removesuffix(".0")


def _span(record: Record) -> tuple[str, ...] | None:
    if record.text("start") and record.text("end"):
        return _number(record.value("start")), _number(record.value("end"))
    targets = [] if is_blank(record.value("span")) else record_targets(record)
    spans = [target for target in targets if isinstance(target, tuple)]
    return tuple(map(_number, spans[0])) if spans else None


def _same_place(example: Example, record: Record) -> bool:
    """False if the two put `$T$` at different mentions of the target."""
    texts = example.text, record.text("text") or ""
    return not all(PLACEHOLDER in text for text in texts) or len({*map(_words, texts)}) == 1


class _Matcher:
    """Compares labelled rows and predictions on the columns that both have."""

    def __init__(self, table: Table, roles: Mapping[str, str]) -> None:
        self._id = find_roles(table.columns, {}, {"id": ID_COLUMNS}).get("id")
        present = {"id": self._id, "text": True, "image": "image" in table.roles}
        self.fields = [role for role, there in present.items() if there and role in roles]
        if "row" in roles and not {"id", "text"} & set(self.fields):
            self.fields.append("row")
        self.has_targets = "target" in roles or "mention" in roles

    def row_key(self, row: LabelledRow) -> Hashable:
        example = row.example
        values = {
            "id": _number(row.cells.get(self._id or "")),
            "text": _post_text(example.text, example.mention.text),
            "image": _picture(example.image),
            "row": str(example.row),
        }
        return tuple(values[field] for field in self.fields)

    def prediction_key(self, record: Record) -> Hashable:
        values = {
            "id": _number(record.value("id")),
            "text": _post_text(record.text("text"), str(record.value("target") or "").strip()),
            "image": _picture(record.value("image")),
            "row": _number(record.value("row")),
        }
        return tuple(values[field] for field in self.fields)

    def same_target(self, example: Example, record: Record) -> bool:
        if not _same_place(example, record):
            return False
        mention, span = example.mention, _span(record)
        names = {_words(record.value(role)) for role in ("target", "mention")} - {""}
        if span and (not names or not isinstance(example.target, str)):
            return span == tuple(map(str, mention.span)) or (
                mention.whole_post and _words(_WHOLE_POST) in names
            )
        if mention.whole_post and names <= {_words(_WHOLE_POST)}:
            return True
        return not self.has_targets or bool(names & {_words(mention.text), _words(example.target)})


def _agree(found: list[PredictedRow]) -> bool:
    return len({p.answer and (p.answer.label, str(p.answer.probabilities)) for p in found}) < 2


class _Candidates:
    """The predictions for one post and target. Several are told apart by span, then by row."""

    def __init__(self, example: Example, found: list[PredictedRow]) -> None:
        span = tuple(map(str, example.mention.span))
        self._found = [p for p in found if _span(p.record) == span] or found
        self._agree = _agree(self._found)
        self._by_row = defaultdict(list)
        for prediction in self._found:
            self._by_row[_number(prediction.record.value("row"))].append(prediction)

    def for_row(self, number: int) -> list[PredictedRow] | None:
        """None if they still differ."""
        if own := self._by_row.get(str(number)):
            return own if _agree(own) else None
        return self._found if self._agree else None


def _where(example: Example) -> str:
    return f"the table's row {example.row} (“{example.mention.text[:40]}”)"


def _by_key(
    rows: list[LabelledRow], predictions: list[PredictedRow], matcher: _Matcher, how: str
) -> list[PredictedRow]:
    posts, chosen = defaultdict(list), []
    for prediction in predictions:
        posts[matcher.prediction_key(prediction.record)].append(prediction)
    served: dict[int, Hashable] = {}  # a prediction serves two rows only if they are the same
    candidates: dict[Hashable, _Candidates] = {}
    for row in rows:
        example, key = row.example, matcher.row_key(row)
        inputs = example.text, example.mention.span, example.image
        if (key, inputs) not in candidates:
            fitting = [p for p in posts[key] if matcher.same_target(example, p.record)]
            candidates[key, inputs] = _Candidates(example, fitting)
        found = candidates[key, inputs].for_row(example.row)
        if found is None:
            raise InputError(
                f"Several different predictions have the {how} of {_where(example)}. "
                "Give both files an “id” column and a “target” column."
            )
        free = (p for p in found if served.setdefault(id(p), inputs) == inputs)
        if (own := next(free, None)) is None:
            raise InputError(f"No prediction has the {how} of {_where(example)}.")
        chosen.append(own)
    return chosen


def _check_order(
    rows: list[LabelledRow], predictions: list[PredictedRow], fits: list[bool]
) -> None:
    advice = "Give it a “text” or “id” column, as in the table."
    if len(rows) != len(predictions):
        raise InputError(
            f"It has {len(predictions):,} rows, and the table {len(rows):,} labelled targets. "
            + advice
        )
    if not all(fits):
        example = rows[fits.index(False)].example
        raise InputError(f"In order, it has another target for {_where(example)}. {advice}")


def match(table: Table, rows: list[LabelledRow], predictions: list[PredictedRow]) -> Matched:
    """Each row's answer. Rows are paired by the columns that both files have, else by order."""
    matcher = _Matcher(table, predictions[0].record.roles)
    how = " and ".join([*matcher.fields, *["target"] * matcher.has_targets])
    fits = [
        matcher.row_key(row) == matcher.prediction_key(p.record)
        and matcher.same_target(row.example, p.record)
        for row, p in zip(rows, predictions, strict=False)
    ]
    if not matcher.fields:
        _check_order(rows, predictions, fits)
        chosen, how = predictions, "order and target" if matcher.has_targets else "order alone"
    elif len(rows) == len(predictions) and all(fits):
        chosen, how = predictions, f"{how}, in the table's order"
    else:
        chosen = _by_key(rows, predictions, matcher, how)

    if "row" in matcher.fields:  # numbers that start elsewhere would shift every answer
        numbers = {str(record.number) for record in table}
        if not all(_number(p.record.value("row")) in numbers for p in predictions):
            raise InputError("Its “row” column does not hold the table's line numbers.")
    if not ("text" in matcher.fields and matcher.has_targets):
        for row, prediction in zip(rows, chosen, strict=True):
            if prediction.gold not in (None, row.gold):
                raise InputError(
                    f"Its row {prediction.record.number} has another gold label than "
                    f"{_where(row.example)}, so the two files are not about the same rows."
                )
    return Matched([prediction.answer for prediction in chosen], how)
