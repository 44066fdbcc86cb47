"""Bring typed tweets and pre-tokenised benchmark text to one spelling."""

import html
import re
import unicodedata
from collections.abc import Iterator

import emoji

from itmsc.text.mapped import Mapped, Span

URL = r"(?i)\b(?:https?://|www\.|pic\.twitter\.com/)\S*"
RETWEET = r"\bRT @\w+:?"

_ENTITY = r"&#?\w{1,8} ?;"
# Combining accents, the voicing marks of kana, and the vowels and finals of decomposed Hangul.
_DECOMPOSED = r"(?s).[\u0300-\u036f\u1160-\u11ff\u3099\u309a]{1,8}"
_INVISIBLE = r"[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]+"

# Spaces that a tokeniser put in and that nobody types.
_TOKENISER_SPACES = (
    r"(?<=[#@(])(?<!\w[#@]) (?=\w)",
    r"(?<=\w) (?=' ?(?:s|t|m|d|re|ve|ll|S|T|M|D|RE|VE|LL)\b|n't\b)",
    r"(?<=\w') (?=(?:s|t|m|d|re|ve|ll|S|T|M|D|RE|VE|LL)\b)",
    r" (?=[.,!?;:%)](?: |$))",
    r"(?<=\$) (?=\d)",
)


def _unescape(entity: str) -> str:
    joined = entity.replace(" ", "")
    plain = html.unescape(joined)
    return entity if plain == joined else plain


def normalise(text: Mapped) -> Mapped:
    """Undo differences that a reader cannot see: entities, accent forms, quote styles, spacing."""
    return (
        text.sub(_ENTITY, _unescape)
        .sub(_INVISIBLE, "")
        .sub(_DECOMPOSED, lambda letter: unicodedata.normalize("NFC", letter))
        .sub("[\u2018\u2019\u02bc`]", "'")
        .sub("[\u201c\u201d]|''", '"')
        .sub(r"\s+", " ")
    )


def _emoji_names(text: str) -> Iterator[tuple[int, int, str]]:
    """Spell emoji out, since the encoder has seen their names far more often than their bytes."""
    previous, previous_end = "", 0
    for found in [] if text.isascii() else emoji.emoji_list(text):
        start, end = found["match_start"], found["match_end"]
        name = emoji.demojize(found["emoji"], delimiters=("", ""))
        name = re.sub(r"_[a-z-]+_skin_tone", "", name).replace("_", " ")
        repeated = name == previous and not text[previous_end:start].strip()
        yield start, end, "" if repeated else f" ({name}) "
        previous, previous_end = name, end


def clean(text: Mapped, keep: Span | None = None) -> Mapped:
    """The text as the model reads it. Links are dropped, except one that holds all of `keep`."""
    text = normalise(text)
    start, end = text.from_original(keep) if keep else (-1, -1)
    unlinked = text.replace(
        (*link.span(), "")
        for link in re.finditer(URL, text.text)
        if not (link.start() <= start and end <= link.end())
    )
    text = unlinked if unlinked.text.strip() else text.sub(URL, "link")
    # Square brackets are kept for marking the target.
    text = text.sub(r"(?i)-lrb-|\[", "(").sub(r"(?i)-rrb-|\]", ")")
    text = text.replace(_emoji_names(text.text)).sub("[\ufe0f\u200d]", "").sub(" {2,}", " ")
    for spaces in _TOKENISER_SPACES:
        text = text.sub(spaces, "")
    return text.sub("^ | $", "")


def clean_caption(caption: str) -> str:
    return clean(Mapped.of(caption)).text.rstrip(".")


def matching_phrase(cleaned: str) -> str:
    """A cleaned tweet or target as SigLIP matches it best: bare words, hashtags split up."""
    phrase = re.sub(RETWEET, " ", cleaned)
    phrase = re.sub(r"[#@]\w+", lambda tag: re.sub(r"(?<=[a-z])(?=[A-Z\d])|_", " ", tag[0]), phrase)
    words = re.findall(r"\w+(?:'\w+)?", phrase.lower())
    return " ".join(words[1:] if len(words) > 1 and words[0] in ("a", "an", "the") else words)
