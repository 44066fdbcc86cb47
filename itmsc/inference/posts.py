"""A post as it is given for analysis, and the checks on its parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from itmsc import limits
from itmsc.config import CELLS, GRID
from itmsc.errors import InputError
from itmsc.inputs.mentions import Target
from itmsc.inputs.pictures import Picture
from itmsc.results import Cell


@dataclass(frozen=True)
class Post:
    """The arguments of `Analyzer.analyze`, which explains them."""

    text: str
    image: Picture | None = None
    targets: Sequence[Target] | None = None
    caption: str | None = None
    picture_text: str | None = None
    hide: Sequence[Cell] = ()

    @property
    def hidden(self) -> tuple[int, ...]:
        """The hidden cells, numbered by row."""
        return tuple({int(row * GRID + column) for row, column in self.hide})


def _checked_text(text: str | None, name: str, limit: int) -> str | None:
    if text is None:
        return None
    if not isinstance(text, str):
        raise InputError(f"The {name} must be text, not {type(text).__name__}.")
    if len(text) > limit:
        raise InputError(f"The {name} has {len(text):,} characters; the limit is {limit:,}.")
    return text.strip()


def checked(post: Post) -> Post:
    """The post with its caption and writing trimmed, or an error that names what is wrong."""
    if not all(len(cell) == 2 and set(cell) <= set(range(GRID)) for cell in post.hide):
        raise InputError(f"A cell is a (row, column) pair, each from 0 to {GRID - 1}.")
    if len(post.hidden) == CELLS:
        raise InputError("Leave at least one cell visible, or analyse without the picture.")
    writing = _checked_text(post.picture_text, "picture's writing", limits.PICTURE_TEXT_CHARACTERS)
    return replace(
        post,
        image=None if isinstance(post.image, list | tuple) and not post.image else post.image,
        caption=_checked_text(post.caption, "caption", limits.CAPTION_CHARACTERS),
        picture_text=writing,
    )
