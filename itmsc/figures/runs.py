"""Users' text as styled runs of bounded length, for a figure or a notebook to set."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from itmsc.figures.heatmap import SENTIMENT_COLOURS, SENTIMENT_SIGNS
from itmsc.results import Span

INK, FAINT = "#111827", "#4b5563"
EFFECT_COLOURS = {"supports": "#3b82f6", "opposes": "#f59e0b"}
# The scale of word effects reaches at least this, so that small effects look small.
LOWEST_EFFECT_TOP = 0.1

_TWEET_CHARACTERS, _TWEET_LINES = 1200, 24
_LEAST_CONTEXT = 40  # characters kept between two marks
_CUT = " […] "
# Control characters, marks that reverse the text after them, and what XML or UTF-8 cannot hold.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


class TextRun(NamedTuple):
    text: str
    colour: str = INK
    bold: bool = False
    highlight: str | None = None  # "#rrggbbaa"


def without_controls(text: str) -> str:
    return re.sub(r"[^\S\n]", " ", _UNPRINTABLE.sub("", text))


def _cut_middle(text: str, characters: int) -> str:
    if len(text) <= characters + len(_CUT):
        return text
    return text[: characters // 2] + _CUT + text[-(characters // 2) :]


def one_line(text: str, characters: int = 80) -> str:
    return _cut_middle(" ".join(without_controls(text).split()), characters)


def _tidy(text: str, line_breaks: bool) -> str:
    """Each stretch of white space becomes a space, or up to two line breaks."""
    most = 2 if line_breaks else 0
    return re.sub(
        r"\s+", lambda blank: "\n" * min(most, blank[0].count("\n")) or " ", without_controls(text)
    )


def marked(
    text: str, marks: Iterable[tuple[Span, TextRun]], line_breaks: bool = True
) -> list[TextRun]:
    """A tweet with a run in place of each span. A long one keeps the words around those."""
    gaps, runs, done = [], [], 0
    for (start, end), run in sorted(marks, key=lambda mark: mark[0]):
        if start >= done:
            gaps.append(text[done:start])
            runs.append(run)
            done = end
    gaps.append(text[done:])
    line_breaks &= _tidy(text, True).count("\n") <= _TWEET_LINES
    gaps = [_tidy(gap, line_breaks) for gap in gaps]
    if sum(map(len, gaps)) > _TWEET_CHARACTERS:
        room = max(_LEAST_CONTEXT, _TWEET_CHARACTERS // len(gaps))
        gaps = [_cut_middle(gap, room) for gap in gaps]
    woven = [each for gap, run in zip(gaps, runs, strict=False) for each in (TextRun(gap), run)]
    return [*woven, TextRun(gaps[-1])]


def signed(text: str, label: str) -> TextRun:
    """In the label's colour and with its sign. "not English" has neither."""
    if label not in SENTIMENT_SIGNS:
        return TextRun(text, bold=True)
    return TextRun(f"{text} {SENTIMENT_SIGNS[label]}", SENTIMENT_COLOURS[label], bold=True)


def bracketed(text: str) -> TextRun:
    """A target that several systems judged, and which so has no one label."""
    return TextRun(f"[{one_line(text)}]", bold=True)


def highlighted(text: str, effect: float, top: float) -> TextRun:
    colour = EFFECT_COLOURS["supports" if effect > 0 else "opposes"]
    return TextRun(text, highlight=f"{colour}{round(0.6 * 255 * abs(effect) / top):02x}")
