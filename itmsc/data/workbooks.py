"""Rows of cells from the sheets of XLSX, XLS and ODS workbooks, and from Parquet files."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from itmsc.data.spreadsheets import RawRow, check_table_size
from itmsc.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, SyntaxError, ValueError)
_EXCEL_WHOLE_NUMBERS = 10**15
_PARQUET_ROWS = 256  # in memory at once; each may hold a picture


class Sheet(NamedTuple):
    name: str
    hidden: bool
    rows: Callable[[], Iterator[RawRow]]


@contextmanager
def _reading(path: Path, *more: type[Exception]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*_DAMAGE, *more) as error:
        kind = path.suffix[1:].upper()
        raise InputError(f"“{path.name}” is not a readable {kind} file: {error}.") from error


def read_sheets(path: Path) -> list[Sheet]:
    with _reading(path):
        if path.suffix.lower() != ".xls":
            with zipfile.ZipFile(path) as archive:
                check_table_size(path, sum(member.file_size for member in archive.infolist()))
        if path.suffix.lower() not in (".xlsx", ".xlsm"):
            return _other_sheets(path)
        with closing(_open_xlsx(path)) as workbook:
            return [
                Sheet(s.title, s.sheet_state != "visible", partial(_xlsx_rows, path, s.title))
                for s in workbook.worksheets
            ]


def _open_xlsx(path: Path, *, results: bool = False) -> Any:
    import openpyxl

    return openpyxl.load_workbook(path, read_only=True, data_only=results)


def _xlsx_cells(path: Path, name: str, *, results: bool) -> Iterator[tuple[int, tuple[Any, ...]]]:
    with closing(_open_xlsx(path, results=results)) as workbook:
        sheet = workbook[name]
        sheet.reset_dimensions()  # some writers state them wrongly, which would drop rows
        yield from enumerate(sheet.iter_rows(), 1)


def _as_shown(value: Any, number_format: str | None) -> Any:
    from openpyxl.utils.escape import unescape

    if isinstance(value, str):
        return unescape(value)
    if type(value) is int and re.fullmatch("00+", number_format or ""):  # an id such as 007
        return f"{value:0{len(number_format or '')}}"
    is_day = isinstance(value, datetime.datetime) and value.time() == datetime.time()
    return value.date() if is_day and "h" not in (number_format or "").lower() else value


def _xlsx_rows(path: Path, name: str) -> Iterator[RawRow]:
    """openpyxl gives formulas or their results, so a sheet with formulas is read both ways."""
    with _reading(path), ExitStack() as stack:
        written, results = (
            stack.enter_context(closing(_xlsx_cells(path, name, results=kind)))  # type: ignore[type-var]
            for kind in (False, True)
        )
        for number, cells in written:
            formulas = {
                place: getattr(cell.value, "text", cell.value)
                for place, cell in enumerate(cells)
                if cell.data_type == "f"
            }
            if formulas:
                cells = next(row for at, row in results if at == number)
            values = [_as_shown(cell.value, cell.number_format) for cell in cells]
            formats = {
                place: cell.number_format
                for place, cell in enumerate(cells)
                if not isinstance(values[place], str | None) and cell.number_format != "General"
            }
            yield RawRow(number, values, None, formats, formulas)


def _other_sheets(path: Path) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    def plain(cell: Any) -> Any:
        whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < _EXCEL_WHOLE_NUMBERS
        return int(cell) if whole else None if cell == "" else cell

    def rows(name: str) -> Iterator[RawRow]:
        with _reading(path, CalamineError), CalamineWorkbook.from_path(path) as workbook:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            for number, cells in enumerate(sheet.iter_rows() if sheet.height else (), 1):
                yield RawRow(number, list(map(plain, cells)))

    with _reading(path, CalamineError), CalamineWorkbook.from_path(path) as workbook:
        return [
            Sheet(sheet.name, sheet.visible != SheetVisibleEnum.Visible, partial(rows, sheet.name))
            for sheet in workbook.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
        ]


def parquet_rows(path: Path) -> Iterator[RawRow]:
    """Each row's one cell is a dict, as for JSON."""
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    with _reading(path, ArrowException), ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_table_size(path, sum(group.total_byte_size for group in groups))
        rows = (row for batch in file.iter_batches(_PARQUET_ROWS) for row in batch.to_pylist())
        yield from (RawRow(number, [row]) for number, row in enumerate(rows, 1))
