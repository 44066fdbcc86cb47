"""The model-labelled text that ships for training. `shipped/README.md` describes each file."""

import json
from dataclasses import dataclass, replace
from functools import cache

from itmsc.config import LABELS
from itmsc.data import SHIPPED_DATA
from itmsc.data.examples import Example
from itmsc.data.tables import read_json_lines
from itmsc.results import Span


@dataclass(frozen=True)
class PhotoSentence:
    """A post with no opinion. Each target has the kind of picture that shows it, or None."""

    text: str
    targets: dict[Span, str | None]

    @property
    def kinds(self) -> list[str]:
        return [kind for kind in self.targets.values() if kind]


@cache
def word_lists(name: str) -> dict[str, list[str]]:
    """The `names` or the `nouns`, by kind."""
    return dict(json.loads((SHIPPED_DATA / f"{name}.json").read_bytes()))


@cache
def stray_writing() -> list[str]:
    return (SHIPPED_DATA / "stray-writing.txt").read_text("utf-8").splitlines()


def photo_sentences() -> list[PhotoSentence]:
    return [
        PhotoSentence(row["text"], {tuple(each["span"]): each["shows"] for each in row["targets"]})
        for row in read_json_lines(SHIPPED_DATA / "photo-sentences.jsonl")
    ]


def written_posts(name: str) -> list[Example]:
    rows = []
    for row in read_json_lines(SHIPPED_DATA / f"{name}.jsonl"):
        example = Example(row["text"], tuple(row["span"]), LABELS.index(row["label"]))
        rows.append(
            replace(example, entity=row.get("entity"), picture_text=row.get("picture_text"))
        )
    return rows
