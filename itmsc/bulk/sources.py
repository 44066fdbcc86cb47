"""Records from what a Python program holds: a data frame, dicts or strings."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

from itmsc.bulk.job import require_picture_column
from itmsc.data.records import Record, check_roles, field_names, find_roles, is_blank
from itmsc.data.tables import require_roles
from itmsc.errors import InputError


def _record(number: int, row: Any, chosen: Mapping[str, str]) -> Record:
    if isinstance(row, str) or is_blank(row):
        return Record(number, {"text": row}, {"text": "text"})
    if not isinstance(row, Mapping):
        return Record(number, {}, {}, f"A row must be text or a dict, not {type(row).__name__}.")
    names = list(field_names(row))
    roles = find_roles(names, chosen)
    try:
        require_roles("The row", names, roles, {"text": chosen.get("text", "")})
    except InputError as error:
        return Record(number, dict(row), roles, str(error))
    return Record(number, dict(row), roles)


def memory_records(rows: Any, chosen: Mapping[str, str]) -> Iterator[Record]:
    check_roles(chosen)
    if hasattr(rows, "itertuples"):  # pandas
        names = list(rows.columns)
        if len(set(names)) < len(names):
            raise InputError("The data frame has two columns of one name. Rename one.")
        rows = (dict(zip(names, row, strict=True)) for row in rows.itertuples(False, None))
        records = (_record(number, row, chosen) for number, row in enumerate(rows, 1))
        if first := next(records, None):
            require_roles("The data frame", names, first.roles, chosen)
        return chain([first] if first else [], records)
    if isinstance(rows, Mapping | bytes) or not isinstance(rows, Iterable):
        raise InputError(
            "A table is a path, a pandas DataFrame, or an iterable of dicts or strings, "
            f"not {type(rows).__name__}."
        )
    return (_record(number, row, chosen) for number, row in enumerate(rows, 1))


def naming_pictures(records: Iterator[Record]) -> Iterator[Record]:
    """The same records, once one is seen to have a picture column."""
    seen = []
    for record in records:
        seen.append(record)
        if "image" in record.roles:
            break
    if seen:
        require_picture_column(seen[-1].roles)
    return chain(seen, records)
