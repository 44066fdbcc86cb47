"""One row of a table, the roles that its columns play, and the targets and pictures it names."""

import ast
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from itmsc import limits
from itmsc.data.images import PICTURE_SUFFIX
from itmsc.errors import InputError
from itmsc.inputs.mentions import PLACEHOLDER, Tweet

Roles = Mapping[str, Sequence[str]]

# What each column may be called, best name first.
ROLES: Roles = {
    "text": (
        *("full text", "text", "tweet", "tweet text", "sentence", "post", "content", "message"),
        *("post text", "tweet content", "raw content", "body", "comment"),
    ),
    "target": ("target", "aspect", "targets", "aspect term", "entity"),
    "image": (
        *("image", "picture", "photo", "image path", "image file", "image name", "image id"),
        *("images", "pictures", "photos", "img", "media file", "media files"),
    ),
    "caption": ("caption", "image caption"),
    "picture_text": ("picture text", "image text", "ocr text", "ocr"),
    "label": ("label", "sentiment", "polarity"),
    "span": ("span",),
    "date": (
        *("date", "created at", "timestamp", "date time", "time", "created", "published"),
        *("posted at", "published at", "post date", "tweet date", "date created"),
    ),
}
# Where X keeps the whole of a long post, whose `text` is cut short.
_LONG_TEXT = ("note_tweet.text", "extended_tweet.full_text")
_DEPTH = 4  # of the nested fields that can be named


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    missing = cell is None or type(cell).__name__ in ("NAType", "NaTType")  # the last are pandas'
    return missing or (isinstance(cell, float) and cell != cell)


def nested_value(value: Any, name: Any) -> Any:
    """The field with a name such as `user.name`. Inside a list, each item's."""
    if isinstance(value, list):
        found = [nested_value(item, name) for item in value if isinstance(item, Mapping)]
        return [item for item in found if item is not None] or None
    if not isinstance(value, Mapping):
        return None
    if name in value:
        return value[name]
    outer, dot, inner = str(name).partition(".")
    return nested_value(value.get(outer), inner) if dot else None


def field_names(cells: Mapping[Any, Any], depth: int = _DEPTH) -> Iterator[Any]:
    """The names of a row's cells, with dotted names for what they nest."""
    for name, value in cells.items():
        inner = value[0] if isinstance(value, list) and value else value
        if not isinstance(inner, Mapping) or "bytes" in inner or not depth:
            yield name
        else:
            yield from (f"{name}.{nested}" for nested in field_names(inner, depth - 1))


@lru_cache(maxsize=4096)
def plain_name(name: Any) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).casefold()


def check_roles(chosen: Mapping[str, str], roles: Roles = ROLES) -> None:
    if unknown := chosen.keys() - roles.keys():
        raise InputError(f"“{min(unknown)}” is not a role. The roles are {', '.join(roles)}.")


def find_roles(
    columns: Iterable[Any], chosen: Mapping[str, str], roles: Roles = ROLES
) -> dict[str, str]:
    """Which column plays each role: the one that the user chose, or one with a usual name.

    Choosing "" leaves a role unfilled. Further picture columns are "image 2", "image 3" and so on.
    """
    columns = list(columns)
    spelt = {plain_name(column): column for column in reversed(columns)}

    def named(name: str) -> list[Any]:
        """The envelope round an API's post is gone by now, but a user may still name it."""
        forms = (plain_name(name), re.sub(r"^(?:data|tweet)\.", "", plain_name(name)))
        return [name] if name in columns else [spelt[f] for f in forms if f in spelt][:1]

    found: dict[str, list[Any]] = {role: named(name) for role, name in chosen.items() if name}
    if chosen.get("image") and not found["image"]:
        several = [named(name) for name in chosen["image"].split(",")]
        found["image"] = [column for [column] in several] if all(several) else []
    taken = {plain_name(column) for each in found.values() for column in each}
    free = {name: column for name, column in spelt.items() if name not in taken}
    for role in roles.keys() - chosen.keys():
        usual = [plain_name(name) for name in roles[role]]
        found[role] = [free[name] for name in usual if name in free][:1]
        if role == "image":
            numbered = (name for name in free if name not in usual and name[-1:].isdigit())
            more = sorted(name for name in numbered if name.rstrip("0123456789.") in usual)
            found[role] += [free[name] for name in more]
        if role == "text" and not found[role]:
            inside = (name for name in free if name.rpartition(".")[2] in usual[:2])
            found[role] = [free[name] for name in sorted(inside, key=len)[:1]]
    return {
        role if number == 1 else f"{role} {number}": column
        for role in roles
        for number, column in enumerate(found.get(role, ()), 1)
    }


def with_long_text(cells: Mapping[str, Any], roles: Mapping[str, str]) -> Mapping[str, str]:
    """The roles for one post, which may have its whole text in another field than the rest."""
    for name in (*_LONG_TEXT, "full_text", "text"):
        if roles.get("text") in ("text", "full_text") and nested_value(cells, name):
            return roles if roles["text"] == name else {**roles, "text": name}
    return roles


@dataclass(frozen=True)
class Record:
    number: int  # the line, or the sheet's row, where it starts; in a JSON array, its place
    cells: dict[str, Any]
    roles: Mapping[str, str]
    error: str | None = None
    sheet: str | None = None  # if several are read
    formats: Mapping[str, str] = field(default_factory=dict)  # a workbook's, by column

    @property
    def place(self) -> str:
        return f"Row {self.number}" + (f" of sheet “{self.sheet}”" if self.sheet else "")

    def cell(self, name: str) -> Any:
        return nested_value(self.cells, name)

    def value(self, role: str) -> Any:
        return self.cell(self.roles[role]) if role in self.roles else None

    def text(self, role: str) -> str | None:
        """A cell as text, or None if it is blank."""
        value = self.value(role)
        if isinstance(value, list | dict | bytes):
            raise InputError(f"The {role} must be text, not {type(value).__name__}.")
        return None if is_blank(value) else str(value)


def _as_list(value: Any) -> list[Any] | None:
    """The items of a list, or of one that pandas or JSON wrote out as text."""
    if isinstance(value, str) and re.fullmatch(r"(?s)\s*\[(?:\s*['\"].*)?\]\s*", value):
        with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
            # NumPy leaves out the commas, and JSON may escape its slashes.
            spelt = re.sub(r"(?<=[^\s,\[]')\s+'", ", '", value.strip()).replace("\\/", "/")
            value = ast.literal_eval(spelt[: limits.TEXT_CHARACTERS])
    if getattr(value, "ndim", None) == 1:
        value = value.tolist()
    return [x for x in value if not is_blank(x)] if isinstance(value, list | tuple) else None


def record_targets(record: Record) -> list[Any]:
    """A row's targets: its span if it has one, else its target or its list of them."""
    span = record.value("span")
    if isinstance(span, str) and (pair := re.fullmatch(r"[\[(](\d+),? ?(\d+)[\])]", span)):
        return [(int(pair[1]), int(pair[2]))]
    if offsets := _as_list(span):
        return [tuple(offsets)]
    if (listed := _as_list(record.value("target"))) is not None:
        return listed
    target, text = (record.text("target") or "").strip(), record.text("text") or ""
    parts = [part.strip() for part in re.split("[,;|]", target) if part.strip()]
    # “Nike, Adidas” is a list, unless the post says just that, as with “Earth, Wind & Fire”.
    if len(parts) > 1 and PLACEHOLDER not in text and not Tweet(text).find(target):
        return parts
    return [target] if target else []


def _names_in(cell: str) -> list[str]:
    """A file's name may hold a comma or a space, so a list is split only after its suffixes."""
    ends = rf"(?i)({PICTURE_SUFFIX})(?:\s*[,;|]|\s)\s*"
    lines = re.sub(ends, "\\1\n", cell) if re.search(f"(?i){PICTURE_SUFFIX}", cell) else None
    return lines.splitlines() if lines else re.split("[,;|\n]", cell)


def record_pictures(record: Record) -> list[Any]:
    """The names of a row's pictures, or for a row in memory the pictures themselves."""
    pictures = []
    for role in (role for role in record.roles if role.split()[0] == "image"):
        value = record.value(role)
        listed = _as_list(value)
        if listed is None:
            listed = _names_in(value) if isinstance(value, str) else [value]
        for item in listed:
            if isinstance(item, Mapping):  # as Hugging Face data sets store one
                item = item.get("bytes") or item.get("path")
            if is_blank(item):
                continue
            if isinstance(item, float) and item.is_integer():  # an id in a column that has gaps
                item = int(item)
            named = isinstance(item, str | int | float | os.PathLike)
            pictures.append(str(item).strip() if named else item)
    return pictures
