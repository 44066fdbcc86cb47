"""Choose the captions that the built-in decoder learns from."""

import random
from pathlib import Path

from itmsc.data.captions import CaptionGroup, common_words, fit_to_learn, read_groups
from itmsc.data.images import ImageSource
from itmsc.inputs.cleaning import matching_phrase
from itmsc.training.recipe import CaptionSource


def choose_groups(
    sources: list[CaptionSource], data: Path
) -> list[tuple[CaptionGroup, CaptionSource]]:
    """Each usable group, with its source."""
    everything = [
        read_groups(
            data / source.train, ImageSource(data / source.pictures) if source.pictures else None
        )
        for source in sources
    ]
    vocabulary = common_words(
        caption
        for source, groups in zip(sources, everything, strict=True)
        if source.human
        for group in groups
        for caption in group.captions
    )
    chosen = []
    for source, groups in zip(sources, everything, strict=True):
        allowed = None if source.rare_words else vocabulary
        usable = [
            CaptionGroup(captions, group.photo)
            for group in groups
            if (captions := [text for text in group.captions if fit_to_learn(text, allowed)])
        ]
        if not source.pictures:
            random.Random(0).shuffle(usable)  # fixed, so that every seed shares one feature cache
        chosen += [(group, source) for group in usable[: source.groups]]
    return chosen


def group_phrase(group: CaptionGroup) -> str:
    """A group as one text, whose embedding is nearer the picture's than any one caption's."""
    return matching_phrase(" ".join(group.captions))
