"""Measure what each word, and the picture, did to a label, by taking it away."""

from dataclasses import replace

import numpy as np

from itmsc.config import LABELS
from itmsc.inference.predictor import predict
from itmsc.inference.queries import Query
from itmsc.inference.readout import by_label
from itmsc.inputs.mentions import Mention
from itmsc.inputs.tokenization import PostTokenizer
from itmsc.model.system import System
from itmsc.results import TargetResult


def explained(
    system: System, tokenizer: PostTokenizer, mention: Mention, query: Query, target: TargetResult
) -> TargetResult:
    """`target` with its `word_effects` and `without_picture`."""
    places = query.tokens.context.places()
    shortened = [replace(query, tokens=query.tokens.without({place})) for place in places]
    alone, *others = predict(system, [Query(tokenizer.tokenize(mention)), *shortened])
    label, full = LABELS.index(target.label), target.probabilities[target.label]
    effects = [full - float(other.probabilities[label]) for other in others]
    return replace(
        target,
        word_effects=np.array(effects, np.float32),
        without_picture=by_label(alone.probabilities),
    )
