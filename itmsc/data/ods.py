"""Stream an ODS sheet. The libraries hold it whole, and lose how its cells are shown."""

import datetime
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import iterparse

from itmsc.data.spreadsheets import RawRow

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "table", "text")
)
_MOST_ROWS, _MOST_COLUMNS, _MOST_SPACES = 2**20, 2**14, 1000
_DURATION = r"(-?)PT(\d+)H(\d+)M([\d.]+)S"


def _elements(path: Path) -> Iterator[tuple[str, Element]]:
    """Each element as it starts and as it ends. A row is forgotten once it has been seen."""
    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        parents: list[Element] = []
        for event, element in iterparse(content, ("start", "end")):
            yield event, element
            if event == "start":
                parents.append(element)
            elif parents.pop().tag == _TABLE + "table-row":
                parents[-1].remove(element)


def ods_sheets(path: Path) -> dict[str, bool]:
    """Each sheet's name, and whether it is hidden."""
    hidden, sheets = set(), {}
    for event, element in _elements(path):
        if event == "end" and element.tag == _STYLE + "style":
            if any(part.get(_TABLE + "display") == "false" for part in element):
                hidden.add(element.get(_STYLE + "name"))
        elif event == "start" and element.tag == _TABLE + "table":
            sheets[element.get(_TABLE + "name", "")] = element.get(_TABLE + "style-name") in hidden
    return sheets


def _text(element: Element) -> str:
    if element.tag == _TEXT + "s":
        return " " * min(int(element.get(_TEXT + "c", 1)), _MOST_SPACES)
    own = {_TEXT + "tab": "\t", _TEXT + "line-break": "\n"}.get(element.tag, element.text or "")
    return own + "".join(_text(child) + (child.tail or "") for child in element)


def _cell(cell: Element) -> tuple[Any, str | None]:
    """A value and its number format."""
    kind = cell.get(_OFFICE + "value-type")
    shown = "\n".join(map(_text, cell.findall(_TEXT + "p")))
    if kind in ("float", "currency", "percentage") and not re.fullmatch(r"0\d+", shown):
        number = float(cell.get(_OFFICE + "value", "nan"))
        return number, "0.00%" if kind == "percentage" else None
    if kind == "date":
        text = cell.get(_OFFICE + "date-value", "")
        return (datetime.datetime if "T" in text else datetime.date).fromisoformat(text), None
    if span := re.fullmatch(_DURATION, cell.get(_OFFICE + "time-value", "")):
        seconds = int(span[2]) * 3600 + int(span[3]) * 60 + float(span[4])
        return datetime.timedelta(seconds=-seconds if span[1] else seconds), None
    if kind == "boolean":
        return cell.get(_OFFICE + "boolean-value") == "true", None
    return shown or None, None


def _row(number: int, element: Element) -> RawRow:
    values: list[Any] = []
    formats, formulas, start = {}, {}, 0
    for cell in element:
        end = start + int(cell.get(_TABLE + "number-columns-repeated", 1))
        (value, number_format), formula = _cell(cell), cell.get(_TABLE + "formula")
        for place in range(start, min(end, _MOST_COLUMNS)) if value is not None or formula else ():
            values += [None] * (place - len(values)) + [value]
            if number_format:
                formats[place] = number_format
            if formula:
                formulas[place] = formula.removeprefix("of:")
        start = end
    return RawRow(number, values, None, formats, formulas)


def ods_rows(path: Path, name: str) -> Iterator[RawRow]:
    inside, number = False, 1
    for event, element in _elements(path):
        if element.tag == _TABLE + "table" and element.get(_TABLE + "name", "") == name:
            if inside:
                return
            inside = True
        elif inside and event == "end" and element.tag == _TABLE + "table-row":
            row = _row(number, element)
            end = number + int(element.get(_TABLE + "number-rows-repeated", 1))
            if row.cells and end > _MOST_ROWS + 1:
                raise ValueError(f"a sheet has more than {_MOST_ROWS:,} rows")
            yield from (row._replace(number=n) for n in (range(number, end) if row.cells else ()))
            number = end
