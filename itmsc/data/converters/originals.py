"""Read an original, and say where it departs from its layout."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from itmsc.data.spreadsheets import TextFile
from itmsc.errors import InputError


@contextmanager
def expecting(place: Path | str, layout: str) -> Iterator[None]:
    """Turns a failure to read or parse into an error that names the place and the layout."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read “{place}”: {error.strerror}.") from error
    except (ArithmeticError, LookupError, SyntaxError, TypeError, ValueError) as error:
        cause = f"{error} is missing or not known" if isinstance(error, KeyError) else error
        raise InputError(f"{place}: Expected {layout} ({cause}).") from error


def lines(*paths: Path) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, stripped, after its place for a message."""
    for path in paths:
        with expecting(path, "text"):
            stripped = [line.strip() for line in TextFile(path)]
        yield from ((f"{path}, line {n}", line) for n, line in enumerate(stripped, 1) if line)
