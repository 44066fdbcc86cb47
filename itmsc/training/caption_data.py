"""Choose the captions that the built-in decoder learns from."""

import random

from itmsc.data import SHIPPED_DATA
from itmsc.data.captions import CaptionGroup, common_words, fit_to_learn, read_groups
from itmsc.data.images import ImageRef, ImageSource
from itmsc.data.shipped_posts import written_posts
from itmsc.evaluation.drawing import STYLES, draw_writing
from itmsc.files import replacing
from itmsc.inputs.cleaning import matching_phrase
from itmsc.training.context import TrainingContext
from itmsc.training.recipe import CaptionSource

_FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono", "STIXGeneral", "STIXGeneralBolIta")
_DRAWN_CAPTIONS = {
    "screenshot": "a screenshot of a post with {} text",
    "card": "a card with {} text on a plain background",
    "meme": "a meme with {} text on a blurry background",
}
_LONGEST_DRAWN = 70  # characters


def _drawn_writing(context: TrainingContext) -> list[CaptionGroup]:
    """Pictures of short texts, which would otherwise be captioned as the thing that they name."""
    rng, folder, groups = random.Random(0), context.work / "drawn", []
    texts = {row.text for row in written_posts("modern-train")}
    texts |= {row.picture_text or "" for row in written_posts("picture-writing")}
    texts |= {group.captions[0] for group in read_groups(SHIPPED_DATA / "written-captions.jsonl")}
    short = sorted(text for text in texts if text.isascii() and 0 < len(text) <= _LONGEST_DRAWN)
    folder.mkdir(parents=True, exist_ok=True)
    images = ImageSource(folder, confined=False)
    for number, text in enumerate(rng.choices(short, k=context.recipe.drawn_writing)):
        style = rng.choice([*STYLES, "card"])
        drawing = draw_writing(text, "", style, rng, _FONTS)
        with replacing(folder / f"{number}.jpg") as draft:
            draft.write_bytes(drawing.content)
        caption = _DRAWN_CAPTIONS[style].format(drawing.ink)
        groups.append(CaptionGroup([caption], ImageRef(images, f"{number}.jpg")))
    return groups


def choose_groups(context: TrainingContext) -> list[tuple[CaptionGroup, CaptionSource]]:
    """Each usable group, with its source."""
    sources = context.recipe.captions
    everything = [
        read_groups(
            context.path(source.train),
            context.image_source(source.pictures) if source.pictures else None,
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
    if context.recipe.drawn_writing:
        chosen += [
            (group, CaptionSource(train="drawn", repeats=2)) for group in _drawn_writing(context)
        ]
    return chosen


def group_phrase(group: CaptionGroup) -> str:
    """A group as one text, whose embedding is nearer the picture's than any one caption's."""
    return matching_phrase(" ".join(group.captions))
