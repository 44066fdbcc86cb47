"""Read an original, and say where it departs from its layout."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from itmsc.data.spreadsheets import TextFile
from itmsc.data.tables import Table
from itmsc.errors import InputError
from itmsc.inputs.mentions import PLACEHOLDER

_PARSING_ERRORS = ArithmeticError, AttributeError, LookupError, SyntaxError, TypeError, ValueError


@contextmanager
def expecting(place: Path | str, layout: str) -> Iterator[None]:
    """Turns a failure to read or parse into an error that names the place and the layout."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read “{place}”: {error.strerror}.") from error
    except _PARSING_ERRORS as error:
        cause = f"{error} is missing or not known" if isinstance(error, KeyError) else error
        raise InputError(f"{place}: Expected {layout} ({cause}).") from error


def lines(*paths: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, stripped, after its place for a message."""
    for path in paths:
        with expecting(path, "text"):
            stripped = [line.strip() for line in TextFile(path)]
        yield from ((f"{path}, line {n}", line) for n, line in enumerate(stripped, 1) if line)


def table_rows(path: Path, text_column: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's cells by column, after its place for a message."""
    for record in Table(path, {"text": text_column}):
        place = f"{path}, row {record.number}"
        if record.error:
            raise InputError(f"{place}: {record.error}")
        yield place, record.cells | {text_column: record.text("text") or ""}


def three_lines(path: Path, labels: Mapping[str, str]) -> Iterator[tuple[str, str, str, str]]:
    """The words before, of and after each target, and its label. `labels` is by spelling."""
    layout = f"three lines: a text with {PLACEHOLDER}, its target, and one of {', '.join(labels)}"
    found = list(lines(path))
    for first in range(0, len(found), 3):
        with expecting(found[first][0], layout):
            text, target, spelling = (line for _, line in found[first : first + 3])
            before, after = text.split(PLACEHOLDER, 1)
            label = labels[spelling]
        yield before, target, after, label
