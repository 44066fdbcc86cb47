"""Visitors' files. Each run of the server has its own folder, which never outlives it for long."""

import atexit
import os
import shutil
import signal
import tempfile
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock
from gradio.utils import get_upload_folder

from itmsc import InputError

from .hosting import SWEEP_SECONDS, UPLOAD_SECONDS

_PREFIX = "itmsc-uploads-"
_LOCK = ".lock"  # held for as long as the run lives
_in_use: dict[object, set[Path]] = {}


class ExpiredError(InputError):
    """An upload that is no longer there."""


def uploaded(path: object) -> Path:
    """A path that a browser sent, if it names an upload. Its hour starts again."""
    with suppress(OSError, ValueError):
        file = Path(str(path)).resolve()
        if file.parent.parent == Path(get_upload_folder()).resolve() and file.is_file():
            os.utime(file)
            return file
    raise ExpiredError("The uploaded file has expired. Add it again.")


def new_file(name: str) -> Path:
    """Where to write a file that is then treated as an upload."""
    folder = Path(get_upload_folder()).resolve() / uuid.uuid4().hex
    folder.mkdir(parents=True)
    return folder / name


@contextmanager
def kept(files: Iterable[Path]) -> Iterator[None]:
    """Spares a job's files from the sweep. Their hour starts when the job ends."""
    job = object()
    _in_use[job] = {file.resolve() for file in files}
    try:
        yield
    finally:
        for file in _in_use[job]:
            with suppress(OSError):
                os.utime(file)
        del _in_use[job]


def sweep(folder: Path, seconds: float) -> None:
    """Delete what has not been used for that long."""
    folder = folder.resolve()
    spared = {folder / _LOCK}.union(*list(_in_use.values()))
    for parent, folders, files in os.walk(folder):
        for name in (*files, *folders):
            path = Path(parent, name)
            with suppress(OSError):  # gone already, or a folder that is not empty
                if path not in spared and time.time() - path.stat().st_mtime > seconds:
                    path.rmdir() if path.is_dir() else path.unlink()


def _clear_killed_runs(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # the lock's Timeout for a live run, or another user's folder
            starting = time.time() - folder.stat().st_mtime < 60 and len(os.listdir(folder)) < 2
            if not folder.is_symlink() and not starting:  # such a run may not hold its lock yet
                FileLock(folder / _LOCK).acquire(blocking=False).lock.release()
                shutil.rmtree(folder)


def open_folder() -> None:
    """Give Gradio a private folder for uploads, sweep it, and remove it however the run ends."""
    parent = Path(os.environ.get("GRADIO_TEMP_DIR") or tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    _clear_killed_runs(parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent)).resolve()
    lock = FileLock(folder / _LOCK)
    lock.acquire()
    os.environ["GRADIO_TEMP_DIR"] = str(folder)

    def remove() -> None:
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)

    def remove_and_end(number: int, _: object) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
        os._exit(128 + number)  # a container's first process is deaf to the signal

    def sweep_forever() -> None:
        while True:
            time.sleep(SWEEP_SECONDS)
            sweep(folder, UPLOAD_SECONDS)

    atexit.register(remove)
    for number in signal.Signals:
        ends = number.name in ("SIGINT", "SIGTERM", "SIGHUP")
        if ends and signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, remove_and_end)
    threading.Thread(target=sweep_forever, name="sweep", daemon=True).start()
