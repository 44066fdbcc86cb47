"""A tweet's target chips: the suggestions, and what the visitor typed, removed and picked."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from itmsc import PLACEHOLDER, InputError, Span, Target, Tweet, limits, refuse_bare_links

from .edits import Edit

_CONTEXT = 18  # characters shown on each side of a repeated mention
_CHIPS = 4 * limits.TARGETS  # with those that are switched off
_NAMES = re.compile(r'\s*["“]([^"”]{1,200})["”]\s*(?=,|$)|((?:(?<=\d),(?=\d)|[^,])+)')


class Chip(BaseModel):
    """One target at one place."""

    text: str
    span: Span | None = None  # None: not in the tweet, or what `$T$` stands for
    on: bool = True
    own: bool = True  # the visitor decided it, so it follows the tweet through edits


class Choices(BaseModel):
    """Chips, with the tweet that their spans point into."""

    text: str = Field(default="", max_length=limits.TEXT_CHARACTERS)
    chips: list[Chip] = Field(default=[], max_length=_CHIPS)
    complete: bool = False  # an example's or a row's targets: the next suggestions start off


class ChipPlan(NamedTuple):
    chips: list[Chip]
    same_tweet: bool
    refused: bool  # a typed target would have passed the limit


def _finder(text: str) -> Callable[[str], list[Span]]:
    tweet = Tweet(text) if text.strip() else None
    return cache(lambda name: tweet.find(name[: len(text) + _CONTEXT]) if tweet else [])


def given(text: str, targets: Sequence[Target]) -> Choices:
    find, chips = _finder(text), []
    for target in targets:
        if not isinstance(target, str):
            chips.append(Chip(text=text[slice(*target)], span=target))
        elif PLACEHOLDER in text and not chips:
            chips.append(Chip(text=target))
        else:
            chips.append(Chip(text=target, span=next(iter(find(target)), None)))
    return Choices(text=text, chips=chips, complete=True)


def typed_names(typed: str) -> list[str]:
    """Commas part targets, except within quotes or a number."""
    names = ((quoted or plain).strip() for quoted, plain in _NAMES.findall(typed))
    return [name for name in names if name]


def _carried(before: Choices, edit: Edit) -> Iterator[tuple[Chip, bool]]:
    """The visitor's chips in the edited tweet, and whether each stays if it cannot be found."""
    for chip in before.chips:
        if chip.own and edit.same_tweet:
            span = chip.span and edit.moved(chip.span)
            yield chip.model_copy(update={"span": span}), edit.keeps_most and not chip.span


def plan(text: str, before: Choices, typed: str, suggest: Callable[[str], list[Span]]) -> ChipPlan:
    """The chips for `text`, from those of the tweet as it was and from newly typed names."""
    find, edit = _finder(text), Edit(before.text, text)
    carried = list(_carried(before, edit))
    placed = {chip.span: chip for chip, _ in carried if chip.span}
    unplaced: dict[str, Chip] = {}

    def judged() -> int:
        return sum(chip.on for chip in (*placed.values(), *unplaced.values()))

    def place(chip: Chip, stays: bool) -> None:
        """At its first mention that is not judged yet, or else among those not in the tweet."""
        fills = PLACEHOLDER in text and stays and not unplaced
        spans = [] if fills else find(chip.text)
        free = [span for span in spans if span not in placed or chip.on > placed[span].on]
        if free:
            placed[free[0]] = chip.model_copy(update={"span": free[0]})
        elif stays and chip.on and not spans:
            unplaced.setdefault(chip.text.casefold(), chip)

    for chip, stays in carried:
        if not chip.span:
            place(chip, stays)
    names = typed_names(typed)
    refused = len(names) > limits.TARGETS
    for name in names[: limits.TARGETS]:
        if judged() < limits.TARGETS:
            place(Chip(text=name), stays=True)
        else:
            refused = True

    complete = before.complete and edit.same_tweet
    for span in _suggestions(text, suggest):
        name = text[slice(*span)]
        overlaps = any(span[0] < end and start < span[1] for start, end in placed)
        if not overlaps and not placed.keys() & find(name):
            on = not complete and judged() < limits.TARGETS
            placed[span] = Chip(text=name, span=span, on=on, own=complete)
    chips = [*unplaced.values(), *(placed[span] for span in sorted(placed))]
    if len(chips) > _CHIPS // 2:
        chips = [chip for chip in chips if chip.on]
    return ChipPlan(chips, edit.same_tweet, refused)


def _suggestions(text: str, suggest: Callable[[str], list[Span]]) -> list[Span]:
    try:
        refuse_bare_links(text)
        return suggest(text) if text.strip() else []
    except InputError:  # Analyse names the cause; a half-typed post needs no scolding
        return []


def mentions(text: str, chips: Sequence[Chip]) -> dict[str, list[dict[str, Any]]]:
    """Where else each chip's words stand, with the words around them, for its menu."""

    def described(span: Span) -> dict[str, Any]:
        around = text[max(0, span[0] - _CONTEXT) : span[1] + _CONTEXT]
        return {"span": span, "context": " ".join(around.split())}

    find = _finder(text)
    spans = {chip.text: set(find(chip.text)[: limits.TARGETS]) for chip in chips if chip.span}
    for chip in chips:
        if chip.span:
            spans[chip.text].add(chip.span)
    return {name: [*map(described, sorted(own))] for name, own in spans.items() if len(own) > 1}
