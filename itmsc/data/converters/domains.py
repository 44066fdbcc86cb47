"""Sentiment toward a target in three domains: airlines, business headlines and restaurants."""

import ast
import html
import re
from pathlib import Path

from itmsc.config import LABELS
from itmsc.data.converters.conversion import Conversion, first_mention, split_of, target_row
from itmsc.data.converters.originals import expecting, lines, table_rows, three_lines
from itmsc.errors import InputError
from itmsc.inputs.mentions import PLACEHOLDER
from itmsc.results import Span

_LABELS = {spelling: label for label in LABELS for spelling in (label, label.capitalize())}
_HANDLES = {
    "American": "AmericanAir",
    "Delta": "JetBlue",  # the original files JetBlue's tweets under this name
    "Southwest": "SouthwestAir",
    "United": "united",
    "US Airways": "USAirways",
    "Virgin America": "VirginAmerica",
}
_MARKED = re.compile(r"(.*)\[ASP\](.+)\[ASP\](.*) !sent! (\w+)")

Mentions = list[tuple[str, Span | None, str]]  # text, span and label


def _add_once_each(made: Conversion, name: str, buckets: int, mentions: Mentions) -> None:
    seen = set()
    for text, span, label in mentions:
        if not span:
            made.skipped["the target is not a whole word of the text"] += 1
        elif (text, span) in seen:
            made.skipped["it repeats an earlier row"] += 1
        else:
            seen.add((text, span))
            file = f"targeted-text/{name}-{split_of(text, buckets)}.jsonl"
            made.files[file].append(target_row(text, span, label=label))


def airlines(made: Conversion, path: Path) -> None:
    mentions: Mentions = []
    for place, cells in table_rows(path, "text"):
        with expecting(place, "an airline, its airline_sentiment and that label's confidence"):
            handle, label = _HANDLES[cells["airline"]], _LABELS[cells["airline_sentiment"]]
            text = html.unescape(cells["text"]).strip().replace("\r\n", "\n")
            if float(cells["airline_sentiment_confidence"]) < 1:
                made.skipped["the labellers disagreed"] += 1
            else:
                mentions.append((text, first_mention(f"@?{handle}", text), label))
    _add_once_each(made, "airlines", 20, mentions)


def sentfin(made: Conversion, path: Path) -> None:
    mentions: Mentions = []
    for place, cells in table_rows(path, "Title"):
        with expecting(place, "a Title and its Decisions"):
            text, decisions = cells["Title"].strip(), cells["Decisions"]
        try:
            mentions += [
                (text, first_mention(re.escape(name.strip()), text), _LABELS[label])
                for name, label in ast.literal_eval(decisions).items()
            ]
        except (AttributeError, KeyError, SyntaxError, TypeError, ValueError):
            made.skipped["the Decisions are not names with their labels"] += 1
    _add_once_each(made, "sentfin", 25, mentions)


def mams(made: Conversion, train: Path, dev: Path) -> None:
    def add(split: str, before: str, target: str, after: str, label: str) -> None:
        span = len(before), len(before + target)
        row = target_row(before + target + after, span, label=label)
        made.files[f"targeted-text/mams-{split}.jsonl"].append(row)

    for before, target, after, label in three_lines(train, _LABELS):
        add("train", before, target, after.replace(PLACEHOLDER, target), label)
    for place, line in lines(dev):
        if not (found := _MARKED.fullmatch(line)) or found[4] not in _LABELS:
            raise InputError(
                f"{place}: Expected a text with [ASP]a target[ASP], !sent! and a label."
            )
        add("dev", found[1], found[2], found[3], _LABELS[found[4]])
