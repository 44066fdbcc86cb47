"""Tables being analysed. A run belongs to the server, so it outlives the page that started it."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from itertools import takewhile
from pathlib import Path
from typing import Any

from itmsc import InputError, ITMSCError
from itmsc.bulk import DateColumn, Job, Summary, Table

from .engine import Engine
from .table_store import Store
from .uploads import ExpiredError, kept, new_file, uploaded

_CHUNK = 16  # small, since a single post waits for the chunk that is under way
_MOST_WAITING = 20
_ABANDONED_SECONDS = 150  # a browser wakes a hidden tab once a minute
_TARGETS_LISTED = 200
_ENDED = "This run has ended, and its files are gone. Add the table and analyse it again."


class Run:
    """Its `state` is waiting, running, and then finished, stopped or failed."""

    def __init__(self, table: Table, job: Job, files: list[Path]) -> None:
        self.table, self.job = table, job
        self.store, self.summary = Store(new_file("findings")), Summary(job.brands)
        self.state, self.error = "waiting", ""
        self.stopping = threading.Event()
        self._asked = time.monotonic()
        self._dates = DateColumn()
        self._files = [self.store.path, table.path, *files]
        self._keeping = ExitStack()
        self._keeping.enter_context(kept(self._files))

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")

    def end(self, state: str, error: str = "") -> None:
        self._keeping.close()
        self.error, self.state = error, state

    def renew(self) -> None:
        """Start its files' hour again."""
        self._asked = time.monotonic()
        try:
            for file in [] if self.active else self._files:
                uploaded(file)
        except ExpiredError as error:
            raise ExpiredError(_ENDED) from error

    def analyse(self, engine: Engine, others_wait: Callable[[], bool]) -> None:
        """A run whose page has gone gives way to those that wait, and keeps its rows."""

        def wanted(_: object) -> bool:
            abandoned = time.monotonic() - self._asked > _ABANDONED_SECONDS
            return not self.stopping.is_set() and not (abandoned and others_wait())

        def analyze_batch(*posts: Any, **how: Any) -> Any:
            return engine.run(engine.analyzer.analyze_batch, *posts, **how)

        for record in self.table if "date" in self.table.roles else ():
            self._dates.learn(record.value("date"))
        records = takewhile(wanted, self.table)
        with self.store.writing() as database:
            for record, findings in self.job.run(analyze_batch, records, _CHUNK):
                moment = self._dates.moment(record.value("date") or "")
                self.store.add(database, self.summary.posts, record, moment, findings)
                self.summary.add(record, findings)

    def status(self) -> dict[str, Any]:
        state = self.state
        status = {"state": state, "done": self.summary.posts, "total": self.table.count}
        if state in ("waiting", "running"):
            return status | {"stopping": self.stopping.is_set()}
        targets = self.summary.targets()
        return status | {
            "error": self.error,
            "problems": self.summary.problems,
            "targets": [{"name": n, "counts": counts} for n, counts in targets[:_TARGETS_LISTED]],
            "targetCount": len(targets),
            "dated": "date" in self.table.roles,
            "datesAmbiguous": self._dates.ambiguous,
        }


class Runs:
    """One table runs at a time. A run's name is a secret that only its page knows."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._runs: dict[str, Run] = {}
        self._line: deque[Run] = deque()  # the first is running
        self._changed = threading.Condition()
        threading.Thread(target=self._work, name="tables", daemon=True).start()

    def start(self, name: str, table: Table, job: Job, files: list[Path]) -> None:
        with self._changed:
            self._runs = {n: run for n, run in self._runs.items() if run.store.path.exists()}
            if name in self._runs:  # asked again, since the first answer was lost
                return
            if len(self._line) > _MOST_WAITING:
                raise InputError("Too many tables are waiting. Try again in a few minutes.")
            self._runs[name] = Run(table, job, files)
            self._line.append(self._runs[name])
            self._changed.notify()

    def find(self, name: str) -> Run:
        if not (run := self._runs.get(name)):
            raise ExpiredError(_ENDED)
        run.renew()
        return run

    def ended(self, name: str) -> Run:
        if (run := self.find(name)).active:
            raise InputError("The table is still being analysed.")
        return run

    def status(self, name: str) -> dict[str, Any]:
        run = self.find(name)
        with self._changed:
            ahead = self._line.index(run) if run in self._line else 0
        return run.status() | {"ahead": ahead}

    def stop(self, name: str) -> None:
        with self._changed:
            if run := self._runs.get(name):
                run.stopping.set()
                if run.state == "waiting":
                    self._line.remove(run)
                    run.end("stopped")

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._line)
                run = self._line[0]
                run.state = "running"
            try:
                run.analyse(self._engine, lambda: len(self._line) > 1)
                run.end("finished" if run.summary.posts == run.table.count else "stopped")
            except ITMSCError as error:
                run.end("failed", str(error))
            except Exception:  # the tables behind it must still run
                logging.getLogger(__name__).exception("A table failed.")
                run.end("failed", "The server failed on this table. Its log says why.")
            with self._changed:
                self._line.popleft()
