"""Write result rows as CSV, XLSX or JSON Lines, so that text stays text in a spreadsheet."""

import csv
import datetime
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from itmsc.bulk.rows import Findings, Row, kept_name, result_columns
from itmsc.data.records import Record
from itmsc.data.tables import Table
from itmsc.data.workbooks import read_sheets
from itmsc.errors import InputError
from itmsc.files import replacing

Writer = Callable[[Path, list[str], Iterable[Row]], None]

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d[\d.,]*(?:[eE][+-]?\d+)?%?")
_EXCEL_DIGITS = 10**15
_TIME_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}
_HEADER_BYTES = 2**22
_USE_CSV = "Write CSV or JSON Lines instead."


@dataclass(frozen=True)
class _Formatted:
    """A workbook's cell with its number format."""

    value: Any
    format: str


def _duration(value: datetime.timedelta) -> str:
    hours, rest = divmod(abs(value), datetime.timedelta(hours=1))
    return f"{'-' * (value.days < 0)}{hours}:{str(rest).partition(':')[2]}"


def _plain(value: Any) -> Any:
    """A cell in the types that JSON has."""
    if isinstance(value, _Formatted):
        return _plain(value.value)
    if isinstance(value, Mapping):
        return {str(name): _plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, bytes):
        return f"({len(value):,} bytes)"
    if isinstance(value, datetime.timedelta):
        return _duration(value)
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if isinstance(value, str | int | float | None) else str(value)


def _flat(value: Any) -> Any:
    plain = _plain(value)
    if isinstance(value, _Formatted) and value.format.endswith("%") and type(plain) in (int, float):
        return f"{Decimal(str(plain)).scaleb(2):f}%"
    return json.dumps(plain, ensure_ascii=False) if isinstance(plain, list | dict) else plain


def _inert(value: Any) -> Any:
    """CSV has no cell types, so a leading apostrophe keeps a spreadsheet from running the text."""
    risky = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return "'" + value if risky else value


def _write_csv(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    # The byte-order mark tells Excel that this is UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, columns))
        writer.writerows([_inert(_flat(row.get(name))) for name in columns] for row in rows)


def _write_json_lines(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        for row in rows:
            ordered = {name: _plain(row.get(name)) for name in columns}
            file.write(json.dumps(ordered, ensure_ascii=False) + "\n")


def _excel_cell(value: Any) -> tuple[Any, str | None]:
    """A value and its number format. Whatever Excel would round or refuse goes in as text."""
    if isinstance(value, _Formatted):
        return _excel_cell(value.value)[0], value.format
    if not getattr(value, "tzinfo", None) and getattr(value, "year", 1900) >= 1900:
        for kind, number_format in _TIME_FORMATS.items():
            if isinstance(value, kind):
                return value, number_format
    value = _flat(value)
    if isinstance(value, int) and abs(value) >= _EXCEL_DIGITS:
        return str(value), None
    is_text = isinstance(value, str)
    return value.encode(errors="backslashreplace").decode() if is_text else value, None


def _write_xlsx(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    from xlsxwriter.exceptions import FileCreateError

    try:
        _fill_workbook(path, columns, rows)
    except FileCreateError as error:  # wraps an OSError, such as a full disk
        raise error.args[0] from None


def _fill_workbook(path: Path, columns: list[str], rows: Iterable[Row]) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "tmpdir": path.parent}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as workbook:
        sheet = workbook.add_worksheet("results")
        sheet.freeze_panes(1, 0)
        style = cache(lambda pattern: pattern and workbook.add_format({"num_format": pattern}))
        header = dict(zip(columns, columns, strict=True))
        for number, row in enumerate(chain([header], rows)):
            for place, name in enumerate(columns):
                value, number_format = _excel_cell(row.get(name))
                if isinstance(value, str):
                    refused = sheet.write_string(number, place, value)
                else:
                    refused = sheet.write(number, place, value, style(number_format))
                if refused:
                    raise InputError(f"Row {number:,} is past XLSX's size limits. {_USE_CSV}")


WRITERS: dict[str, Writer] = {".csv": _write_csv, ".xlsx": _write_xlsx, ".jsonl": _write_json_lines}


def writer_for(path: Path) -> Writer:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"The output's name must end in {', '.join(WRITERS)}, not “{path.name}”.")
    return WRITERS[path.suffix.lower()]


def write_results(
    out: Path, table: Table, findings: Iterable[Findings], results: Sequence[str]
) -> None:
    """Write each record's own cells and its findings, as far as those go, whole or not at all."""

    def formatted(record: Record) -> Record:
        cells = {name: _Formatted(record.cells[name], f) for name, f in record.formats.items()}
        return replace(record, cells=record.cells | cells) if cells else record

    columns = [*(kept_name(name, table.columns, results) for name in table.columns), *results]
    names = dict(zip(table.columns, columns, strict=False))
    pairs = zip(findings, map(formatted, table), strict=False)
    rows = (
        {names[name]: value for name, value in record.cells.items()} | {"row": record.number} | row
        for found, record in pairs
        for row in found.rows
    )
    write = writer_for(out)
    with replacing(out) as draft:
        write(draft, columns, rows)


def _first_row(path: Path) -> list[Any]:
    if path.suffix.lower() == ".xlsx":
        [sheet] = read_sheets(path)
        with closing(sheet.rows()) as rows:  # type: ignore[type-var]
            return next(rows).cells
    with path.open(encoding="utf-8-sig", newline="") as file:
        line = file.readline(_HEADER_BYTES)
    return list(json.loads(line)) if path.suffix.lower() == ".jsonl" else next(csv.reader([line]))


def holds_results(path: Path) -> bool:
    """Whether a file is empty or has our columns last, so that no one's own work is in it."""
    try:
        names = _first_row(path) if path.stat().st_size else list(result_columns())
        ours = names[names.index("row") :]
    except (ValueError, TypeError, StopIteration, csv.Error):
        return False
    known = result_columns(explain=True)
    return ours[:6] == list(known[:6]) and ours == [name for name in known if name in ours]
