"""Measure what each word, and the picture, did to a label, by taking it away.

A short post loses one word at a time. In a longer one that would take too many passes, so runs of
words are removed first, and the runs that mattered most are split until their words stand alone.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from itmsc.config import LABELS
from itmsc.inference.predictor import predict
from itmsc.inference.queries import Query
from itmsc.inference.readout import by_label
from itmsc.inputs.mentions import Mention
from itmsc.inputs.tokenization import Place, PostTokenizer
from itmsc.model.system import System
from itmsc.results import TargetResult

WordRun = tuple[Place, ...]

_TOKENS = 560  # for one target: about the work of one new picture
_MOST_PARTS = 6  # that a run is split into at once


def _split(run: WordRun, parts: int) -> list[WordRun]:
    return [run[n * len(run) // parts : (n + 1) * len(run) // parts] for n in range(parts)]


def word_effects(
    places: Sequence[Place], measure: Callable[[list[WordRun]], list[float]], passes: int
) -> dict[Place, float]:
    """Each word's own effect, or an even share of the smallest measured run that holds it.

    `measure` gives the effect of removing each of some runs. It is given about `passes` in all.
    """
    size = 1 if len(places) <= passes else math.ceil(2 * len(places) / passes)
    sources = (tuple(words) for _, words in groupby(places, key=lambda place: place[0]))
    runs = [run for words in sources for run in _split(words, math.ceil(len(words) / size))]
    effects: dict[WordRun, float] = {}
    while runs:
        effects.update(zip(runs, measure(runs), strict=True))
        passes -= len(runs)
        joint = [run for run in effects if len(run) > 1]
        strongest = max(joint, key=lambda run: abs(effects[run]), default=())
        parts = min(len(strongest), _MOST_PARTS)
        if not strongest or passes + 2 < parts:  # it may overspend a little to finish a run
            break
        del effects[strongest]
        runs = _split(strongest, parts)
    return {place: effect / len(run) for run, effect in effects.items() for place in run}


def explained(
    system: System, tokenizer: PostTokenizer, mention: Mention, query: Query, target: TargetResult
) -> TargetResult:
    """`target` with its `word_effects` and `without_picture`. Its own name has no effect."""
    tokens, label = query.tokens, LABELS.index(target.label)

    def measure(runs: list[WordRun]) -> list[float]:
        found = predict(system, [replace(query, tokens=tokens.without(run)) for run in runs])
        full = target.probabilities[target.label]
        return [full - float(each.probabilities[label]) for each in found]

    places = tokens.context.places()
    name = tokens.without(set(places)).context.places()
    passes = max(_TOKENS // len(tokens.context.ids), round(2.2 * len(places) ** 0.5))
    effects = word_effects([place for place in places if place not in name], measure, passes)
    [alone] = predict(system, [Query(tokenizer.tokenize(mention))])
    return replace(
        target,
        word_effects=np.array([effects.get(place, 0) for place in places], np.float32),
        without_picture=by_label(alone.probabilities),
    )
