"""Read a column of dates, for a chart over time."""

import datetime
import re
from contextlib import suppress
from functools import partial
from typing import Any

from dateutil import parser

_DAY_AND_MONTH = re.compile(r"\s*(\d{1,2})[/.-](\d{1,2})[/.-]\d{2}")
_EPOCH = re.compile(r"(\d{9,10})(?:\d{3})?(?:\.\d+)?")  # seconds or milliseconds
_UNLIKE = (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 3))
_LONGEST = 60


class DateColumn:
    """Whether 01/02/2026 is in January is learnt from the column's other cells, never guessed."""

    def __init__(self) -> None:
        self._orders: set[bool] = set()  # True where a cell must have its day first
        self._in_doubt = False

    def learn(self, cell: Any) -> None:
        if match := _DAY_AND_MONTH.match(str(cell)):
            first, second = int(match[1]), int(match[2])
            if max(first, second) > 12:
                self._orders.add(first > 12)
            elif first != second:
                self._in_doubt = True

    @property
    def ambiguous(self) -> bool:
        return self._in_doubt and len(self._orders) != 1

    def moment(self, cell: Any) -> datetime.datetime | None:
        """The time as written, in whatever zone. None if the cell does not give a whole date."""
        text = str(cell).strip()
        if match := _EPOCH.fullmatch(text):
            return datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=int(match[1]))
        short = bool(_DAY_AND_MONTH.match(text))
        if len(text) > _LONGEST or (short and self.ambiguous):
            return None
        read = partial(parser.parse, text, dayfirst=short and True in self._orders, ignoretz=True)
        try:
            if re.match(r"\d{4}-\d\d-\d\d", text):
                with suppress(ValueError):
                    return datetime.datetime.fromisoformat(text).replace(tzinfo=None)
            # Whatever the cell leaves out is taken from the default, so two defaults expose it.
            one, other = (read(default=default) for default in _UNLIKE)
        except (ValueError, ArithmeticError):
            return None
        return one if one == other else None
