"""A folder or zip of pictures that rows refer to by name."""

import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import Any
from unicodedata import normalize

from itmsc import limits
from itmsc.errors import InputError
from itmsc.inputs.pictures import check_size, read_bytes

PICTURE_SUFFIX = r"\.(?:jpe?g|jfif|png|webp|avif|hei[cf]|gif|bmp|tiff?)"

_ENDING = 8  # how many of a path's last parts tell it from others
_ELSEWHERE = r"(?i)[\\/~]|[a-z]:|\.\."  # starts a path that is not relative to the source
# X gives each picture a name of its own, so a saved copy can be found by its link.
_X_PICTURE = r"https?://pbs\.twimg\.com/media/([\w-]+)"


def _parts(name: str) -> tuple[str, ...]:
    """A name as any operating system would match it."""
    return PurePosixPath(normalize("NFC", name).strip().replace("\\", "/").casefold()).parts


class ImageSource:
    """Finds a picture by its path, or else by the one file whose path ends the same way.

    Letter case does not matter, and the suffix may be left out.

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

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the source for itself."""
        if self._files is not None:
            return ImageSource.of_files, (self._files,)
        return partial(ImageSource, confined=self._confined), (self.path.resolve(),)

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[str]]:
        """The files under each ending of their paths. An empty first part marks a whole path."""
        if self._files is not None:
            names = list(self._files)
        elif self._zip:
            names = [member.filename for member in self._zip.infolist() if not member.is_dir()]
        else:
            near = (file for depth in ("*", "*/*", "*/*/*") for file in self.path.glob(depth))
            files = filter(os.path.isfile, near)
            names = [file.relative_to(self.path).as_posix() for file in files]
        index = defaultdict(list)
        for name in dict.fromkeys(names):
            if (parts := _parts(name)) and parts[0] != "__macosx":
                for last in {parts[-1], re.sub(PICTURE_SUFFIX + "$", "", parts[-1])}:
                    path = ("", *parts[:-1], last)
                    for size in {*range(1, min(len(path), _ENDING + 1)), len(path)}:
                        index[path[-size:]].append(name)
        return dict(index)

    def _find(self, name: str) -> str:
        wanted, index = _parts(name), self._by_ending
        endings = [("", *wanted), wanted[-_ENDING:]] if wanted else []
        for size in range(min(len(wanted) - 1, _ENDING), 0, -1):
            # train/1.jpg is not test/1.jpg, but another machine's folders say little.
            endings += [("", *wanted[-size:])]
            endings += [wanted[-size:]] if re.match(_ELSEWHERE, name.strip()) else []
        found = next((index[ending] for ending in endings if ending in index), None)
        if not found:
            raise InputError(f"The picture “{name}” was not found.")
        if len(found) > 1 and name not in index.get(endings[0], ()):
            raise InputError(
                f"“{name}” could mean {found[0]} or {found[1]}. Give its folder and suffix too."
            )
        return name if len(found) > 1 else found[0]

    def read(self, name: str) -> bytes:
        if "://" in name:
            saved = re.match(_X_PICTURE, name)
            if not saved or _parts(saved[1]) not in self._by_ending:
                raise InputError(
                    f"“{name}” is a link, and links are never fetched. Give a file name."
                )
            name = saved[1]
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
