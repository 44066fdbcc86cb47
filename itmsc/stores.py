"""Caches keyed by content: a bounded one in memory for serving, one on disk for training."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

import safetensors.torch
from cachetools import LRUCache
from torch import Tensor

Item = TypeVar("Item")
Value = TypeVar("Value")


class Store(Protocol):
    def get(self, key: bytes) -> Any: ...

    def put(self, values: dict[bytes, Any]) -> None: ...


def digest(*parts: str | bytes) -> bytes:
    return hashlib.sha256(
        b"\0".join(part.encode() if isinstance(part, str) else part for part in parts)
    ).digest()


class MemoryStore:
    """The most recently used values, safe to share between threads."""

    def __init__(self, size: int) -> None:
        self._values: LRUCache[bytes, Any] = LRUCache(size)
        self._lock = threading.Lock()

    def get(self, key: bytes) -> Any:
        with self._lock:
            return self._values.get(key)

    def put(self, values: dict[bytes, Any]) -> None:
        with self._lock:
            self._values.update(values)


class DiskStore:
    """Tensors in an SQLite file, which survives a kill and can be shared between processes."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path = path
        self._db = sqlite3.connect(path, timeout=600)
        with self._transaction():
            self._db.execute(
                "CREATE TABLE IF NOT EXISTS tensors (key BLOB PRIMARY KEY, value BLOB)"
            )

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        try:
            with self._db:
                yield
        except sqlite3.DatabaseError as error:
            raise OSError(f"Cannot write the feature cache {self._path}: {error}") from error

    def get(self, key: bytes) -> Tensor | None:
        row = self._db.execute("SELECT value FROM tensors WHERE key = ?", (key,)).fetchone()
        return safetensors.torch.load(row[0])["value"] if row else None

    def put(self, values: dict[bytes, Tensor]) -> None:
        rows = [(key, safetensors.torch.save({"value": value})) for key, value in values.items()]
        with self._transaction():
            self._db.executemany("INSERT OR REPLACE INTO tensors VALUES (?, ?)", rows)


def through(
    store: Store,
    keys: Sequence[bytes],
    items: Sequence[Item],
    compute: Callable[[list[Item]], Sequence[Value]],
    batch_size: int = 8,
) -> list[Value]:
    """Each item's value: from the store, or computed once, in batches, and stored."""
    wanted = dict(zip(keys, items, strict=True))
    values = {key: store.get(key) for key in wanted}
    missing = [key for key, value in values.items() if value is None]
    for start in range(0, len(missing), batch_size):
        batch = missing[start : start + batch_size]
        computed = dict(zip(batch, compute([wanted[key] for key in batch]), strict=True))
        store.put(computed)
        values.update(computed)
    return [values[key] for key in keys]
