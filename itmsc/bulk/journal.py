"""Findings so far, one line a record, so that a killed job resumes with no row lost or doubled."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from itmsc.bulk.rows import Findings


class Journal:
    """The first line is the job's fingerprint. A journal of any other job is started afresh.

    `still_holds` is asked about each earlier record in turn. The job resumes at the first refusal.
    """

    def __init__(
        self, path: Path, fingerprint: str, still_holds: Callable[[Findings], bool] = bool
    ) -> None:
        self.path, self.done = path, 0
        heading = fingerprint.encode() + b"\n"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab+") as file:
            file.seek(0)
            whole = len(heading) if file.readline() == heading else 0
            for line in file if whole else ():
                try:
                    if not line.endswith(b"\n") or not still_holds(Findings(*json.loads(line))):
                        break
                except (json.JSONDecodeError, UnicodeError):  # spoilt by a crash or a full disk
                    break
                whole, self.done = whole + len(line), self.done + 1
            file.truncate(whole)
            file.write(b"" if whole else heading)

    def extend(self, findings: Iterable[Findings]) -> None:
        with self.path.open("ab") as file:
            for found in findings:
                file.write(json.dumps(found).encode() + b"\n")
                file.flush()
                self.done += 1

    def __iter__(self) -> Iterator[Findings]:
        with self.path.open("rb") as file:
            file.readline()
            yield from (Findings(*json.loads(line)) for line in file)
