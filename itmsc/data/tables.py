"""The one table reader: CSV, TSV, XLSX, JSON Lines and the benchmark's two layouts."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from itmsc.config import LABELS
from itmsc.data import spreadsheets
from itmsc.data.spreadsheets import RawRow, TextFile
from itmsc.errors import InputError
from itmsc.inputs.mentions import PLACEHOLDER

# What each column may be called, best name first.
ROLES = {
    "text": ("text", "tweet", "full text", "tweet text", "sentence", "post", "content", "message"),
    "target": ("target", "aspect", "targets", "aspect term", "entity"),
    "image": ("image", "picture", "photo", "image path", "image file", "image name", "image id"),
    "caption": ("caption", "image caption"),
    "label": ("label", "sentiment", "polarity"),
    "span": ("span",),
}
_HEADER_ROWS = 30  # how far down a header may stand
_BENCHMARK_COLUMNS = ["text", "target", "image", "label"]


@dataclass(frozen=True)
class Record:
    number: int  # the line, or the sheet's row, where it starts
    cells: dict[str, Any]
    roles: Mapping[str, str]
    error: str | None = None

    def value(self, role: str) -> Any:
        return self.cells.get(self.roles[role]) if role in self.roles else None

    def text(self, role: str) -> str | None:
        """A cell as text, or None if it is blank."""
        value = self.value(role)
        if isinstance(value, list | dict):
            raise InputError(f"The {role} must be text, not a {type(value).__name__}.")
        return str(value) if value is not None and value == value and str(value).strip() else None


def _plain(name: Any) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).casefold()


def find_roles(columns: Iterable[Any], chosen: Mapping[str, str]) -> dict[str, str]:
    """Which column plays each role: the one that the user chose, or one with a usual name."""
    if unknown := chosen.keys() - ROLES.keys():
        raise InputError(f"“{min(unknown)}” is not a role. The roles are {', '.join(ROLES)}.")
    spelt = {_plain(column): column for column in reversed(list(columns))}
    taken = {_plain(name) for name in chosen.values()}
    roles = {}
    for role, usual in ROLES.items():
        names = [chosen[role]] if role in chosen else [n for n in usual if _plain(n) not in taken]
        if found := [spelt[_plain(name)] for name in names if _plain(name) in spelt]:
            roles[role] = found[0]
    return roles


def _blank(cell: Any) -> bool:
    return cell is None or not str(cell).strip()


def read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The objects of a file in which every line must be one."""
    for row in _json_rows(TextFile(path)):
        if row.error:
            raise InputError(f"{path}, line {row.number}: {row.error}")
        yield row.cells[0]


def _json_rows(file: TextFile) -> Iterator[RawRow]:
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
            error = None if isinstance(value, dict) else "The line is not a JSON object."
        except (ValueError, RecursionError) as cause:
            error = f"The line is not valid JSON ({cause})."
        yield RawRow(number, [{} if error else value], error)


def _benchmark_row(number: int, fields: list[str], labels: tuple[str, ...]) -> RawRow:
    """Text, target, image and a label that is one of three numbers."""
    if len(fields) != len(_BENCHMARK_COLUMNS) or fields[-1] not in labels:
        return RawRow(number, [" ".join(fields)], "The row is not in the benchmark's layout.")
    return RawRow(number, [*fields[:-1], LABELS[labels.index(fields[-1])]])


def _benchmark_tsv(file: TextFile) -> Iterator[RawRow]:
    for number, line in islice(enumerate(file, 1), 1, None):
        if line.strip():
            fields = [field.strip() for field in line.rstrip().split("\t")]
            yield _benchmark_row(number, fields[3:] + fields[2:0:-1], ("0", "1", "2"))


def _benchmark_txt(file: TextFile) -> Iterator[RawRow]:
    lines = ((number, line.strip()) for number, line in enumerate(file, 1) if line.strip())
    while four := list(islice(lines, 4)):
        fields = [line for _, line in four]
        yield _benchmark_row(four[0][0], fields[:2] + fields[:1:-1], ("-1", "0", "1"))


class Table:
    """A file of posts, streamed afresh at each iteration. `columns` maps roles to names."""

    def __init__(self, path: Path, columns: Mapping[str, str] | None = None) -> None:
        self.path, self._chosen = path, columns or {}
        self.columns: list[str] = []
        self._rows: Callable[[], Iterator[RawRow]]
        self._header_row = 0
        self._is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json")
        if not path.is_file():
            raise InputError(f"The table “{path}” was not found.")
        if path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise InputError(f"Save “{path.name}” as XLSX or CSV; {path.suffix} is not read.")
        spreadsheets.check_table_size(path, path.stat().st_size)
        self._open()
        self.roles = find_roles(self.columns, self._chosen)
        for role in ("text", *self._chosen):
            if role not in self.roles:
                wanted = self._chosen.get(role, "text” or “tweet")
                found = ", ".join(column[:40] for column in self.columns[:12]) or "none"
                raise InputError(
                    f"“{path.name}” has no column named “{wanted}”. Its columns: {found}."
                )

    def _open(self) -> None:
        if self.path.suffix.lower() in (".xlsx", ".xlsm"):
            sheets = spreadsheets.sheet_names(self.path)
            self._find_header(
                [partial(spreadsheets.sheet_rows, self.path, name) for name in sheets]
            )
            return
        file = TextFile(self.path)
        top = [line.strip() for line in islice(file, 3)] + [""] * 3
        if self._is_json:
            self._rows = partial(_json_rows, file)
            self.columns = list({key: None for row in self._rows() for key in row.cells[0]})
            if not self.columns:
                raise InputError(f"“{self.path.name}” is not JSON Lines: one object on each line.")
        elif top[0].startswith("index\t#1 "):
            self._rows, self.columns = partial(_benchmark_tsv, file), _BENCHMARK_COLUMNS
        elif PLACEHOLDER in top[0] and top[2] in ("-1", "0", "1"):
            self._rows, self.columns = partial(_benchmark_txt, file), _BENCHMARK_COLUMNS
        else:
            delimiters = "\t,;|" if self.path.suffix.lower() == ".tsv" else ",;\t|"
            self._find_header(
                [partial(spreadsheets.delimited_rows, file, mark) for mark in delimiters]
            )
            self._rows = partial(self._rows, width=len(self.columns))  # type: ignore[call-arg]

    def _find_header(self, readings: list[Callable[[], Iterator[RawRow]]]) -> None:
        """Of several sheets or delimiters, take the one with the row that names the most roles."""

        def merit(candidate: tuple[Any, RawRow]) -> tuple[bool, int, int]:
            names = [cell for cell in candidate[1].cells if not _blank(cell)]
            roles = find_roles(names, self._chosen)
            return "text" in roles, len(roles), len(names) if roles else -candidate[1].number

        candidates = [
            (rows, row)
            for rows in readings
            for row in islice(rows(), _HEADER_ROWS)
            if not all(map(_blank, row.cells))
        ]
        if not candidates:
            raise InputError(f"“{self.path.name}” is empty.")
        self._rows, header = max(candidates, key=merit)
        self._header_row = header.number
        for place, cell in enumerate(header.cells, 1):
            name = f"column_{place}" if _blank(cell) else str(cell)
            self.columns.append(f"{name}_{place}" if name in self.columns else name)

    def __iter__(self) -> Iterator[Record]:
        width = len(self.columns)
        for number, cells, error in self._rows():
            if self._is_json:
                yield Record(number, cells[0], self.roles, error)
            elif number > self._header_row and not all(map(_blank, cells)):
                if not all(map(_blank, cells[width:])):
                    error = error or (
                        f"The row has {len(cells)} cells and the header {width}. "
                        "Put quotes round text that holds the delimiter."
                    )
                    cells[width - 1] = ",".join(str(c) for c in cells[width - 1 :] if c is not None)
                yield Record(
                    number, dict(zip(self.columns, cells, strict=False)), self.roles, error
                )


def record_targets(record: Record) -> list[Any]:
    """A row's targets: its span if it has one, else its target or its JSON list of them."""
    span, target = record.value("span"), record.value("target")
    if isinstance(span, list | tuple):
        return [tuple(span)]
    if isinstance(span, str) and (pair := re.fullmatch(r"[\[(](\d+), ?(\d+)[\])]", span)):
        return [(int(pair[1]), int(pair[2]))]
    if isinstance(target, list | tuple):
        return list(target)
    return [text.strip()] if (text := record.text("target")) else []
