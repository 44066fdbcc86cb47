"""The public `Analyzer`: one post through `inference`, or a table through `bulk`."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from itmsc.bulk import ImageSource, Job, Row, Table, parse_brands, require_picture_column
from itmsc.bulk.rows import with_cells
from itmsc.bulk.sources import memory_records, naming_pictures
from itmsc.inference.analyzer import PostAnalyzer


class Analyzer(PostAnalyzer):
    """Targeted sentiment for tweets and their pictures. Safe to share between threads."""

    def analyze_many(
        self,
        table: str | os.PathLike[str] | Iterable[Mapping[str, Any] | str],
        images: str | Path | None = None,
        targets: Sequence[str] = (),
        columns: Mapping[str, str] | None = None,
        *,
        encoding: str | None = None,
        explain: bool = False,
        any_language: bool = False,
    ) -> Iterator[Row]:
        """Stream one dict a target from a table file, a pandas DataFrame, dicts or strings.

        `images` is a folder or zip (default: the table's folder). `targets` such as
        "Nike=@nikestore,#JustDoIt" are followed across all posts. `columns` maps roles to names.
        `explain` adds the words behind each label. `any_language` judges posts that are not in
        English too.
        """
        if isinstance(table, str | os.PathLike):
            file = Table(table, columns, encoding=encoding)
            if images:
                require_picture_column(file.roles)
            if (log := logging.getLogger("itmsc")).isEnabledFor(logging.INFO):
                log.info("\n".join(file.description))
            records, beside = iter(file), file.path.parent
        else:
            records, beside = memory_records(table, columns or {}), Path()
            records = naming_pictures(records) if images else records
        source = ImageSource(Path(images or beside), confined=False)
        job = Job(source, parse_brands(targets or ()), explain, any_language)
        found = job.run(self.analyze_batch, records)
        return (row for pair in found for row in with_cells(*pair, job.columns))
