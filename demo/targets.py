"""Combine the suggested targets with what the visitor added, removed and picked."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from itmsc import InputError, limits
from itmsc.inputs.mentions import PLACEHOLDER, Target, Tweet
from itmsc.results import Span

from .engine import Engine

_CONTEXT = 18  # characters shown on each side of a repeated mention
_MENTIONS = 30


class Choices(BaseModel):
    """The target picker's value."""

    typed: list[str] = Field(default=[], max_length=limits.TARGETS)
    off: list[str] = []  # suggestions that were removed
    mention: dict[str, int] = {}  # which mention of a repeated target is meant
    only_typed: bool = False  # for an example or a table's row, whose targets are given

    @classmethod
    def of(cls, value: Any) -> "Choices":
        try:
            return cls.model_validate(value or {})
        except ValidationError as error:
            raise InputError(f"Give at most {limits.TARGETS} targets, each as text.") from error


@dataclass(frozen=True)
class Chip:
    text: str
    on: bool
    spans: list[Span]
    chosen: int

    @property
    def target(self) -> Target:
        """Plain text if it is not in the tweet, so that the analysis says so."""
        return self.spans[self.chosen] if self.spans else self.text


def plan(engine: Engine, text: str, choices: Choices) -> list[Chip]:
    filler = choices.typed[0] if choices.typed and PLACEHOLDER in text else None
    tweet = Tweet(text)

    def chip(name: str, on: bool, suggested: Span | None = None) -> Chip:
        spans = [] if name == filler else tweet.find(name)[:_MENTIONS]
        if suggested and suggested not in spans:
            spans = sorted([*spans, suggested])
        chosen = choices.mention.get(name, spans.index(suggested) if suggested else 0)
        return Chip(name, on, spans, chosen if 0 <= chosen < len(spans) else 0)

    chips = [chip(name, True) for name in choices.typed]
    typed = {span for each in chips for span in each.spans}
    for span in [] if filler else engine.suggest(text):
        name = text[slice(*span)]
        if span not in typed:
            chips.append(chip(name, not choices.only_typed and name not in choices.off, span))
    return sorted(chips, key=lambda each: each.spans[0] if each.spans else (-1, 0))


def describe(text: str, chips: list[Chip]) -> list[dict[str, Any]]:
    def context(span: Span) -> str:
        return " ".join(text[max(0, span[0] - _CONTEXT) : span[1] + _CONTEXT].split())

    return [
        {
            "text": chip.text,
            "on": chip.on,
            "found": bool(chip.spans) or PLACEHOLDER in text,
            "chosen": chip.chosen,
            "mentions": [context(span) for span in chip.spans],
        }
        for chip in chips
    ]
