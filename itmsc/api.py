"""The public `Analyzer`: one post through `inference`, or a table through `bulk`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from itmsc.bulk.job import Job, Row, TableInput, parse_brands, read_records, with_cells
from itmsc.data.images import ImageSource
from itmsc.inference.analyzer import PostAnalyzer


class Analyzer(PostAnalyzer):
    """Targeted sentiment for tweets and their pictures. Safe to share between threads."""

    def analyze_many(
        self,
        table: TableInput,
        images: str | Path | None = None,
        targets: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
    ) -> Iterator[Row]:
        """Stream one dict a target from a table file, or from dicts with the same columns.

        `images` is a folder or zip (default: the table's folder). `targets` such as
        "Nike=@nikestore,#JustDoIt" are followed across all posts. `columns` maps roles to names.
        """
        beside = Path(table).parent if isinstance(table, str | os.PathLike) else Path()
        records = read_records(table, columns or {})
        job = Job(ImageSource(Path(images or beside), confined=False), parse_brands(targets))
        return (row for pair in job.run(self, records) for row in with_cells(*pair))
