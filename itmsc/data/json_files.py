"""Stream the values of JSON Lines, of a JSON array, or of the script in an X archive."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from itmsc.data.spreadsheets import BAD_BYTES, RawRow, TextFile
from itmsc.errors import InputError

_BLOCK = 2**16
_ASSIGNMENT = r"\s*(?:window\.|var )[\w.]+\s*=\s*"  # window.YTD.tweets.part0 = [...]
_BETWEEN_VALUES = re.compile(r"[\s,;]*")
_LINE_SUFFIXES = (".jsonl", ".ndjson")


def is_json(path: Path, head: str) -> bool:
    named = path.suffix.lower() in (".json", ".js", *_LINE_SUFFIXES)
    return named or bool(re.match(rf'(?:{_ASSIGNMENT})?[\s\[]*\{{\s*"[^"]*"\s*:', head))


def has_value_a_line(path: Path, head: str) -> bool:
    first = head.lstrip().partition("\n")[0].strip()
    if first.startswith("[") or first == "{" or re.match(_ASSIGNMENT, first):
        return False
    return path.suffix.lower() in _LINE_SUFFIXES or first.endswith("}")


def line_values(file: TextFile) -> Iterator[RawRow]:
    """Each row's one cell is the line's object. A bad line is one bad row."""
    for number, line in file.lines():
        if not line.strip():
            continue
        try:
            value = json.loads(line)
            error = None if isinstance(value, dict) else "The line is not a JSON object."
        except (ValueError, RecursionError) as cause:
            error = f"The line is not valid JSON ({cause})."
        if BAD_BYTES in line:
            error = file.complaint(f"Line {number}")
        yield RawRow(number, [{} if error else value], error)


def document_values(file: TextFile) -> Iterator[RawRow]:
    """The values at the top of a file, with those of an array one at a time, numbered by line."""
    blocks, decoder = file.blocks(_BLOCK), json.JSONDecoder(strict=False)
    text, at, line, in_array = re.sub(f"^{_ASSIGNMENT}", "", next(blocks)), 0, 1, False

    def read_more() -> bool:
        """Double what is held, so that a long value is not parsed over and over."""
        nonlocal text, at
        more = "".join(next(blocks, "") for _ in range(1 + (len(text) - at) // _BLOCK))
        text, at = text[at:] + more, 0
        return bool(more)

    def advance(to: int) -> None:
        nonlocal at, line
        at, line = to, line + text.count("\n", at, to)

    def refusal(at_line: int, cause: str) -> InputError:
        return InputError(f"“{file.path.name}” is not valid JSON at line {at_line}: {cause}.")

    while at < len(text) or read_more():
        advance(_BETWEEN_VALUES.match(text, at).end())  # type: ignore[union-attr]
        if at == len(text):
            continue
        if text[at] == ("]" if in_array else "["):
            at, in_array = at + 1, not in_array
            continue
        try:
            value, end = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            failing_line = line + text.count("\n", at, error.pos)
            may_be_cut = error.pos > len(text) - 16 or error.msg.startswith("Unterminated")
            if may_be_cut and read_more():
                continue
            raise refusal(failing_line, error.msg) from error
        except (ValueError, RecursionError) as error:
            raise refusal(line, str(error)) from error
        spoilt = text.find(BAD_BYTES, at, end) >= 0
        yield RawRow(line, [value], file.complaint(f"Line {line}") if spoilt else None)
        advance(end)
    if in_array:
        raise refusal(line, "the array is not closed, so the file may be cut short")


def read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    """The objects of a file in which every line must be one."""
    for row in line_values(TextFile(path)):
        if row.error:
            raise InputError(f"{path}, line {row.number}: {row.error}")
        yield row.cells[0]
