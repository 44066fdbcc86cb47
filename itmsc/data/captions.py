"""Caption files, and the rules for which captions a captioner may learn from."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from itmsc.config import CAPTION_WORDS
from itmsc.data.images import ImageRef, ImageSource
from itmsc.data.tables import read_json_lines
from itmsc.errors import InputError

MIN_WORDS = 4

_PEOPLE = "m[ae]n|wom[ae]n|boys?|girls?|guys?|lad(?:y|ies)|people|person|(?:fe)?males?|child|kids?"
LOOKS = (
    "beautiful|pretty|handsome|sexy|attractive|gorgeous|cute|adorable|lovely|ugly|fat|obese|"
    "overweight|chubby|heavyset|heavy set|skinny|slim|muscular|bald|balding|busty|scantily|naked|"
    "nude|topless|breasts?|cleavage|skinned|asians?|africans?|caucasian|hispanic|latin[oa]|oriental|"
    rf"ethnic|arab|(?:black|white|hot|thin|indian|chinese|japanese|mexican|eastern) (?:{_PEOPLE})"
)
# Refusals, and quoted writing, which a small decoder could only make up.
_UNFOUNDED = "no image|not? (?:a )?(?:picture|photo)|sorry|cannot|i|you|says?|saying|reads?|named"
_UNWANTED = re.compile(rf"\b(?:{LOOKS}|{_UNFOUNDED}|the words?)\b")


@dataclass(frozen=True)
class CaptionGroup:
    """Captions of one picture, which may itself be absent."""

    captions: list[str]
    photo: ImageRef | None = None


def read_caption_file(path: Path) -> dict[str, list[str]]:
    """A JSON object from picture name to a caption or a list of captions."""
    try:
        entries = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot read {path} as JSON from picture to caption: {error}") from error
    return {name: text if isinstance(text, list) else [text] for name, text in entries.items()}


def read_groups(path: Path, image_source: ImageSource | None = None) -> list[CaptionGroup]:
    if path.suffix == ".json":
        return [CaptionGroup(captions) for captions in read_caption_file(path).values()]
    groups = []
    for row in read_json_lines(path):  # a label file has one `caption`, and an `id` for its picture
        name = row.get("image") or str(row.get("id"))
        photo = ImageRef(image_source, name) if image_source else None
        groups.append(CaptionGroup(row.get("captions") or [row["caption"]], photo))
    return groups


def caption_words(caption: str) -> list[str]:
    return re.findall(r"[^\W_]+(?:'s)?", caption.lower().replace(" 's", "'s"))


def common_words(captions: Iterable[str]) -> set[str]:
    """Words that writers spell in lower case more often than not, which leaves out names."""
    spellings = Counter(word for text in captions for word in re.findall(r"\w+", text)[1:])
    return {"a", "an"} | {
        word
        for word, count in spellings.items()
        if word.islower() and count >= max(2, spellings[word.title()])
    }


def fit_to_learn(caption: str, vocabulary: set[str] | None) -> bool:
    """Whether a caption is of a usable length, names nobody and remarks on nobody's looks."""
    words = caption_words(caption)
    return (
        MIN_WORDS <= len(words) <= CAPTION_WORDS
        and (vocabulary is None or all(word.removesuffix("'s") in vocabulary for word in words))
        and not _UNWANTED.search(" ".join(words))
    )
