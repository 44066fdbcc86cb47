"""What to do with each record of a table, and the rows that come of it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from itmsc import limits
from itmsc.config import LABELS
from itmsc.data.images import ImageSource
from itmsc.data.tables import Record, Table, find_roles, record_targets
from itmsc.errors import InputError, PictureError
from itmsc.inference.analyzer import PostAnalyzer
from itmsc.inference.posts import Post
from itmsc.inputs.mentions import PLACEHOLDER, Target, Tweet
from itmsc.results import Result, TargetResult

Row = dict[str, Any]
TableInput = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

NOT_MENTIONED = "not mentioned"
COLUMNS = (
    *("row", "target", "label", *LABELS, "mention", "start", "end"),
    *("caption", "similarity", "in_picture", "picture_used", "note", "error"),
)
CHUNK = 8  # posts whose pictures and phrases are encoded together


def parse_brands(specs: Sequence[str]) -> dict[str, list[str]]:
    """`Nike=@nikestore,#JustDoIt` -> each name with its spellings, itself among them."""
    brands: dict[str, list[str]] = {}
    for spec in [specs] if isinstance(specs, str) else specs:
        name, _, aliases = (part.strip() for part in spec.partition("="))
        if not name:
            raise InputError(f"The target “{spec}” has no name. Write Name or Name=alias,alias.")
        brands.setdefault(name, [name]).extend(filter(None, map(str.strip, aliases.split(","))))
    if len(brands) > limits.TARGETS:
        raise InputError(f"There are {len(brands)} targets; the limit is {limits.TARGETS}.")
    return brands


def read_records(source: TableInput, columns: Mapping[str, str]) -> Iterator[Record]:
    if isinstance(source, str | os.PathLike):
        return iter(Table(Path(source), columns))
    return (
        Record(number, dict(cells), find_roles(cells, columns))
        for number, cells in enumerate(source, 1)
    )


def kept_name(column: str, columns: Iterable[str]) -> str:
    """An input column's name in the output: its own, unless a result has taken that."""
    name = column
    while name.casefold() in COLUMNS or (name != column and name in columns):
        name = f"input_{name}"
    return name


def with_cells(record: Record, findings: list[Row]) -> list[Row]:
    """Output rows: the record's own cells, then what was found."""
    cells = {kept_name(str(name), record.cells): value for name, value in record.cells.items()}
    return [cells | dict.fromkeys(COLUMNS) | {"row": record.number} | found for found in findings]


@dataclass
class PlannedPost:
    """A record made ready for analysis. `rows` has None for each target that awaits a result."""

    post: Post
    names: list[str | None] = field(default_factory=list)
    rows: list[Row | None] = field(default_factory=list)
    note: str | None = None

    def drop_picture(self, cause: InputError) -> None:
        self.post, self.note = replace(self.post, image=None), f"Judged on its text alone. {cause}"


@dataclass(frozen=True)
class Job:
    """`brands` are followed across all posts, in place of each row's own target."""

    image_source: ImageSource | None
    brands: Mapping[str, list[str]]

    def read(self, analyzer: PostAnalyzer, record: Record) -> PlannedPost:
        if record.error:
            raise InputError(record.error)
        text, own = record.text("text") or "", record_targets(record)
        filler = own[0] if own and isinstance(own[0], str) and PLACEHOLDER in text else None
        names: list[str | None]
        found: list[Target | None]
        if self.brands:
            text = text.replace(PLACEHOLDER, filler, 1) if filler else text
            tweet, names = Tweet(text), list(self.brands)
            found = [
                min((s for a in aliases for s in tweet.find(a, whole_words=True)), default=None)
                for aliases in self.brands.values()
            ]
        else:
            tweet, found = (
                Tweet(text, filler),
                [*(own or analyzer.suggest(text) or [(0, len(text))])],
            )
            names = [target if isinstance(target, str) else None for target in found]
        rows = [_unjudged(tweet, name, target) for name, target in zip(names, found, strict=True)]
        targets = [t for t, row in zip(found, rows, strict=True) if t is not None and row is None]
        planned = PlannedPost(Post(text, None, targets, record.text("caption")), names, rows)
        if (name := record.text("image")) and targets:
            try:
                if self.image_source is None:
                    raise InputError(f"No pictures were given, so “{name}” was not found.")
                planned.post = replace(planned.post, image=self.image_source.read(name))
            except InputError as error:
                planned.drop_picture(error)
        return planned

    def run(
        self, analyzer: PostAnalyzer, records: Iterable[Record]
    ) -> Iterator[tuple[Record, list[Row]]]:
        """Each record with its findings, in order. A bad record never stops the others."""
        remaining = iter(records)
        while chunk := list(islice(remaining, CHUNK)):
            plans: list[PlannedPost | InputError] = []
            for record in chunk:
                try:
                    plans.append(self.read(analyzer, record))
                except InputError as error:
                    plans.append(error)
            ready = [plan for plan in plans if isinstance(plan, PlannedPost) and plan.post.targets]
            outcomes = analyzer.analyze_batch([plan.post for plan in ready])
            for plan, outcome in zip(ready, outcomes, strict=True):
                if isinstance(outcome, PictureError):
                    plan.drop_picture(outcome)
                    [outcome] = analyzer.analyze_batch([plan.post])
                _fill(plan, outcome)
            for record, planned in zip(chunk, plans, strict=True):
                if isinstance(planned, InputError):
                    yield record, [_failure(planned)]
                else:
                    yield record, [row for row in planned.rows if row]


def _failure(error: InputError, name: str | None = None) -> Row:
    return {"target": name, "picture_used": False, "error": str(error)}


def _unjudged(tweet: Tweet, name: str | None, target: Target | None) -> Row | None:
    """The row of a target that cannot be judged, or None if it can."""
    if target is None:
        return {"target": name, "label": NOT_MENTIONED, "picture_used": False}
    try:
        tweet.mention(target)
    except InputError as error:
        return _failure(error, name)
    return None


def _fill(plan: PlannedPost, outcome: Result | InputError) -> None:
    waiting = [index for index, row in enumerate(plan.rows) if row is None]
    for number, index in enumerate(waiting):
        if isinstance(outcome, InputError):
            plan.rows[index] = _failure(outcome, plan.names[index])
        else:
            target = outcome.targets[number]
            plan.rows[index] = _finding(plan.names[index], outcome, target, plan.note)


def _finding(name: str | None, result: Result, target: TargetResult, note: str | None) -> Row:
    def rounded(value: float | None) -> float | None:
        return None if value is None else round(value, 4)

    return {
        "target": name or ("(whole post)" if target.whole_post else target.text),
        "label": target.label,
        **{label: rounded(value) for label, value in target.probabilities.items()},
        "mention": target.text,
        "start": target.span[0],
        "end": target.span[1],
        "caption": result.caption,
        "similarity": rounded(target.similarity),
        "in_picture": rounded(target.in_picture),
        "picture_used": result.picture_used,
        "note": " ".join(filter(None, [note, *target.notes])) or None,
    }
