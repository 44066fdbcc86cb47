"""Tell when a post is clearly not in English, the only language that the model reads."""

import re
from functools import cache
from typing import Any

from itmsc.inputs.cleaning import URL

ENGLISH = "en"

_FEWEST_WORDS = 6
_SURE = 0.999


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def detect_language(text: str) -> str:
    """An ISO 639 code, which is "en" unless the post is clearly in another language."""
    words = re.findall(r"[^\W\d_]+", re.sub(URL + r"|[#@]\w+", " ", text[:2000]).lower())
    if len(words) < _FEWEST_WORDS:
        return ENGLISH
    language, probability = _identifier().classify(" ".join(words))
    return str(language) if probability > _SURE else ENGLISH
