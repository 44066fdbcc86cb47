"""What to do with each record of a table, and the rows that come of it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from itmsc import limits
from itmsc.config import LABELS
from itmsc.data.albums import Album
from itmsc.data.tables import Record, Table, find_roles, record_targets
from itmsc.errors import InputError
from itmsc.results import Result, TargetResult
from itmsc.text.mentions import PLACEHOLDER, Target, Tweet

if TYPE_CHECKING:
    from itmsc.analyzer import Analyzer

Row = dict[str, Any]
Source = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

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


def read_records(source: Source, columns: Mapping[str, str]) -> Iterator[Record]:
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
class Post:
    """A record made ready for analysis. A name that the post lacks has None as its target."""

    text: str
    caption: str | None
    names: list[str | None]
    targets: list[Target | None]
    image: bytes | None = None
    note: str | None = None

    @property
    def mentioned(self) -> list[Target]:
        return [target for target in self.targets if target is not None]


@dataclass(frozen=True)
class Job:
    """`brands` are followed across all posts, in place of each row's own target."""

    album: Album | None
    brands: Mapping[str, list[str]]

    def read(self, analyzer: "Analyzer", record: Record) -> Post:
        if record.error:
            raise InputError(record.error)
        text, own = record.text("text") or "", record_targets(record)
        if self.brands:
            filler = own[0] if own and isinstance(own[0], str) and PLACEHOLDER in text else None
            text = text.replace(PLACEHOLDER, filler, 1) if filler else text
            tweet = Tweet(text)
            found: list[Target | None] = [
                min((s for a in aliases for s in tweet.find(a, whole_words=True)), default=None)
                for aliases in self.brands.values()
            ]
            post = Post(text, record.text("caption"), list(self.brands), found)
        else:
            targets = own or analyzer.suggest(text) or [(0, len(text))]
            names = [target if isinstance(target, str) else None for target in targets]
            post = Post(text, record.text("caption"), names, list(targets))
        if (name := record.text("image")) and post.mentioned:
            try:
                if self.album is None:
                    raise InputError(f"No pictures were given, so “{name}” was not found.")
                post.image = self.album.read(name)
            except InputError as error:
                post.note = f"Judged on its text alone. {error}"
        return post

    def run(
        self, analyzer: "Analyzer", records: Iterable[Record]
    ) -> Iterator[tuple[Record, list[Row]]]:
        """Each record with its findings, in order. A bad record never stops the others."""
        remaining = iter(records)
        while chunk := list(islice(remaining, CHUNK)):
            posts: list[Post | InputError] = []
            for record in chunk:
                try:
                    posts.append(self.read(analyzer, record))
                except InputError as error:
                    posts.append(error)
            ready = [post for post in posts if isinstance(post, Post) and post.mentioned]
            for post, cause in zip(ready, analyzer.prefetch(ready), strict=True):
                if cause:
                    post.image, post.note = None, f"Judged on its text alone. {cause}"
            for record, outcome in zip(chunk, posts, strict=True):
                if isinstance(outcome, InputError):
                    yield record, [_failure(outcome)]
                else:
                    yield record, _findings(analyzer, outcome)


def _failure(error: InputError, name: str | None = None) -> Row:
    return {"target": name, "picture_used": False, "error": str(error)}


def _findings(analyzer: "Analyzer", post: Post) -> list[Row]:
    rows = []
    for name, target in zip(post.names, post.targets, strict=True):
        if target is None:
            rows.append({"target": name, "label": NOT_MENTIONED, "picture_used": False})
            continue
        try:
            result = analyzer.analyze(post.text, post.image, [target], post.caption)
        except InputError as error:
            rows.append(_failure(error, name))
        else:
            rows.append(_finding(name, result, result.targets[0], post.note))
    return rows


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
        "similarity": rounded(result.similarity),
        "in_picture": rounded(target.in_picture),
        "picture_used": result.picture_used,
        "note": " ".join(filter(None, [note, *target.notes])) or None,
    }
