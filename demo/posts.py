"""A post as the page sends it, and as the page's form takes it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from itmsc import Target

from .pictures import located
from .targets import given
from .uploads import new_file


class PostInput(BaseModel):
    """All that an analysis depends on. Every question carries it, so the server keeps no state."""

    model_config = ConfigDict(frozen=True)

    text: str
    pictures: tuple[str, ...] = ()
    targets: tuple[Target, ...] = ()
    caption: str | None = None
    picture_text: str | None = None

    def files(self) -> tuple[Path, ...]:
        return tuple(map(located, self.pictures))


def _stored(picture: bytes | str) -> dict[str, str]:
    if isinstance(picture, str):
        return {"name": picture, "source": picture}
    file = new_file("picture")
    file.write_bytes(picture)
    return {"name": "the row's picture", "source": str(file)}


def for_form(
    text: str,
    targets: Sequence[Target],
    pictures: Sequence[bytes | str] = (),
    caption: str | None = None,
    picture_text: str | None = None,
    origin: str | None = None,
) -> dict[str, Any]:
    """What `openPost` in `static/dom.js` takes. A picture is a file's content or an example's name.

    `origin` says where the post came from.
    """
    return {
        "text": text,
        "choices": given(text, targets).model_dump(),
        "pictures": [_stored(picture) for picture in pictures],
        "caption": caption,
        "writing": picture_text,
        "origin": origin,
    }
