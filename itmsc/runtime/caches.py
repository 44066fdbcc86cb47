"""Caches keyed by content: a bounded one in memory for serving, one on disk for training."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Protocol, TypeVar

import lmdb
from cachetools import LRUCache, cached

Item = TypeVar("Item")
Value = TypeVar("Value")

_FIRST_MAP_BYTES = 2**26


class Cache(Protocol):
    def get(self, key: bytes) -> Any: ...

    def put(self, values: dict[bytes, Any]) -> None: ...


def digest(*parts: str | bytes) -> bytes:
    encoded = (p.encode(errors="surrogatepass") if isinstance(p, str) else p for p in parts)
    return hashlib.sha256(b"\0".join(encoded)).digest()


def once(load: Callable[[], Value]) -> Callable[[], Value]:
    """`load`, run at most once however many threads ask together. A failure is tried again."""
    return cached({}, condition=threading.Condition())(load)


class MemoryCache:
    """The most recently used values, safe to share between threads."""

    def __init__(self, size: int) -> None:
        self._values: LRUCache[bytes, Any] = LRUCache(size)
        self._lock = threading.Lock()

    def get(self, key: bytes) -> Any:
        with self._lock:
            return self._values.get(key)

    def put(self, values: dict[bytes, Any]) -> None:
        with self._lock:
            self._values.update(values if self._values.maxsize else {})


@cache  # LMDB allows a process one handle on a folder
def _database(folder: Path) -> lmdb.Environment:
    folder.mkdir(parents=True, exist_ok=True)
    return lmdb.open(str(folder), map_size=_FIRST_MAP_BYTES)


class DiskCache:
    """Values in an LMDB folder, which survives a kill and can be shared between processes."""

    def __init__(
        self, folder: Path, dump: Callable[[Any], bytes], load: Callable[[bytes], Any]
    ) -> None:
        self._folder, self._dump, self._load = folder.resolve(), dump, load

    def _transact(self, work: Callable[[lmdb.Transaction], Any], write: bool) -> Any:
        while True:
            try:
                database = _database(self._folder)
                with database.begin(write=write) as transaction:
                    return work(transaction)
            except (lmdb.MapFullError, lmdb.MapResizedError):  # the latter: another process grew it
                database.set_mapsize(2 * database.info()["map_size"])
            except lmdb.Error as error:
                raise OSError(f"Cannot use the feature cache {self._folder}: {error}") from error

    def get(self, key: bytes) -> Any:
        content = self._transact(lambda transaction: transaction.get(key), write=False)
        return None if content is None else self._load(content)

    def put(self, values: dict[bytes, Any]) -> None:
        rows = [(key, self._dump(value)) for key, value in values.items()]
        self._transact(lambda transaction: transaction.cursor().putmulti(rows), write=True)


def get_or_compute(
    cache: Cache,
    keys: Sequence[bytes],
    items: Sequence[Item],
    compute: Callable[[list[Item]], Sequence[Value]],
    batch_size: int = 8,
) -> list[Value]:
    """Each item's value: from the cache, or computed once, in batches, and stored."""
    wanted = dict(zip(keys, items, strict=True))
    values = {key: cache.get(key) for key in wanted}
    missing = [key for key, value in values.items() if value is None]
    for start in range(0, len(missing), batch_size):
        batch = missing[start : start + batch_size]
        computed = dict(zip(batch, compute([wanted[key] for key in batch]), strict=True))
        cache.put(computed)
        values.update(computed)
    return [values[key] for key in keys]
