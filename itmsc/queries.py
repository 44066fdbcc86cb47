"""Build the model's queries from mentions, pictures and captions, to train and to serve."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor

from itmsc.model.system import Query, System
from itmsc.text.cleaning import clean_caption, matching_phrase
from itmsc.text.mentions import Mention


class Case(NamedTuple):
    mention: Mention
    picture: Tensor | None  # its features
    caption: str | None
    hidden: tuple[int, ...] = ()


def make_queries(
    system: System, cases: Sequence[Case], embed: Callable[[list[str]], list[Tensor]]
) -> list[Query]:
    """Every phrase that the cases need is embedded in one call, and none that they do not."""
    wanted = []
    for mention, picture, caption, _ in cases:
        texts = {}
        if system.gate and (picture is not None or caption):
            texts["tweet"] = mention.post.text[:2000]
        if system.gate and caption:
            texts["caption"] = clean_caption(caption)
        if system.locator and picture is not None:
            texts["target"] = mention.cleaned[:2000]
        wanted.append({part: matching_phrase(text) for part, text in texts.items()})
    phrases = [phrase for parts in wanted for phrase in parts.values()]
    vectors = dict(zip(phrases, embed(phrases) if phrases else [], strict=True))
    return [
        Query(
            system.reader.read(case.mention, case.caption),
            case.picture,
            hidden=case.hidden,
            **{part: vectors[phrase] for part, phrase in parts.items()},
        )
        for case, parts in zip(cases, wanted, strict=True)
    ]
