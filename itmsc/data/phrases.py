"""Facts about boxed phrases that both the locator's training and its evaluation need."""

import re
from collections import defaultdict
from collections.abc import Iterable

from itmsc.data.examples import Example

_ONE_PERSON = {"man", "woman", "boy", "girl", "guy", "lady", "person", "child", "kid", "player"}


def phrase_text(example: Example) -> str:
    target = example.target
    return target if isinstance(target, str) else example.text[slice(*target)]


def _stems(text: str) -> list[str]:
    return [word.removesuffix("s") for word in re.findall(r"[a-z]+", text.lower())]


def head_noun(example: Example) -> str:
    return "".join(_stems(phrase_text(example))[-1:])


def is_one_person(example: Example) -> bool:
    """Whether a name could stand in for the phrase."""
    alone = len(example.boxes or []) == 1 and not phrase_text(example).lower().endswith("s")
    return alone and example.kind == "people" and head_noun(example) in _ONE_PERSON


def picture_words(examples: Iterable[Example]) -> dict[str | None, set[str]]:
    """For each picture, the stems in its captions and the kinds of its phrases."""
    words: dict[str | None, set[str]] = defaultdict(set)
    for example in examples:
        words[example.image].update([*_stems(example.text), f"<{example.kind}>"])
    return words
