"""Turn the network's tensors into results that a person can read."""

import math

import numpy as np
from torch import Tensor

from itmsc.config import GRID, LABELS, ModelConfig
from itmsc.model.network import Outputs
from itmsc.results import TargetResult, Weights, Word
from itmsc.text.mentions import Mention
from itmsc.text.reading import Passage, Reading


def number(value: Tensor) -> float | None:
    return None if math.isnan(value) else float(value)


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


def _words(passage: Passage, text: str) -> tuple[list[Word], Weights]:
    """The words as the user typed them, and a (tokens, words) matrix that sums their tokens."""
    places: dict[tuple[bool, tuple[int, int]], int] = {}
    words: list[Word] = []
    owners = {}
    for token, word in enumerate(passage.words):
        if word.span is None:
            continue
        if (word.in_caption, word.span) not in places:
            places[word.in_caption, word.span] = len(words)
            in_tweet = Word(text[slice(*word.span)], word.span)
            words.append(Word(word.text, None) if word.in_caption else in_tweet)
        owners[token] = places[word.in_caption, word.span]
    merge = np.zeros((len(passage.words), len(words)), np.float32)
    merge[list(owners), list(owners.values())] = 1
    order = sorted(range(len(words)), key=lambda index: words[index].span or (len(text), index))
    return [words[index] for index in order], merge[:, order]


def target_result(
    text: str, mention: Mention, reading: Reading, out: Outputs, scaled: Tensor, presence: Tensor
) -> TargetResult:
    """`out` is the network's output for this target alone; `scaled` is its calibrated logits."""
    probabilities = scaled.cpu().double().softmax(0).tolist()
    words, merge = _words(reading.context, text)

    def by_word(attention: Tensor | None) -> Weights | None:
        return None if attention is None else attention[0].mean(0).cpu().numpy() @ merge

    cell_words, heads = by_word(out.cell_words), None
    if out.target_cells is not None:
        heads = out.target_cells[0].cpu().numpy().reshape(-1, GRID, GRID)
    return TargetResult(
        text=mention.text,
        span=mention.span,
        label=LABELS[int(np.argmax(probabilities))],
        probabilities=dict(zip(LABELS, probabilities, strict=True)),
        attention=None if heads is None else heads.mean(0),
        in_picture=number(presence),
        whole_post=mention.whole_post,
        truncated=reading.truncated,
        head_attention=heads,
        words=words,
        word_attention=by_word(out.target_words),
        cell_word_attention=None if cell_words is None else cell_words.reshape(GRID, GRID, -1),
    )
