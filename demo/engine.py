"""The checkpoints that the page serves, and the one thread that runs them."""

import base64
import ctypes
import io
import platform
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path
from typing import ParamSpec, TypeVar

from itmsc import Analyzer, InputError
from itmsc.inputs.pictures import Picture, display_picture
from itmsc.results import Span

from .hosting import Hosting

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_JOBS_A_TRIM = 20


def _return_free_memory() -> None:
    """glibc keeps freed blocks that lie between live ones, so a busy server would keep growing."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


class Engine:
    """Work runs in order of arrival, so a single post waits for one step of a table at most."""

    def __init__(self, hosting: Hosting) -> None:
        self.hosting = hosting
        self._thread = ThreadPoolExecutor(1, "model")
        self._jobs = count(1)
        self.analyzer = self.run(self._load, hosting.model)
        self.suggest = lru_cache(maxsize=256)(self._suggest)

    def _load(self, model: str | None) -> Analyzer:
        analyzer = Analyzer.load(model, device=self.hosting.device)
        analyzer.warm_up()
        return analyzer

    def run(
        self, work: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Value:
        job = self._thread.submit(work, *args, **kwargs)
        if next(self._jobs) % _JOBS_A_TRIM == 0:
            self._thread.submit(_return_free_memory)
        return job.result()

    def _suggest(self, text: str) -> list[Span]:
        return self.run(self.analyzer.suggest, text)

    @cached_property
    def rival(self) -> Analyzer:
        """The checkpoint to compare with, loaded when someone first asks."""
        if not self.hosting.compare:
            raise InputError("The host has named no checkpoint to compare with.")
        return self.run(self._load, self.hosting.compare)


def data_url(picture: Picture, side: int = 640) -> str:
    content = io.BytesIO()
    display_picture(picture, side).save(content, "JPEG", quality=85)
    return "data:image/jpeg;base64," + base64.b64encode(content.getvalue()).decode()


@lru_cache(maxsize=32)
def preview(upload: Path) -> str:
    """An upload's folder is named by its content, so the path is a safe key."""
    return data_url(upload)
