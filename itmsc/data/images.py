"""A folder or zip of pictures that rows refer to by name."""

import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from itmsc import limits
from itmsc.errors import InputError
from itmsc.inputs.pictures import check_size, read_bytes


def _parts(name: str) -> tuple[str, ...]:
    """A name as any operating system would match it."""
    return PurePosixPath(normalize("NFC", name).strip().replace("\\", "/").casefold()).parts


class ImageSource:
    """Finds a picture by its path, or else by the one file whose path ends the same way.

    A confined source serves only what is inside it. Any other also follows absolute and `..` paths,
    as a table on the user's own machine may hold.
    """

    def __init__(self, path: Path, *, confined: bool = True) -> None:
        self.path, self._confined = path, confined
        self._zip: zipfile.ZipFile | None = None
        self._files: Mapping[str, Path] | None = None
        if path.is_dir():
            return
        try:
            self._zip = zipfile.ZipFile(path)
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(f"“{path.name}” is not a folder or a readable zip file.") from error
        if sum(member.file_size for member in self._zip.infolist()) > limits.ZIP_UNPACKED_BYTES:
            raise InputError(
                f"“{path.name}” unpacks to more than {limits.ZIP_UNPACKED_BYTES // 2**30} GB."
            )

    @classmethod
    def of_files(cls, files: Mapping[str, Path]) -> "ImageSource":
        """Just these files, under these names."""
        image_source = cls(Path())
        image_source._files = files
        return image_source

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        if self._files is not None:
            names = list(self._files)
        elif self._zip:
            names = [member.filename for member in self._zip.infolist() if not member.is_dir()]
        else:
            near = (file for depth in ("*", "*/*", "*/*/*") for file in self.path.glob(depth))
            files = filter(os.path.isfile, near)
            names = [file.relative_to(self.path).as_posix() for file in files]
        index = defaultdict(list)
        for name in names:
            if _parts(name) and _parts(name)[0] != "__macosx":
                index[_parts(name)[-1]].append(name)
        return dict(index)

    def _find(self, name: str) -> str:
        wanted = _parts(name)
        named = self._by_file_name.get(wanted[-1], []) if wanted else []

        def same_ending(member: str) -> bool:
            return all(a == b for a, b in zip(_parts(member)[::-1], wanted[::-1], strict=False))

        found = (
            [member for member in named if member == name]
            or [member for member in named if _parts(member) == wanted]
            or [member for member in named if same_ending(member)]
        )
        if len(found) > 1:
            raise InputError(f"“{name}” could mean {found[0]} or {found[1]}. Give its folder too.")
        if not found:
            raise InputError(f"The picture “{name}” was not found.")
        return found[0]

    def read(self, name: str) -> bytes:
        if "://" in name:
            raise InputError(f"“{name}” is a link, and links are never fetched. Give a file name.")
        if self._files is not None:
            return read_bytes(self._files[self._find(name)])
        if self._zip is None:
            direct = self.path / name.strip().replace("\\", "/")
            usable = not self._confined and os.path.isfile(direct)
            return read_bytes(direct if usable else self.path / self._find(name))
        member = self._zip.getinfo(self._find(name))
        check_size(member.file_size)
        try:
            with self._zip.open(member) as file:
                return file.read(member.file_size)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, OSError, EOFError) as error:
            raise InputError(f"Cannot unpack “{name}”: {error}.") from error


@dataclass(frozen=True)
class ImageRef:
    """One picture of an `ImageSource`, not yet read."""

    image_source: ImageSource
    name: str

    def read(self) -> bytes:
        return self.image_source.read(self.name)
