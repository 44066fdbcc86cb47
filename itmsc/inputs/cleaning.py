"""Bring typed tweets and pre-tokenised benchmark text to one spelling."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import cache

import emoji

from itmsc.inputs.alignment import AlignedText, Span

URL = r"(?i)\b(?:https?://|www\.|pic\.twitter\.com/)\S*"
RETWEET = r"\bRT @\w+:?"

_ENTITY = r"&#?\w{1,8} ?;"
# Combining accents, the voicing marks of kana, and the vowels and finals of decomposed Hangul.
_DECOMPOSED = r"(?s).[\u0300-\u036f\u1160-\u11ff\u3099\u309a]{1,8}"
_INVISIBLE = r"[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]+"
# Some exports write a line break as the two characters \n. A Windows path is matched to be kept.
_WRITTEN_BREAK = r"\b[A-Z]:\\(?![rn][^a-z])\S*|(?:\\[rn])+"
# The emoji library takes quadratic time over joined emoji, so it gets one short run at a time.
_EMOJI_RUN = r"[#*0-9]?[^\x00-\x7f]{1,256}"

# Blocks that hold bold, italic, script, wide, circled, squared and small-capital letters.
_STYLED = (
    "[\u0262\u026a\u0274\u0280\u028f\u0299\u029c\u029f\u1d00-\u1d22\ua730\ua731\ua7af\u2102-\u2121"
    "\u2124-\u2134\u24b6-\u24e9\uff01-\uff5e\U0001d400-\U0001d7ff\U0001f130-\U0001f189](?!\ufe0f)"
)
_STRUCK_OR_UNDERLINED = "[\u0305\u0332-\u0338]+"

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


def _plain_letter(styled: str) -> str:
    named = re.search(r"(?:SMALL CAPITAL|CAPITAL LETTER) ([A-Z])$", unicodedata.name(styled, ""))
    if named:  # NFKC leaves small capitals and white-on-black letters as they are
        return named[1].lower() if named[0].startswith("SMALL") else named[1]
    plain = unicodedata.normalize("NFKC", styled)
    return plain if len(plain) == 1 else styled


def normalise(text: AlignedText) -> AlignedText:
    """Undo what changes no word: entities, accent forms, styled letters, quotes and spacing."""
    return (
        text.sub(_ENTITY, _unescape)
        .sub(_WRITTEN_BREAK, lambda found: " " if found.startswith("\\") else found)
        .sub(_INVISIBLE, "")
        .sub(_STYLED, _plain_letter)
        .sub(_STRUCK_OR_UNDERLINED, "")
        .sub(_DECOMPOSED, lambda letter: unicodedata.normalize("NFC", letter))
        .sub("[\u2018\u2019\u02bc`]", "'")
        .sub("[\u201c\u201d]|''", '"')
        .sub(r"\s+", " ")
    )


@cache
def _emoji_name(symbol: str) -> str:
    name = emoji.demojize(symbol, delimiters=("", ""))
    return re.sub(r"_[a-z-]+_skin_tone", "", name).replace("_", " ")


def _emoji_names(text: str) -> Iterator[tuple[int, int, str]]:
    """Spell emoji out, since the encoder has seen their names far more often than their bytes."""
    previous, previous_end = "", 0
    for run in re.finditer(_EMOJI_RUN, text):
        for found in emoji.emoji_list(run[0]):
            start, end = run.start() + found["match_start"], run.start() + found["match_end"]
            name = _emoji_name(found["emoji"])
            repeated = name == previous and not text[previous_end:start].strip()
            yield start, end, "" if repeated else f" ({name}) "
            previous, previous_end = name, end


def clean(text: AlignedText, keep: Span | None = None) -> AlignedText:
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
    return clean(AlignedText.of(caption)).text.rstrip(".")


def matching_phrase(cleaned: str) -> str:
    """A cleaned tweet or target as SigLIP matches it best: bare words, hashtags split up."""
    phrase = re.sub(RETWEET, " ", cleaned)
    phrase = re.sub(r"[#@]\w+", lambda tag: re.sub(r"(?<=[a-z])(?=[A-Z\d])|_", " ", tag[0]), phrase)
    words = re.findall(r"\w+(?:'\w+)?", phrase.lower())
    return " ".join(words[1:] if len(words) > 1 and words[0] in ("a", "an", "the") else words)
