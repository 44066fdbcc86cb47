"""Tell when a post is clearly not in English, the only language that the model reads."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from itmsc.inputs.cleaning import URL

ENGLISH = "en"

_CHARACTERS = 1000  # of a long post
_NO_LANGUAGE = URL + r"|[#@$]\w+|\bRT\b|&\w+;|\\[rn]"
_OTHER_SCRIPT = r"[^\W\d_\x00-\u02ff\u1d00-\u1eff]{2,}"
# Common in English and in no other language. Posts full of them never load the identifier's 100 MB.
_ENGLISH_WORDS = re.compile(
    "the|and|you|your|with|this|that|have|has|for|not|but|they|their|there|from|are|were|what|when"
    "|why|how|who|just|would|should|could|been|about|it|its|it's|i'm|don't|can't|didn't|of|my|our"
    "|she|his|out|get|got|is|was|to|at|will|than|very|still|again|never|today|love|hate|good|great"
)
_LIKE_ENGLISH = (ENGLISH, "pcm", "zxx")  # Nigerian Pidgin, and no language at all

# How far another language must lead English, in log-likelihood over the root of the length.
_LONG_POST, _LONG_LEAD, _SHORT_LEAD, _NAMES_LEAD = 8, 2.0, 3.5, 5.0


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


def _leader(words: list[str], lead: float) -> str:
    text = f" {' '.join(words).lower()} "
    scores = dict(_identifier().rank(text))
    best = max(scores, key=scores.__getitem__)
    english = max(scores[code] for code in _LIKE_ENGLISH)
    return str(best) if scores[best] - english > lead * len(text.encode()) ** 0.5 else ENGLISH


@lru_cache(maxsize=256)
def detect_language(text: str) -> str:
    """An ISO 639 code, which is "en" unless the post is clearly in another language."""
    plain = unicodedata.normalize("NFKC", text[:_CHARACTERS]).replace("\u2019", "'")
    # A word runs on through the vowel signs of the Indic scripts and Thai, which are not letters.
    words = re.findall(
        r"(?:[^\W\d_]|[\u0900-\u0e7f])+(?:'[a-zA-Z]+)?", re.sub(_NO_LANGUAGE, " ", plain)
    )
    # A capitalised word may be a name, which says nothing of the language round it.
    common = words[:1] + [word for word in words[1:] if not word.istitle()]
    letters = sum(map(len, common))
    other = sum(map(len, re.findall(_OTHER_SCRIPT, " ".join(common))))
    english = sum(bool(_ENGLISH_WORDS.fullmatch(word.lower())) for word in words)
    if other >= 4 and other > letters * (0.6 if english else 0.3):
        return _leader(common, 0)
    if len(set(common)) < 3 and len(words) < _LONG_POST or english >= len(words) / 5:
        return ENGLISH
    if len(words) < _LONG_POST:
        return _leader(common, _SHORT_LEAD)
    return _leader(common, _LONG_LEAD) if len(set(common)) > 3 else _leader(words, _NAMES_LEAD)
