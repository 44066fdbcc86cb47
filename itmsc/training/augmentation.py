"""Changes to a row's text that leave its label true."""

import random
import re
from dataclasses import replace
from functools import cache

from itmsc.data.examples import Example
from itmsc.data.shipped_posts import word_lists

_LONGEST_JOINED = 110  # characters in each of two joined posts
_GROUP = "GROUP"  # stands for any group word in a shipped post
_LINKS = (". ", ", ", " but ", ", and ")


def joined(row: Example, others: list[Example], rng: random.Random) -> Example:
    """The row beside a post of another sentiment, which teaches the model to mind its target."""
    own = row.mention.cleaned.casefold()
    short = (o for o in rng.choices(others, k=20) if len(o.text) <= _LONGEST_JOINED)
    other = next((o for o in short if o.label != row.label and own not in o.text.casefold()), None)
    if other is None or row.clause or len(row.text) > _LONGEST_JOINED or row.mention.whole_post:
        return row
    text, extra, (start, end) = row.mention.post.text, other.mention.post.text, row.mention.place
    link = rng.choice(_LINKS)
    if rng.random() < 0.5:
        lead, rest = "", link.removeprefix(".") + extra
    else:
        lead, rest = extra.rstrip(".") + link, ""
    shift = len(lead)
    return replace(
        row,
        text=lead + text + rest,
        target=(shift + start, shift + end),
        clause=(shift, shift + len(text)),
    )


@cache
def _brands() -> set[str]:
    return set(word_lists("names")["brand"])


@cache
def _nationality_or_religion() -> re.Pattern[str]:
    capitalised = (word for word in word_lists("names")["group"] if word.istitle())
    return re.compile(rf"\b(?:{'|'.join(capitalised)})\b(?= [a-z])")


def with_other_name(row: Example, rng: random.Random) -> Example:
    """The target called by another name of its kind, and any group word changed for another."""
    names, old = word_lists("names"), row.mention.text
    start, end = row.mention.span
    if (slot := row.text.find(_GROUP)) >= 0 and row.kind == _GROUP.lower():
        return row.edited((slot, slot + len(_GROUP)), rng.choice(names["group"]))
    for group in _nationality_or_religion().finditer(row.text):
        if group.end() <= start or end <= group.start():
            return row.edited(group.span(), rng.choice(names["group"]))
    kind = row.entity or ("brand" if old in _brands() else None)
    if kind not in names or row.text.count(old) > 1:
        return row
    new = rng.choice(names[kind])
    if re.search(r"[#@]\w*$", row.text[: start + 1]):
        new = old[0] * (old[0] in "#@") + re.sub(r"\W", "", new)
    return row.edited((start, end), new.lower() if old.islower() and kind != "group" else new)
