"""Sentiment toward a target, without pictures."""

import html
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from itmsc.config import LABELS
from itmsc.data.converters.conversion import Conversion, bucket, target_row
from itmsc.data.converters.originals import expecting, lines
from itmsc.data.tables import read_json_lines
from itmsc.inputs.mentions import PLACEHOLDER

_SIGNS = dict(zip(("-1", "0", "1"), LABELS, strict=True))
_FIVE_POINTS = _SIGNS | {"-2": "negative", "2": "positive"}
_NEWS_POLARITIES = dict(zip((2, 4, 6), LABELS, strict=True))


def _topic_rows(made: Conversion, *paths: Path) -> Iterator[dict[str, Any]]:
    for place, line in lines(*paths):
        with expecting(place, "an id, a topic, a score from -2 to 2 and a tweet, between tabs"):
            _, topic, score, text, *_ = line.split("\t")
            label = _FIVE_POINTS[score]
        # Only some files quote their cells, so a CSV reader would misread a tweet's own quotes.
        if text.startswith('"') and text.endswith('"'):
            text = text[1:-1].replace('""', '"')
        text = html.unescape(text)
        if topic and (found := re.search(rf"(?<!\w){re.escape(topic)}(?!\w)", text, re.I)):
            yield target_row(text, found.span(), label=label)
        else:
            made.skipped["the topic is not in the tweet"] += 1


def semeval2016(made: Conversion, *paths: Path) -> None:
    for row in _topic_rows(made, *paths):
        made.files["targeted-text/semeval2016-topics-train.jsonl"].append(row)


def semeval2017(made: Conversion, path: Path) -> None:
    for row in _topic_rows(made, path):
        if bucket(row["text"], 8):
            made.skipped["it is outside the one-in-eight sample"] += 1
        else:
            made.files["targeted-text/semeval2017-topics-dev.jsonl"].append(row)


def newsmtsc(made: Conversion, path: Path) -> None:
    with expecting(path, "JSON Lines"):
        sentences = list(read_json_lines(path))
    for number, sentence in enumerate(sentences, 1):
        with expecting(f"{path}, row {number}", "a NewsMTSC sentence with its targets"):
            for target in sentence["targets"]:
                span, label = (target["from"], target["to"]), _NEWS_POLARITIES[target["polarity"]]
                row = target_row(sentence["sentence_normalized"], span, label=label)
                made.files["targeted-text/newsmtsc-train.jsonl"].append(row)


def _three_lines(name: str, made: Conversion, path: Path) -> None:
    layout = f"three lines: a text with {PLACEHOLDER}, its target, and -1, 0 or 1"
    found = list(lines(path))
    for first in range(0, len(found), 3):
        with expecting(found[first][0], layout):
            text, target, sign = (line for _, line in found[first : first + 3])
            before, after = (part.strip() for part in text.split(PLACEHOLDER, 1))
            before, target = f"{before.lower()} ", target.lower()
            text = f"{before}{target} {after.replace(PLACEHOLDER, target).lower()}"
            row = target_row(text, (len(before), len(before + target)), label=_SIGNS[sign])
        made.files[f"targeted-text/{name}-train.jsonl"].append(row)


dong2014 = partial(_three_lines, "dong2014")
laptops = partial(_three_lines, "laptops")
restaurants = partial(_three_lines, "restaurants")
