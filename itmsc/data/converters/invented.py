"""Invented tweets that set two targets side by side, which the public sets seldom do."""

import random
import re
import tomllib
from pathlib import Path

from itmsc.config import LABELS
from itmsc.data.converters.conversion import Conversion, target_row
from itmsc.data.converters.originals import expecting
from itmsc.data.entities import names, read_entities
from itmsc.errors import InputError

_TWEETS = 3000
_LABEL_WEIGHTS = (2, 1, 2)
_LINKS = (", ", ", ", ". ", " but ", ", but ", " and ", " while ", ", meanwhile ", " - ", "; ")
_CLAUSE = re.compile(r"(.*)\[(.+)\](.*)")


def _read(path: Path) -> dict[str, list[tuple[str, ...]]]:
    """Each label's clauses, as the words before, of and after the target."""
    with expecting(path, "TOML with each label's clauses, and a [target] in every clause"):
        texts = tomllib.loads(path.read_text("utf-8-sig"))
        split = {label: re.split(r"[|\n]", texts[label].strip()) for label in LABELS}
        return {label: [_CLAUSE.findall(each)[0] for each in split[label]] for label in LABELS}


def clauses(made: Conversion, path: Path) -> None:
    stock, rng = _read(path), random.Random(0)
    tagged = made.folder / "tweet-entities/train.txt"
    if not tagged.is_file():
        raise InputError(f"Convert gmner into “{made.folder}” first: it supplies the names.")
    tweets = read_entities(tagged)
    known = {kind: names(tweets, kind) for kind in ("PER", "ORG", "LOC")}
    for _ in range(_TWEETS):
        text, targets = "", []
        for label in rng.choices(LABELS, _LABEL_WEIGHTS, k=2):
            before, target, after = rng.choice(stock[label])
            if known.get(target):
                target = rng.choice(known[target])
                target = "@" + target.replace(" ", "") if rng.random() < 0.15 else target
            text += (rng.choice(_LINKS) if text else "") + before
            targets.append(((len(text), len(text + target)), label))
            text += target + after
        text = text[0].upper() + text[1:] if rng.random() < 0.7 and text[0].isascii() else text
        made.files["targeted-text/invented-train.jsonl"] += [
            target_row(text, span, label=label) for span, label in targets
        ]
