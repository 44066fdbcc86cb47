"""Rows of cells from the sheets of XLSX, XLS and ODS workbooks, and from Parquet files."""

import datetime
import io
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from itmsc.data.ods import ods_rows, ods_sheets
from itmsc.data.spreadsheets import RawRow, check_table_size
from itmsc.errors import InputError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError),
    *(LookupError, OverflowError, RecursionError, SyntaxError, ValueError),
)
_EXCEL_WHOLE_NUMBERS = 10**15
_PARQUET_ROWS = 256  # in memory at once; each may hold a picture


class Worksheet(NamedTuple):
    name: str
    hidden: bool
    rows: Callable[[], Iterator[RawRow]]


@contextmanager
def _reading(path: Path, *more: type[Exception]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE + more as error:
        kind = path.suffix[1:].upper()
        raise InputError(f"“{path.name}” is not a readable {kind} file: {error}.") from error


def read_sheets(path: Path) -> list[Worksheet]:
    kind = path.suffix.lower()
    names, rows = _READERS.get(kind, (_xlsx_sheets, _xlsx_rows))

    def shown_rows(name: str) -> Iterator[RawRow]:
        with _reading(path):
            for row in rows(path, name):
                cells = [
                    _as_shown(cell, row.formats.get(n, "")) for n, cell in enumerate(row.cells)
                ]
                formats = {
                    place: pattern
                    for place, pattern in row.formats.items()
                    if not isinstance(cells[place], str | None) and pattern != "General"
                }
                yield row._replace(cells=cells, formats=formats)

    with _reading(path):
        if kind != ".xls":
            with zipfile.ZipFile(path) as archive:
                check_table_size(path, sum(member.file_size for member in archive.infolist()))
        return [
            Worksheet(name, hidden, partial(shown_rows, name))
            for name, hidden in names(path).items()
        ]


def _as_shown(value: Any, number_format: str) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) < _EXCEL_WHOLE_NUMBERS:
        value = int(value)
    if type(value) is int and re.fullmatch("00+", number_format):  # an id such as 007
        return f"{value:0{len(number_format)}}"
    is_day = isinstance(value, datetime.datetime) and value.time() == datetime.time()
    return value.date() if is_day and "h" not in number_format.lower() else value


def _open_xlsx(path: Path, *, results: bool = False) -> Any:
    import openpyxl

    return openpyxl.load_workbook(path, read_only=True, data_only=results)


def _xlsx_sheets(path: Path) -> dict[str, bool]:
    with closing(_open_xlsx(path)) as workbook:
        return {sheet.title: sheet.sheet_state != "visible" for sheet in workbook.worksheets}


def _xlsx_cells(path: Path, name: str, *, results: bool) -> Iterator[tuple[int, tuple[Any, ...]]]:
    with closing(_open_xlsx(path, results=results)) as workbook:
        sheet = workbook[name]
        sheet.reset_dimensions()  # some writers state them wrongly, which would drop rows
        yield from enumerate(sheet.iter_rows(), 1)


def _xlsx_rows(path: Path, name: str) -> Iterator[RawRow]:
    """openpyxl gives formulas or their results, so a sheet with formulas is read both ways."""
    from openpyxl.utils.escape import unescape

    with ExitStack() as stack:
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
            values = [unescape(c.value) if isinstance(c.value, str) else c.value for c in cells]
            formats = {n: c.number_format for n, c in enumerate(cells) if c.value is not None}
            yield RawRow(number, values, None, formats, formulas)


@contextmanager
def _open_xls(path: Path) -> Iterator[Any]:
    import xlrd

    options = {"formatting_info": True, "ragged_rows": True, "on_demand": True}
    with (
        _reading(path, xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, AssertionError),
        xlrd.open_workbook(path, logfile=io.StringIO(), **options) as workbook,
    ):
        yield workbook


def _xls_sheets(path: Path) -> dict[str, bool]:
    with _open_xls(path) as workbook:
        return {sheet.name: bool(sheet.visibility) for sheet in workbook}


def _xls_rows(path: Path, name: str) -> Iterator[RawRow]:
    import xlrd
    from openpyxl.styles.numbers import is_timedelta_format
    from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

    def value(cell: Any, number_format: str) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            epoch = MAC_EPOCH if workbook.datemode else WINDOWS_EPOCH
            return from_excel(cell.value, epoch, is_timedelta_format(number_format))
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return xlrd.error_text_from_code[cell.value]
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        return None if cell.value == "" else cell.value

    with _open_xls(path) as workbook:
        patterns = [workbook.format_map[xf.format_key].format_str or "" for xf in workbook.xf_list]
        for number, cells in enumerate(workbook.sheet_by_name(name).get_rows(), 1):
            formats = [patterns[cell.xf_index] for cell in cells]
            yield RawRow(number, list(map(value, cells, formats)), None, dict(enumerate(formats)))


_READERS = {".xls": (_xls_sheets, _xls_rows), ".ods": (ods_sheets, ods_rows)}


def parquet_rows(path: Path) -> Iterator[RawRow]:
    """Each row's one cell is a dict, as for JSON."""
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    with _reading(path, ArrowException), ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_table_size(path, sum(group.total_byte_size for group in groups))
        rows = (row for batch in file.iter_batches(_PARQUET_ROWS) for row in batch.to_pylist())
        yield from (RawRow(number, [row]) for number, row in enumerate(rows, 1))
