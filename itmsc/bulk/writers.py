"""Write result rows as CSV, XLSX or JSON Lines, so that text stays text in a spreadsheet."""

import csv
import datetime
import json
import math
import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from itmsc.bulk.job import Row
from itmsc.errors import InputError

Writer = Callable[[Path, list[str], Iterable[Row]], None]

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d[\d.,]*(?:[eE][+-]?\d+)?%?")
_EXCEL_DIGITS = 10**15
_USE_CSV = "Write CSV or JSON Lines instead."


def _flat(value: Any) -> Any:
    return (
        json.dumps(value, ensure_ascii=False) if isinstance(value, list | tuple | dict) else value
    )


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
            ordered = {name: row.get(name) for name in columns}
            file.write(json.dumps(ordered, ensure_ascii=False, default=str) + "\n")


def _excel_value(value: Any) -> Any:
    """Whatever Excel would round or refuse goes in as text."""
    if isinstance(value, int) and abs(value) >= _EXCEL_DIGITS:
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    value = _flat(value)
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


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
        clock = workbook.add_format({"num_format": "hh:mm:ss"})
        moment = workbook.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        header = dict(zip(columns, columns, strict=True))
        for number, row in enumerate(chain([header], rows)):
            for place, name in enumerate(columns):
                value = _excel_value(row.get(name))
                if isinstance(value, str):
                    refused = sheet.write_string(number, place, value)
                elif isinstance(value, datetime.date | datetime.time | datetime.timedelta):
                    style = moment if isinstance(value, datetime.date) else clock
                    refused = sheet.write_datetime(number, place, value, style)
                else:
                    refused = sheet.write(number, place, value)
                if refused:
                    raise InputError(f"Row {number:,} is past XLSX's size limits. {_USE_CSV}")


WRITERS: dict[str, Writer] = {".csv": _write_csv, ".xlsx": _write_xlsx, ".jsonl": _write_json_lines}


def writer_for(path: Path) -> Writer:
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"The output's name must end in {', '.join(WRITERS)}, not “{path.name}”.")
    return WRITERS[path.suffix.lower()]
