"""The checkpoints that the page serves, and the one thread that runs them."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import count
from typing import ParamSpec, TypeVar

from itmsc import Analyzer, InputError, Span, release_memory

from .hosting import Hosting

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

_JOBS_A_TRIM = 20


class Engine:
    """Work runs in order of arrival, so a single post waits for one step of a table at most."""

    def __init__(self, hosting: Hosting) -> None:
        self.hosting = hosting
        self._thread = ThreadPoolExecutor(1, "model")
        self._jobs = count(1)
        self._rival: Analyzer | None = None
        self._loading = threading.Lock()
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
            self._thread.submit(release_memory)
        return job.result()

    def _suggest(self, text: str) -> list[Span]:
        return self.run(self.analyzer.suggest, text)

    def rival(self) -> Analyzer:
        """The checkpoint to compare with, loaded when someone first asks.

        It loads in the asker's thread, so a slow download holds up no other work.
        """
        if not self.hosting.compare:
            raise InputError("The host has named no checkpoint to compare with.")
        with self._loading:
            self._rival = self._rival or self._load(self.hosting.compare)
            return self._rival
