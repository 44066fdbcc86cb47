"""Converted graphs on disk: named by content, written whole, and checked each time they open."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from itmsc.files import replacing
from itmsc.runtime.export import GRAPH
from itmsc.runtime.sessions import Graph

_CHECKSUM = "checksum"
_KEPT_BYTES = 2 * 2**30  # the shipped weights take a fifth of this


def _cache_folder() -> Path:
    return Path(os.environ.get("ITMSC_GRAPH_CACHE") or user_cache_path("itmsc")) / "int8-graphs"


def _checksum(entry: Path) -> bytes:
    """CRC-32, which finds damage and is quick enough to run at every start."""
    total, block = 0, memoryview(bytearray(2**24))
    for path in sorted(path for path in entry.iterdir() if path.name != _CHECKSUM):
        with path.open("rb", buffering=0) as file:
            while size := file.readinto(block):
                total = zlib.crc32(block[:size], total)
    return b"%08x" % total


def _intact(entry: Path) -> bool:
    with suppress(OSError):  # a read-only cache still serves
        os.utime(entry)
    try:
        return (entry / _CHECKSUM).read_bytes() == _checksum(entry)
    except OSError:
        return False


def _prune(folder: Path) -> None:
    """Remove the drafts of killed runs, and the least recently used graphs past the size limit."""
    entries, size = [path for path in folder.iterdir() if path.is_dir()], 0
    for entry in sorted(entries, key=lambda path: -path.stat().st_mtime):
        size += sum(file.stat().st_size for file in entry.iterdir())
        if size > _KEPT_BYTES or entry.name.startswith("."):
            shutil.rmtree(entry, ignore_errors=True)


def _store(entry: Path, write: Callable[[Path], None]) -> None:
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.parent / "lock"):  # of processes that start together, one converts
        if _intact(entry):
            return
        _prune(entry.parent)
        with replacing(entry) as draft:
            draft.mkdir()
            write(draft)
            (draft / _CHECKSUM).write_bytes(_checksum(draft))


def cached_graph(key: bytes, write: Callable[[Path], None]) -> Graph:
    """The graph stored under `key`. If it is missing or damaged, `write` fills a folder with it."""
    entry = _cache_folder() / key.hex()[:32]
    try:
        if not _intact(entry):
            _store(entry, write)
    except OSError:  # a read-only or full home: convert for this process alone
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            write(Path(scratch))
            return Graph(Path(scratch, GRAPH))
    return Graph(entry / GRAPH)
