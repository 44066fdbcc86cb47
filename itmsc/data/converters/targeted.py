"""Sentiment toward a target, without pictures."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from itmsc.config import LABELS
from itmsc.data.converters.conversion import Conversion, bucket, first_mention, target_row
from itmsc.data.converters.originals import expecting, lines, three_lines
from itmsc.data.tables import read_json_lines
from itmsc.inputs.mentions import PLACEHOLDER

_SIGNS = dict(zip(("-1", "0", "1"), LABELS, strict=True))
_FIVE_POINTS = _SIGNS | {"-2": "negative", "2": "positive"}
_TOPIC_WORDS = {**{label: label for label in LABELS}, "off topic": None}
_NEWS_POLARITIES = dict(zip((2, 4, 6), LABELS, strict=True))


def _topic_tweets(
    paths: Iterable[Path], labels: Mapping[str, str | None]
) -> Iterator[tuple[str, str, str | None]]:
    """Each line's topic, tweet and label. `labels` is by spelling."""
    layout = f"an id, a topic, one of {', '.join(labels)} and a tweet, between tabs"
    for place, line in lines(*paths):
        with expecting(place, layout):
            _, topic, score, text, *_ = line.split("\t")
            label = labels[score]
        yield topic, text, label


def _mentioned(made: Conversion, topic: str, text: str, label: str | None) -> list[dict[str, Any]]:
    if label and (span := first_mention(re.escape(topic), text)):
        return [target_row(text, span, label=label)]
    made.skipped["the topic is not in the tweet" if label else "it is labelled off topic"] += 1
    return []


def _topic_rows(made: Conversion, *paths: Path) -> Iterator[dict[str, Any]]:
    for topic, text, label in _topic_tweets(paths, _FIVE_POINTS):
        # Only some files quote their cells, so a CSV reader would misread a tweet's own quotes.
        if text.startswith('"') and text.endswith('"'):
            text = text[1:-1].replace('""', '"')
        yield from _mentioned(made, topic, html.unescape(text), label)


def semeval2015(made: Conversion, *paths: Path) -> None:
    for topic, text, label in _topic_tweets(paths, _TOPIC_WORDS):
        for row in _mentioned(made, topic, html.unescape(text), label):
            made.files["targeted-text/semeval2015-topics-train.jsonl"].append(row)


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
    for before, target, after, label in three_lines(path, _SIGNS):
        before, target = f"{before.strip().lower()} ", target.lower()
        text = f"{before}{target} {after.strip().replace(PLACEHOLDER, target).lower()}"
        row = target_row(text, (len(before), len(before + target)), label=label)
        made.files[f"targeted-text/{name}-train.jsonl"].append(row)


dong2014 = partial(_three_lines, "dong2014")
laptops = partial(_three_lines, "laptops")
restaurants = partial(_three_lines, "restaurants")
