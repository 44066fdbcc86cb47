"""Turn the network's tensors into results that a person can read."""

import math

import numpy as np
from torch import Tensor

from itmsc.config import GRID, LABELS, ModelConfig
from itmsc.inference.predictor import Prediction
from itmsc.inputs.mentions import Mention
from itmsc.inputs.tokenization import TokenizedPost, TokenSequence
from itmsc.results import TargetResult, Weights, Word


def number(value: float) -> float | None:
    return None if math.isnan(value) else value


def by_label(probabilities: Tensor) -> dict[str, float]:
    return dict(zip(LABELS, probabilities.tolist(), strict=True))


def method_line(config: ModelConfig) -> str:
    """How a checkpoint makes its heatmap and similarity, so that neither passes for the paper's."""
    if config.picture is None or not config.matching:
        heatmap = "none"
    elif config.locator:
        heatmap = "Eq. 9 attention, trained on phrase boxes and guided by SigLIP (not the paper's)"
    elif config.box_trained:
        heatmap = "Eq. 9 attention, trained on phrase boxes (not the paper's)"
    else:
        heatmap = "Eq. 9 attention, learned from sentiment alone, as in the paper"
    similarity = {
        "calibrated": "calibrated from SigLIP cosines (not the paper's Eq. 10)",
        "cosine": "the paper's Eq. 10, the cosine of tweet and caption",
        "none": "none",
    }[config.gate]
    return f"Heatmap: {heatmap}. Similarity: {similarity}."


def _words(sequence: TokenSequence, text: str) -> tuple[list[Word], Weights]:
    """The words as the user typed them, and a (tokens, words) matrix that sums their tokens."""
    columns = {place: column for column, place in enumerate(sequence.places())}
    merge = np.zeros((len(sequence.words), len(columns)), np.float32)
    words: dict[object, Word] = {}
    for token, word in enumerate(sequence.words):
        if word.place in columns:
            merge[token, columns[word.place]] = 1
            in_tweet = word.source == "tweet" and word.span
            shown = text[slice(*in_tweet)] if in_tweet else word.text
            words.setdefault(word.place, Word(shown, in_tweet or None, word.source))
    return [words[place] for place in columns], merge


def target_result(
    text: str, mention: Mention, tokens: TokenizedPost, found: Prediction
) -> TargetResult:
    words, merge = _words(tokens.context, text)

    def by_word(attention: Tensor | None) -> Weights | None:
        return None if attention is None else attention.mean(0).numpy() @ merge

    cell_words, heads = by_word(found.cell_words), None
    if found.target_cells is not None:
        heads = found.target_cells.numpy().reshape(-1, GRID, GRID)
    return TargetResult(
        text=mention.text,
        span=mention.span,
        label=LABELS[int(found.probabilities.argmax())],
        probabilities=by_label(found.probabilities),
        attention=None if heads is None else heads.mean(0),
        in_picture=number(found.presence),
        similarity=number(found.similarity),
        gate=number(found.gate),
        whole_post=mention.whole_post,
        truncated=tokens.truncated,
        head_attention=heads,
        words=words,
        word_attention=by_word(found.target_words),
        cell_word_attention=None if cell_words is None else cell_words.reshape(GRID, GRID, -1),
    )
