"""Results put together without a model, for the tests of what shows them."""

import re
from dataclasses import replace

import numpy as np

from itmsc.config import LABELS
from itmsc.results import ModelInfo, Result, TargetResult, Word


def shares(label):
    return {each: 0.8 if each == label else 0.1 for each in LABELS}


def made_target(text, name, label="positive", **changes):
    attention = np.full((7, 7), 0.5 / 48, np.float32)
    attention[2, 3] = 0.5
    target = TargetResult(
        text=name,
        span=(text.index(name), text.index(name) + len(name)),
        label=label,
        probabilities=shares(label),
        attention=attention,
        in_picture=0.9,
        similarity=0.6,
        gate=0.6,
        whole_post=name == text,
        truncated=False,
        head_attention=np.stack([attention, attention.T]),
        words=[Word(word[0], word.span()) for word in re.finditer(r"\S{1,30}", text)][:128],
        word_attention=None,
        cell_word_attention=None,
    )
    return replace(target, **changes)


def made_result(text, *targets, name="ours", **changes):
    """`targets` are names, or what `made_target` gave."""
    result = Result(
        text=text,
        targets=[made_target(text, each) if isinstance(each, str) else each for each in targets],
        caption="a cat on a rug",
        similarity=0.6,
        picture_cosine=0.1,
        caption_cosine=0.5,
        caption_generated=True,
        picture_used=True,
        model=ModelInfo(name, "terms", "Heatmap: Eq. 9."),
    )
    return replace(result, **changes)


def explained(result, effects, without="neutral"):
    """Every target with `effects`, a dict by word, and a label without the picture."""
    described = [
        Word(word, None, source)
        for source in ("caption", "picture_text")
        for word in (getattr(result, source) or "").split()[:48]
    ]

    def measured(target):
        words = target.words + described
        values = np.array([effects.get(word.text, 0) for word in words], np.float32)
        return replace(target, words=words, word_effects=values, without_picture=shares(without))

    return replace(result, targets=[measured(target) for target in result.targets])
