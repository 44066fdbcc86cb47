"""Find a sheet's header among titles and data, and name its columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from itmsc.data.records import is_blank, plain_name
from itmsc.data.spreadsheets import RawRow

Rows = Callable[[], Iterator[RawRow]]

HEADER_ROWS = 30  # how far down a header may stand
_OTHER_NAMES = re.compile(r"(?:tweet|post|user)?(?:id|url|link|name)|author|user")


class Header(NamedTuple):
    reading: int  # which of the ways to split the file found it
    row: RawRow
    named: bool  # whether it names a column that is needed; if not, it only has a header's shape


def _width(row: RawRow) -> int:
    return max((place for place, cell in enumerate(row.cells, 1) if not is_blank(cell)), default=0)


def _is_figure(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(re.fullmatch(r"\s*\d[\d\s.,:/TZ+-]*", cell))
    return cell is not None


def _by_shape(rows: list[RawRow]) -> tuple[int, RawRow]:
    """The usual width of the rows, and the first that has it."""
    usual = Counter(map(_width, reversed(rows))).most_common(1)[0][0]
    return usual, next(row for row in rows if _width(row) >= usual)


def _heads_prose(rows: list[RawRow], header: RawRow, name: Any) -> bool:
    """Whether the cells under a name are mostly several words, as posts are and kinds are not."""
    place = [str(cell) for cell in header.cells].index(str(name))
    below = [str(row.cells[place : place + 1]) for row in rows if row.number > header.number]
    return sum(" " in cell for cell in below) > len(below) / 2


def find_header(
    readings: Sequence[Rows],
    roles_of: Callable[[list[Any]], dict[str, str]],
    needed: Iterable[str],
    chosen: bool,
) -> Header | None:
    """The row that names the most roles, among those that cannot be data. None if there is no row.

    A cell that reads “Tweet” does not make a header of a row that stands under one, unless the
    user has `chosen` that name.
    """
    tops = [[row for row in islice(rows(), HEADER_ROWS) if _width(row)] for rows in readings]
    shapes = {reading: _by_shape(rows) for reading, rows in enumerate(tops) if rows}
    if not shapes:
        return None
    rivals = [r for usual, r in shapes.values() if usual > 1 and not any(map(_is_figure, r.cells))]

    best: dict[tuple[int, ...], Header] = {}
    for reading, rows in enumerate(tops):
        for row in rows:
            names = [cell for cell in row.cells if not is_blank(cell)]
            roles = roles_of(names)
            if not roles.keys() & needed or _is_figure(row.cells[0]):
                continue
            others = sum(bool(_OTHER_NAMES.fullmatch(plain_name(name))) for name in names)
            known = len(roles) + others
            above = [r for r in rows if r.number < row.number and _width(r) >= _width(row)]
            under = any(r.number < row.number and _width(r) >= _width(row) for r in rivals)
            titled = len(above) < 2 and "text" in roles and _heads_prose(rows, row, roles["text"])
            sure = not under or known >= _width(row)
            if sure or titled or chosen:
                merit = (sure, known, len(names) > 1, -row.number, len(names))
                best.setdefault(merit, Header(reading, row, named=True))
    if best:
        return best[max(best)]
    reading = max(shapes, key=lambda each: shapes[each][0])
    return Header(reading, shapes[reading][1], named=False)


def column_names(header: RawRow) -> list[str]:
    """Distinct names. A blank or repeated one is told apart by its place."""
    given = [None if is_blank(cell) else str(cell) for cell in header.cells]
    spelt, names = set(filter(None, given)), dict[str, None]()
    for place, name in enumerate(given, 1):
        if name is None or name in names:
            name = f"{name or 'column'}_{place}"
            while name in spelt or name in names:
                name += "_"
        names[name] = None
    return list(names)
