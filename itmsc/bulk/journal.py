"""Findings so far, one line a record, so that a killed job resumes with no row lost or doubled."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from itmsc.bulk.job import COLUMNS, Row, kept_name, with_cells
from itmsc.bulk.writers import writer_for
from itmsc.data.tables import Table
from itmsc.files import replacing


class Journal:
    """The first line is the job's fingerprint. A journal of any other job is started afresh."""

    def __init__(self, path: Path, fingerprint: str) -> None:
        self.path, self.done = path, 0
        heading = fingerprint.encode() + b"\n"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab+") as file:
            file.seek(0)
            whole = len(heading) if file.readline() == heading else 0
            for line in file if whole else ():
                if not line.endswith(b"]\n"):  # cut short by a kill or a full disk
                    break
                whole, self.done = whole + len(line), self.done + 1
            file.truncate(whole)
            file.write(b"" if whole else heading)

    def extend(self, findings: Iterable[list[Row]]) -> None:
        with self.path.open("ab") as file:
            for found in findings:
                file.write(json.dumps(found).encode() + b"\n")
                file.flush()
                self.done += 1

    def __iter__(self) -> Iterator[list[Row]]:
        with self.path.open("rb") as file:
            file.readline()
            yield from map(json.loads, file)

    def export(self, table: Table, out: Path) -> None:
        """Write the table's own cells and the findings to `out`, whole or not at all."""
        columns = [*(kept_name(name, table.columns) for name in table.columns), *COLUMNS]
        pairs = zip(table, self, strict=True)
        with replacing(out) as draft:
            writer_for(out)(draft, columns, (row for pair in pairs for row in with_cells(*pair)))
