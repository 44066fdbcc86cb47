"""The one table reader, shared by `batch`, the page, the trainer and `evaluate`."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from itmsc.data.benchmark import BENCHMARK_COLUMNS, benchmark_reader
from itmsc.data.exports import unwrapped
from itmsc.data.headers import Header, Rows, column_names, find_header
from itmsc.data.json_files import (
    document_values,
    has_value_a_line,
    is_json,
    line_values,
    read_json_lines,
)
from itmsc.data.records import (
    ROLES,
    Record,
    Roles,
    check_roles,
    field_names,
    find_roles,
    is_blank,
    record_targets,
    with_long_text,
)
from itmsc.data.spreadsheets import BAD_BYTES, RawRow, TextFile, check_table_size, delimited_rows
from itmsc.data.workbooks import WORKBOOK_SUFFIXES, parquet_rows, read_sheets
from itmsc.errors import InputError

__all__ = [
    "ROLES",
    "Record",
    "Table",
    "how_to_name",
    "read_json_lines",
    "record_targets",
    "require_roles",
]

_HEAD = 2**16  # characters that tell a file's kind
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_NO_DELIMITER = "\x1f"
_SHEET_ERROR = re.compile(r"#(?:NAME\?|VALUE!|REF!|DIV/0!|N/A|NUM!|NULL!|ERROR!)|Err:5\d\d")


def _quoted(names: Iterable[Any], most: int = 20) -> str:
    shown = [str(name)[:40] for name in names]
    return ", ".join(shown[:most] + ["…"] * (len(shown) > most)) or "none"


def _repeats(row: RawRow, header: RawRow) -> bool:
    """Whether a row is the header again, as where two exports were joined."""
    return len(row.cells) > 1 and row.cells == header.cells


def how_to_name(role: str) -> str:
    return f'Name the column with --column {role}=NAME, or columns={{"{role}": "NAME"}}.'


def require_roles(
    source: str,
    columns: Iterable[Any],
    found: Mapping[str, str],
    chosen: Mapping[str, str],
    required: Sequence[str] = ("text",),
) -> None:
    """Raise if a role that is required, or that the user named a column for, has no column."""
    for role in (*required, *filter(chosen.get, chosen)):
        if role not in found:
            wanted = chosen.get(role) or ("text” or “tweet" if role == "text" else role)
            raise InputError(
                f"{source} has no column named “{wanted}”. Its columns: {_quoted(columns)}. "
                f"{how_to_name(role)}"
            )


@dataclass(frozen=True)
class _Section:
    """Rows under one header: a sheet, or a whole file."""

    rows: Rows
    columns: list[str] | None  # None if each row's one cell is a dict
    roles: Mapping[str, str]
    header: RawRow | None = None
    sheet: str | None = None


class Table:
    """A file of posts, streamed afresh at each iteration.

    `columns` maps roles to names, for columns that have none of the usual names in `roles`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        columns: Mapping[str, str] | None = None,
        *,
        encoding: str | None = None,
        roles: Roles = ROLES,
        required: Sequence[str] = ("text",),
    ) -> None:
        self.path, self._chosen = Path(path), columns or {}
        check_roles(self._chosen, roles)
        self._roles_of = partial(find_roles, chosen=self._chosen, roles=roles)
        self._needed = set(required or roles)
        self.columns: list[str] = []
        self.fields: list[str] = []  # the columns, with dotted names for what they nest
        self._sections: list[_Section] = []
        self._left_out: list[str] = []
        self._file: TextFile | None = None
        self._sheet_column: str | None = None
        self._kind = self.path.suffix[1:].upper()
        if not self.path.is_file():
            raise InputError(f"The table “{path}” was not found.")
        check_table_size(self.path, self.path.stat().st_size)
        self._open(encoding)
        if not self._sections:
            raise InputError(f"“{self.path.name}” is empty.")
        self.roles = {r: c for part in reversed(self._sections) for r, c in part.roles.items()}
        require_roles(f"“{self.path.name}”", self.fields, self.roles, self._chosen, required)

    def _open(self, encoding: str | None) -> None:
        suffix = self.path.suffix.lower()
        if suffix in WORKBOOK_SUFFIXES:
            return self._open_workbook()
        if suffix in (".parquet", ".pq"):
            self._kind = "Parquet"
            return self._open_objects(partial(parquet_rows, self.path))
        self._file = file = TextFile(self.path, encoding)
        head = next(file.blocks(_HEAD))
        if head.startswith(("PK\x03\x04", "%PDF", "\x1f")) or head.count("\0") > len(head) / 20:
            raise InputError(
                f"“{self.path.name}” is not a table in {file.encoding}. "
                "Give CSV, TSV, XLSX, XLS, ODS, JSON, JSON Lines or Parquet, with that suffix."
            )
        if is_json(self.path, head):
            return self._open_json(file, has_value_a_line(self.path, head))
        if rows := benchmark_reader(file, head):
            self._kind = "the benchmark's layout"
            return self._add(rows, BENCHMARK_COLUMNS)
        return self._open_delimited(file)

    def _add(
        self, rows: Rows, columns: list[str], header: RawRow | None = None, sheet: str | None = None
    ) -> None:
        self._sections.append(_Section(rows, columns, self._roles_of(columns), header, sheet))
        self.columns = self.fields = list(dict.fromkeys([*self.columns, *columns]))

    def _header(self, readings: Sequence[Rows]) -> Header | None:
        return find_header(readings, self._roles_of, self._needed, "text" in self._chosen)

    def _open_delimited(self, file: TextFile) -> None:
        marks = sorted(_DELIMITERS, key=lambda mark: (mark == "\t") != (self._kind == "TSV"))
        if header := self._header([partial(delimited_rows, file, mark) for mark in marks]):
            width = len(header.row.cells)
            mark = marks[header.reading] if width > 1 else _NO_DELIMITER
            self._kind = f"text split by {_DELIMITERS[mark]}" if width > 1 else "one column of text"
            rows = partial(delimited_rows, file, mark, width)
            self._add(rows, column_names(header.row), header.row)

    def _open_workbook(self) -> None:
        sheets = read_sheets(self.path)
        found = [(s, header) for s in sheets if not s.hidden and (header := self._header([s.rows]))]
        self._left_out = [f"“{sheet.name}” (hidden)" for sheet in sheets if sheet.hidden]
        usable = [pair for pair in found if pair[1].named] or sorted(
            found, key=lambda pair: -len(pair[1].row.cells)
        )[:1]
        for sheet, header in found:
            if (sheet, header) in usable:
                self._add(sheet.rows, column_names(header.row), header.row, sheet.name)
            else:
                self._left_out.append(f"“{sheet.name}” (no text column)")
        if len(self._sections) > 1:
            self._sheet_column = column_names(RawRow(0, [*self.columns, "sheet"]))[-1]
            self.columns = [self._sheet_column, *self.columns]

    def _open_json(self, file: TextFile, by_line: bool) -> None:
        def is_post(cells: dict[str, Any]) -> bool:
            return bool(self._roles_of(list(cells)).keys() & self._needed)

        def rows() -> Iterator[RawRow]:
            values = line_values(file) if by_line else document_values(file)
            posts = unwrapped(values, is_post, archive=self.path.suffix.lower() == ".js")
            return posts if by_line else (r._replace(number=n) for n, r in enumerate(posts, 1))

        self._kind = "JSON Lines" if by_line else "JSON"
        self._open_objects(rows)

    def _open_objects(self, rows: Rows) -> None:
        columns: dict[str, None] = {}
        fields: dict[str, None] = {}
        first_error = ""
        for _, [cells], error, *_ in rows():
            columns.update(dict.fromkeys(cells))
            fields.update(dict.fromkeys(field_names(cells)))
            first_error = first_error or error or ""
        if not columns:
            raise InputError(f"“{self.path.name}” holds no post. {first_error}".strip())
        self.columns, self.fields = list(columns), list(fields)
        self._sections.append(_Section(rows, None, self._roles_of(self.fields)))

    def __iter__(self) -> Iterator[Record]:
        for section in self._sections:
            header = section.header
            for row in section.rows():
                if section.columns is None:
                    cells, roles = row.cells[0], section.roles
                    roles = roles if "text" in self._chosen else with_long_text(cells, roles)
                    yield Record(row.number, cells, roles, row.error)
                elif all(map(is_blank, row.cells)) and not row.formulas:
                    continue
                elif not header or (row.number > header.number and not _repeats(row, header)):
                    yield self._record(section, section.columns, row)

    def _record(self, section: _Section, columns: list[str], row: RawRow) -> Record:
        number, values, error, formats, formulas = row
        width, text_column = len(columns), section.roles.get("text")
        for place, formula in formulas.items():
            # A post that starts with = was taken for a formula, whose result is 0 or an error.
            value = values[place]
            spoilt = not isinstance(value, str) or _SHEET_ERROR.fullmatch(value)
            if value is None or (spoilt and columns[place : place + 1] == [text_column]):
                values[place] = formula
        if self._file and any(BAD_BYTES in value for value in values):
            values = [value.replace(BAD_BYTES, "\ufffd") for value in values]
            error = self._file.complaint(f"Line {number}")
        if not all(map(is_blank, values[width:])):
            error = error or f"The row has {len(values)} cells and the header {width}." + (
                " Put quotes round text that holds the delimiter." if self._file else ""
            )
            values[width - 1] = ",".join(str(v) for v in values[width - 1 :] if v is not None)
        cells = dict(zip(columns, values, strict=False))
        text = cells.get(text_column or "")
        if text == 0 or _SHEET_ERROR.fullmatch(str(text)):
            error = error or f"A spreadsheet took the text for a formula, and left only “{text}”."
        sheet = section.sheet if self._sheet_column else None
        cells = {self._sheet_column: sheet} | cells if self._sheet_column else cells
        named = {columns[place]: each for place, each in formats.items() if place < width}
        return Record(number, cells, section.roles, error, sheet, named)

    @property
    def encoding(self) -> str | None:
        return self._file.encoding if self._file else None

    @cached_property
    def count(self) -> int:
        """How many posts there are, with those that cannot be read."""
        return sum(1 for _ in self)

    @property
    def description(self) -> list[str]:
        """What was read, in lines for the user to check."""
        kind = f"{self._kind}, in {self.encoding}" if self._file else self._kind
        posts = f"{self.count:,} post{'s' * (self.count != 1)}"
        lines = [f"Read {posts} from “{self.path.name}” ({kind})."]
        if self._file and self._file.guessed:
            lines.append("The encoding is a guess. If letters look wrong, name the right one.")
        for section in self._sections:
            place = [f"sheet “{section.sheet}”"] if section.sheet else []
            place += [f"header in row {section.header.number}"] if section.header else []
            roles = ", ".join(f"{role} = “{name[:40]}”" for role, name in section.roles.items())
            where = f" ({', '.join(place)})" if place else ""
            lines.append(f"Columns{where}: {roles or 'none is named'}.")
        if self._left_out:
            lines.append(f"Sheets left out: {', '.join(self._left_out)}.")
        return lines
