"""What an analysis returns: plain data, with no model behind it."""

import reprlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Span = tuple[int, int]  # start and end, the end exclusive
WordSource = Literal["tweet", "caption", "picture_text"]
Weights = NDArray[np.float32]
Cell = tuple[int, int]  # row, column

NOT_ENGLISH = "not English"  # shown in a label's place

_SHORT = reprlib.Repr()
_SHORT.maxstring = 40


@dataclass(frozen=True)
class ModelInfo:
    """Which checkpoint answered, and how it made what it shows."""

    name: str
    terms: str
    method: str


@dataclass(frozen=True)
class Word:
    text: str
    span: Span | None  # in the tweet; None for a word of the caption or the picture
    source: WordSource = "tweet"


@dataclass(frozen=True, eq=False, repr=False)
class TargetResult:
    text: str
    span: Span
    label: str
    probabilities: dict[str, float]
    attention: Weights | None  # Eq. 9: (7, 7), [row, column], sums to 1
    in_picture: float | None
    similarity: float | None  # differs between targets only under Eq. 10
    gate: float | None  # Eq. 11: how much of the picture's features reached this target
    whole_post: bool
    truncated: bool  # the post was cut to a window around the target
    head_attention: Weights | None  # Eq. 9: (heads, 7, 7)
    words: list[Word]
    # Both sum to less than 1: the rest is on the encoder's own marks and separators.
    word_attention: Weights | None  # Eq. 7: (words,)
    cell_word_attention: Weights | None  # Eq. 8: (7, 7, words)
    # These two are measured only with `explain=True`.
    word_effects: Weights | None = None  # (words,)
    without_picture: dict[str, float] | None = None

    def __repr__(self) -> str:
        share = self.probabilities[self.label]
        return f"<TargetResult {_SHORT.repr(self.text)}: {self.label} {share:.0%}>"

    @property
    def label_without_picture(self) -> str | None:
        """The label from the tweet alone, if that was measured."""
        alone = self.without_picture
        return max(alone, key=alone.__getitem__) if alone else None

    @property
    def absent(self) -> bool:
        """Whether the target is probably not in the picture."""
        return self.in_picture is not None and self.in_picture < 0.5

    def hottest_cells(self, count: int) -> list[Cell]:
        if self.attention is None:
            return []
        order = np.argsort(-self.attention, axis=None, kind="stable")[:count]
        return [divmod(int(cell), len(self.attention)) for cell in order]

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting this result."""
        notes = {
            "Judged as a whole post.": self.whole_post,
            "The post is long, so it was cut to the words around the target.": self.truncated,
            "Probably not in the picture, so the attention is spread evenly.": self.absent,
        }
        return [note for note, applies in notes.items() if applies]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    text: str
    targets: list[TargetResult]
    caption: str | None
    similarity: float | None
    picture_cosine: float | None  # the similarity's two parts
    caption_cosine: float | None
    caption_generated: bool
    picture_used: bool
    model: ModelInfo
    picture_text: str | None = None  # the writing that the model read in the picture
    language: str = "en"
    notes: tuple[str, ...] = ()  # about the post, such as a caption that was cut
    thumbnail: bytes | None = None  # a small JPEG of the picture, for notebooks
    picture_text_given: bool = False  # by the caller, in place of what the picture says

    def __repr__(self) -> str:
        labels = [f"{_SHORT.repr(t.text)}: {self.label_for(t)}" for t in self.targets[:3]]
        more = [f"{len(self.targets) - 3} more"] if self.targets[3:] else []
        return f"<Result {_SHORT.repr(self.text)} {{{', '.join(labels + more)}}}>"

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from itmsc.figures.notebook import result_html

        return result_html(self)

    @property
    def english(self) -> bool:
        return self.language == "en"

    def label_for(self, target: TargetResult) -> str:
        """The label to show. The model's own means nothing for a post in another language."""
        return target.label if self.english else NOT_ENGLISH

    @property
    def _beyond_tweet(self) -> list[str]:
        """What the model read besides the tweet, and so what `without_picture` goes without."""
        sources = {
            "the picture": self.picture_used,
            "the given caption": self.caption and not self.caption_generated,
            "the given writing": self.picture_text and self.picture_text_given,
        }
        return [source for source, read in sources.items() if read]

    def picture_verdict(self, target: TargetResult) -> str | None:
        """Whether the tweet alone gives the same label, in words. It needs `explain=True`."""
        alone, sources = target.label_without_picture, self._beyond_tweet
        if not (alone and target.without_picture and sources):
            return None
        label = f"{alone} ({target.without_picture[alone]:.0%})"
        if alone == target.label:
            return f"Without {' and '.join(sources)}: still {label}."
        them = "them" if sources[1:] else "it"
        return f"{' or '.join(sources).capitalize()} decided. Without {them}: {label}."

    @property
    def similarity_note(self) -> str | None:
        """What the similarity did, in a sentence."""
        if self.similarity is None:
            return None
        if not self.picture_used:
            return "It compares tweet and caption only. With no picture, it gates nothing."
        gates = [f"{target.gate:.0%}" for target in self.targets]
        if len(set(gates)) == 1:
            return f"The picture's features passed the gate at {gates[0]} of full strength."
        each = (f"{gate} for {t.text}" for gate, t in zip(gates, self.targets, strict=True))
        return f"The picture's features passed the gate at {', '.join(each)}."

    def to_dict(self) -> dict[str, Any]:
        """The same names, but for the thumbnail, holding only what JSON can."""
        plain = asdict(self, dict_factory=_plain)
        del plain["thumbnail"]
        for entry, target in zip(plain["targets"], self.targets, strict=True):
            entry["notes"] = target.notes
        return plain | {"similarity_note": self.similarity_note}


def _plain(fields: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    def convert(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return value.astype(float).round(8).tolist()
        return list(value) if isinstance(value, tuple) else value

    return {name: convert(value) for name, value in fields}
