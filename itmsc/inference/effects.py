"""What a post's picture did to a prediction, measured by taking it away."""

from collections.abc import Sequence
from dataclasses import dataclass

from itmsc.inference.analyzer import PostAnalyzer
from itmsc.inputs.mentions import PLACEHOLDER, Target
from itmsc.inputs.pictures import Picture
from itmsc.results import Cell, Result, TargetResult

HOTTEST_CELLS = 5
_NOTHING = 0.01  # a smaller move in every probability counts as no change


@dataclass(frozen=True)
class Effect:
    label: str
    probabilities: dict[str, float]
    summary: str


def same_target(result: Result, target: TargetResult) -> Target:
    """What to pass to `analyze` to mean this target again."""
    return target.text if result.text[slice(*target.span)] == PLACEHOLDER else target.span


def _again(result: Result, target: TargetResult) -> list[Target]:
    """Targets that end with this one. The first stays first if it is what `$T$` stands for."""
    filler = same_target(result, result.targets[0])
    leads = isinstance(filler, str) and target is not result.targets[0]
    return [*([filler] if leads else []), same_target(result, target)]


def _effect(seen: TargetResult, other: TargetResult) -> Effect:
    moves = {label: p - seen.probabilities[label] for label, p in other.probabilities.items()}
    if other.label != seen.label:
        summary = f"The label changes from {seen.label} to {other.label}."
    elif max(map(abs, moves.values())) < _NOTHING:
        summary = "Nothing changes (under 1 point)."
    else:
        largest = max(moves, key=lambda label: abs(moves[label]))
        summary = f"The same label; {largest} moves by {100 * moves[largest]:+.1f} points."
    return Effect(other.label, other.probabilities, summary)


def without_picture(analyzer: PostAnalyzer, result: Result, target: TargetResult) -> Effect:
    """The prediction from the tweet alone, with no picture, caption or writing."""
    alone = analyzer.analyze(result.text, None, _again(result, target))
    return _effect(target, alone.targets[-1])


def with_cells_hidden(
    analyzer: PostAnalyzer,
    result: Result,
    target: TargetResult,
    image: Picture,
    cells: Sequence[Cell],
) -> Effect:
    masked = analyzer.analyze(
        result.text,
        image,
        _again(result, target),
        result.caption or "",
        picture_text=result.picture_text or "",
        hide=cells,
    )
    return _effect(target, masked.targets[-1])
