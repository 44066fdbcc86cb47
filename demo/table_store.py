"""A run's findings on disk, where they can be filtered, sorted and counted over time."""

import datetime
import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal

from itmsc.bulk import Findings, Record

PAGE_ROWS = 20
Order = Literal["mentions", "table", "negative", "positive", "target", "newest"]

_SHOWN_CHARACTERS = 280
_MOST_PERIODS = 62
_SCHEMA = """
CREATE TABLE posts (post INTEGER PRIMARY KEY, shown TEXT, moment TEXT);
CREATE TABLE rows (
    post INTEGER, place INTEGER, target TEXT, label TEXT, negative REAL, positive REAL, found TEXT,
    PRIMARY KEY (post, place)
);
"""
_MATCHING = """
FROM rows JOIN posts USING (post)
WHERE (:target IS NULL OR target = :target) AND (:label IS NULL OR label = :label)
"""
_MENTIONS_FIRST = "label = 'not mentioned', negative IS NULL"
_ORDERS: dict[Order, str] = {
    "mentions": _MENTIONS_FIRST,
    "table": "post",
    "negative": f"{_MENTIONS_FIRST}, negative DESC",
    "positive": f"{_MENTIONS_FIRST}, positive DESC",
    "target": f"{_MENTIONS_FIRST}, target",
    "newest": f"{_MENTIONS_FIRST}, moment DESC",
}
# Each period's length in hours, and the name of the one that holds a moment.
_PERIODS = {
    "hour": (1, lambda at: f"{at.date()} {at:%H}:00"),
    "day": (24, lambda at: str(at.date())),
    "week": (24 * 7, lambda at: f"{at.isocalendar().year} week {at.isocalendar().week:02}"),
    "month": (24 * 28, lambda at: str(at.date())[:7]),
    "year": (24 * 365, lambda at: str(at.date())[:4]),
}


def _key(target: str | None) -> str | None:
    """Letter case makes no second target. As JSON, any text is fit for SQLite."""
    return None if target is None else json.dumps(target.casefold())


def shortened(cell: Any) -> str:
    text = "" if cell is None else "(picture)" if isinstance(cell, bytes) else str(cell)
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "…"


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as database:
            database.executescript(_SCHEMA)

    def _open(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self.path))

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """What was added is kept however the run ends."""
        with self._open() as database:
            try:
                yield database
            finally:
                database.commit()

    @staticmethod
    def add(
        database: sqlite3.Connection,
        post: int,
        record: Record,
        moment: datetime.datetime | None,
        findings: Findings,
    ) -> None:
        shown = {"where": record.place, "text": shortened(record.value("text"))}
        database.execute(
            "INSERT INTO posts VALUES (?, ?, ?)",
            (post, json.dumps(shown), moment and moment.isoformat()),
        )
        for place, row in enumerate(findings.rows):
            sortable = (row.get("label") or "error", row.get("negative"), row.get("positive"))
            database.execute(
                "INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?, ?)",
                (post, place, _key(row["target"]), *sortable, json.dumps(row)),
            )

    def findings(self, posts: range) -> Iterator[Findings]:
        query = "SELECT found FROM rows WHERE post = ? ORDER BY place"
        with self._open() as database:
            for post in posts:
                yield Findings([json.loads(found) for [found] in database.execute(query, [post])])

    def page(
        self, first: int, target: str | None, label: str | None, order: Order
    ) -> dict[str, Any]:
        given = {"target": _key(target), "label": label, "first": first}
        with self._open() as database:
            [[total]] = database.execute(f"SELECT count(*) {_MATCHING}", given)
            rows = database.execute(
                f"SELECT post, place, shown, found {_MATCHING} "
                f"ORDER BY {_ORDERS[order]}, post, place LIMIT {PAGE_ROWS} OFFSET :first",
                given,
            ).fetchall()
        shown = [
            {**json.loads(found), **json.loads(about), "post": post, "place": place}
            for post, place, about, found in rows
        ]
        return {"first": first, "total": total, "rows": shown}

    def timeline(self, target: str | None) -> dict[str, Any]:
        """Counts of labels in each period, with the empty periods between them."""
        with self._open() as database:
            counted = database.execute(
                f"SELECT substr(moment, 1, 13) AS hour, label, count(*) {_MATCHING} "
                "AND negative IS NOT NULL GROUP BY hour, label ORDER BY hour",
                {"target": _key(target), "label": None},
            ).fetchall()
        undated = sum(count for hour, _, count in counted if not hour)
        dated = [(datetime.datetime.fromisoformat(at), each, n) for at, each, n in counted if at]
        if not dated:
            return {"periods": [], "undated": undated}
        start, hour = dated[0][0], datetime.timedelta(hours=1)
        hours = (dated[-1][0] - start) // hour
        timed = any(at.hour for at, *_ in dated)
        fitting = (
            unit
            for unit, (length, _) in _PERIODS.items()
            if hours < length * _MOST_PERIODS and (timed or length > 1)
        )
        unit = next(fitting, "year")
        length, name = _PERIODS[unit]
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        if hours < length * _MOST_PERIODS:
            counts.update({name(start + n * hour): Counter() for n in range(0, hours, length)})
        for at, label, count in dated:
            counts[name(at)][label] += count
        periods = [{"name": period, "counts": counts[period]} for period in sorted(counts)]
        return {"unit": unit, "periods": periods, "undated": undated}
