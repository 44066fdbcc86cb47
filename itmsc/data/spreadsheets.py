"""Rows of cells from delimited text and workbooks, before any header is known."""

import csv
import zipfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from bs4 import UnicodeDammit

from itmsc import limits
from itmsc.errors import InputError


class RawRow(NamedTuple):
    number: int  # the line, or the sheet's row, where it starts
    cells: list[Any]
    error: str | None = None


def check_table_size(path: Path, size: int) -> None:
    if size > limits.TABLE_BYTES:
        raise InputError(f"“{path.name}” is over the limit of {limits.TABLE_BYTES // 2**30} GB.")


class TextFile:
    """A file in UTF-8, in UTF-16 with a byte-order mark, or in Windows-1252."""

    def __init__(self, path: Path) -> None:
        self._path = path
        decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
        self._encoding = decoded.original_encoding

    def __iter__(self) -> Iterator[str]:
        try:
            with self._path.open(encoding=self._encoding, newline="") as file:
                for line in file:
                    yield line.removeprefix("\ufeff")
        except UnicodeError as error:
            raise InputError(
                f"“{self._path.name}” is not readable text. Save it as CSV UTF-8."
            ) from error


def delimited_rows(file: TextFile, delimiter: str, width: int | None = None) -> Iterator[RawRow]:
    """A line with a stray quote is read on its own, so it never swallows the lines after it."""
    lines = enumerate(file, 1)
    returned: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def take() -> str | None:
        numbered = returned.popleft() if returned else next(lines, None)
        if numbered:
            taken.append(numbered)
        return numbered[1] if numbered else None

    while True:
        taken.clear()
        try:
            reader = csv.reader(iter(take, None), delimiter=delimiter, strict=True)
            cells = next(reader, None)
            if cells is None:
                return
            if not (width and len(taken) > 1 and len(cells) > width):
                yield RawRow(taken[0][0], cells)
                continue
        except csv.Error:
            pass
        number, line = taken[0]
        returned.extendleft(reversed(taken[1:]))
        cells = line.rstrip("\r\n").split(delimiter)
        yield RawRow(number, cells, None if len(cells) == width else "A quote is not closed.")


def sheet_names(path: Path) -> list[str]:
    workbook = _open_workbook(path)
    names = [sheet.title for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    workbook.close()
    return names


def sheet_rows(path: Path, name: str) -> Iterator[RawRow]:
    from openpyxl.utils.escape import unescape

    workbook = _open_workbook(path)
    try:
        sheet = workbook[name]
        sheet.reset_dimensions()  # some writers state them wrongly, which would drop rows
        for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
            yield RawRow(number, [unescape(c) if isinstance(c, str) else c for c in cells])
    except (zipfile.BadZipFile, SyntaxError, ValueError) as error:
        raise InputError(f"The workbook “{path.name}” is damaged: {error}.") from error
    finally:
        workbook.close()


def _open_workbook(path: Path) -> Any:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_table_size(path, sum(member.file_size for member in archive.infolist()))
        return openpyxl.load_workbook(path, read_only=True, data_only=True)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise InputError(f"“{path.name}” is not a readable XLSX workbook.") from error
