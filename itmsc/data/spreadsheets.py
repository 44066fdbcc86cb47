"""Decode a text file, and split it into rows of cells before any header is known."""

import codecs
import csv
from collections import deque
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from itmsc import limits
from itmsc.errors import InputError

# Stands for bytes that could not be decoded. No decoder yields it, so it is never a file's own.
BAD_BYTES = "\udfff"
codecs.register_error("itmsc.mark", lambda error: (BAD_BYTES, error.end))

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_CODE_PAGES = ("cp1252", "mac-roman", "cp1251", "cp932", "gb18030", "cp949", "big5hkscs")
_BLOCK, _SAMPLE_BLOCKS = 4096, 50


class RawRow(NamedTuple):
    number: int  # the line, or the sheet's row, where it starts
    cells: list[Any]
    error: str | None = None
    formats: Mapping[int, str] = {}  # a sheet's number formats, by place in `cells`
    formulas: Mapping[int, str] = {}


def check_table_size(path: Path, size: int) -> None:
    if size > limits.TABLE_BYTES:
        raise InputError(f"“{path.name}” is over the limit of {limits.TABLE_BYTES // 2**30} GB.")


def _sample(path: Path) -> bytes:
    """The parts of a file that show its encoding, less the odd emoji that an exporter cut short."""
    with path.open("rb") as file:
        first, blocks = file.read(_BLOCK), iter(partial(file.read, _BLOCK), b"")
        sample = first + b"".join(islice((b for b in blocks if not b.isascii()), _SAMPLE_BLOCKS))
    whole = sample.decode(errors="ignore")
    cut = len(sample.decode(errors="replace")) - len(whole)
    return whole.encode() if cut <= len(whole) - len(whole.encode("ascii", "ignore")) else sample


def _detect_encoding(path: Path) -> str:
    import chardet

    sample = _sample(path)
    unlikely = ["mac-roman"] if b"\r\n" in sample else None
    found = chardet.detect(
        sample, include_encodings=_UNICODE + _CODE_PAGES, exclude_encodings=unlikely
    )
    plain = sample.isascii() and b"\0" not in sample
    return "UTF-8" if plain else (found["encoding"] or "UTF-8").replace("utf", "UTF")


class TextFile:
    """A text file in the given encoding, or else in the one that it seems to have."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self.encoding = path, encoding or _detect_encoding(path)
        try:
            "text".encode(self.encoding)
        except (LookupError, ValueError) as error:
            raise InputError(
                f"“{self.encoding}” is not an encoding. Try utf-8, cp1252, mac-roman or shift-jis."
            ) from error
        self.guessed = not encoding and not self.encoding.upper().startswith("UTF")

    def _open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, errors="itmsc.mark", newline="")

    def blocks(self, size: int) -> Iterator[str]:
        with self._open() as file:
            yield file.read(size).removeprefix("\ufeff")
            yield from iter(partial(file.read, size), "")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered lines, in which `BAD_BYTES` stands for what could not be decoded."""
        with self._open() as file:
            for number, line in enumerate(file, 1):
                yield number, line.removeprefix("\ufeff")

    def complaint(self, place: str) -> str:
        return (
            f"{place} has bytes that are not {self.encoding}, such as an emoji cut in half. "
            "If the file has another encoding, name it with --encoding."
        )

    def __iter__(self) -> Iterator[str]:
        for number, line in self.lines():
            if BAD_BYTES in line:
                raise InputError(self.complaint(f"Line {number} of “{self.path.name}”"))
            yield line


def _are_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether lines that quotes join into one row are rows of their own, with stray quotes."""
    rows = [line.rstrip("\r\n").split(delimiter) for line in lines if line.strip()]
    numbered = {row[0][:1].isdigit() for row in rows}
    if width < 2 or len(numbered) > 1 or any(len(row) != width for row in rows):
        return False
    if delimiter == "\t":
        return True
    prose = any(cell.startswith(" ") for row in rows for cell in row[1:])
    return not prose and (True in numbered or (len(rows) - 1) * (width - 1) > 1)


def delimited_rows(file: TextFile, delimiter: str, width: int | None = None) -> Iterator[RawRow]:
    """A line with a stray quote is read on its own, so it never swallows the lines after it."""
    lines = file.lines()
    returned: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []

    def take() -> str | None:
        numbered = returned.popleft() if returned else next(lines, None)
        if numbered:
            taken.append(numbered)
        return numbered[1] if numbered else None

    def swallows_rows(cells: list[str]) -> bool:
        if not width or len(taken) == 1:
            return False
        return len(cells) > width or _are_rows([line for _, line in taken], delimiter, width)

    while True:
        taken.clear()
        try:
            reader = csv.reader(iter(take, None), delimiter=delimiter, strict=True)
            cells = next(reader, None)
            if cells is None:
                return
            if not swallows_rows(cells):
                yield RawRow(taken[0][0], cells)
                continue
        except csv.Error:
            pass
        number, line = taken[0]
        returned.extendleft(reversed(taken[1:]))
        cells = line.rstrip("\r\n").split(delimiter)
        yield RawRow(number, cells, None if len(cells) == width else "A quote is not closed.")
