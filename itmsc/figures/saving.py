"""Write a figure to a path or an open file, and never over a picture that it shows."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from itmsc.errors import InputError
from itmsc.files import replacing

FORMATS = ("png", "svg", "pdf")

Destination = str | os.PathLike[str] | BinaryIO


def checked_format(kind: str) -> str:
    if kind.lower() not in FORMATS:
        raise InputError(f"A figure is saved as PNG, SVG or PDF, not as “{kind}”.")
    return kind.lower()


def _path_of(source: object) -> Path | None:
    """Of a path, an open file or an opened PIL image."""
    names = source, getattr(source, "name", None), getattr(source, "filename", None)
    return next((Path(name) for name in names if isinstance(name, str | os.PathLike)), None)


def _overwrites(destination: Destination, picture: object) -> bool:
    if isinstance(picture, list | tuple):
        return any(_overwrites(destination, each) for each in picture)
    written, read = _path_of(destination), _path_of(picture)
    with suppress(OSError):  # one of them does not exist
        return written.samefile(read) if written and read else destination is picture
    return False


def check_destination(destination: Destination, pictures: object, kind: str | None = None) -> str:
    """The format to write: `kind`, else the name's suffix, else PNG for an open file.

    `pictures` is the picture that the figure shows, or a list of them.
    """
    is_path = isinstance(destination, str | os.PathLike)
    if not is_path and (
        isinstance(destination, io.TextIOBase) or not hasattr(destination, "write")
    ):
        raise InputError("A figure is saved to a path, or to a file that is open as “wb”.")
    if _overwrites(destination, pictures):
        raise InputError("The figure would overwrite the picture. Choose another name.")
    suffix = (_path_of(destination) or Path()).suffix[1:]
    return checked_format(kind or suffix or ("" if is_path else "png"))


def write(content: bytes, destination: Destination) -> None:
    if isinstance(destination, str | os.PathLike):
        with replacing(Path(destination)) as draft:
            draft.write_bytes(content)
    else:
        destination.write(content)
