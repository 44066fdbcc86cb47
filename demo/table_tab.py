"""The second tab: a table of posts, its sentiment by target, and any row in the case-study view."""

import tempfile
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import gradio as gr
from gradio.utils import get_upload_folder

from itmsc import InputError, ITMSCError
from itmsc.bulk.job import NOT_MENTIONED, Job, Row, parse_brands
from itmsc.bulk.journal import Journal
from itmsc.bulk.writers import WRITERS
from itmsc.data.images import ImageRef, ImageSource
from itmsc.data.tables import Record, Table
from itmsc.figures.heatmap import SENTIMENT_SIGNS
from itmsc.inputs.mentions import Target

from . import cases
from .engine import Engine
from .hosting import UPLOAD_SECONDS
from .post_tab import QUEUED, QUIET, PostTab, Updates, present, reporting
from .safety import uploaded
from .widgets import download, tell, widget

PAGE_ROWS = 20
CHART_TARGETS = 12


@dataclass(frozen=True)
class Finished:
    table: Table
    job: Job
    journal: Journal

    def rows(self) -> Iterator[tuple[Record, Row]]:
        if not (self.table.path.exists() and self.journal.path.exists()):
            raise InputError("This table has expired. Add it again.")
        pairs = zip(self.table, self.journal, strict=True)
        return ((record, row) for record, rows in pairs for row in rows)

    def chart(self) -> dict[str, Any]:
        """Label counts for the targets mentioned most, whatever their letter case."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        names: dict[str, str] = {}
        tally: Counter[str] = Counter()
        for row in (row for rows in self.journal for row in rows):
            tally[row.get("label") or "error"] += 1
            if row.get("label") not in (None, NOT_MENTIONED):
                names.setdefault(row["target"].casefold(), row["target"])
                counts[row["target"].casefold()][row["label"]] += 1
        most = sorted(counts, key=lambda key: -counts[key].total())[:CHART_TARGETS]
        bars = [{"target": names[key], "counts": counts[key]} for key in most]
        return {"bars": bars, "targets": len(counts), "tally": tally, "total": tally.total()}

    def page(self, first: int) -> dict[str, Any]:
        rows = [
            row | {"row": record.number, "text": str(record.value("text") or "")[:200]}
            for record, row in islice(self.rows(), first, first + PAGE_ROWS)
        ]
        return {"first": first, "rows": rows}


def _image_source(files: Any) -> ImageSource | None:
    """Only what was uploaded with the table: one zip, or loose pictures."""
    paths = {str(file["name"]): uploaded(file["upload"]) for file in files or []}
    zips = [path for name, path in paths.items() if name.lower().endswith(".zip")]
    if zips and len(paths) > 1:
        raise InputError("Add either one zip or loose pictures, not several zips or both.")
    return ImageSource(zips[0]) if zips else ImageSource.of_files(paths) if paths else None


def _columns(text: str) -> dict[str, str]:
    pairs = [part.partition("=") for part in text.split(",") if part.strip()]
    return {role.strip().lower(): name.strip() for role, _, name in pairs}


class TableTab:
    def __init__(self, engine: Engine, page: gr.Blocks, tabs: gr.Tabs, post: PostTab) -> None:
        self.engine, self.page, self.tabs, self.post = engine, page, tabs, post
        megabytes, most = engine.hosting.max_upload_mb, engine.hosting.max_rows
        self.finished = gr.State(None, time_to_live=UPLOAD_SECONDS)
        with gr.Row():
            with gr.Column(scale=2, min_width=300):
                table = widget(
                    "drop",
                    name="table",
                    label=f"Table (up to {most:,} posts)",
                    hint="CSV, TSV, XLSX or JSON Lines with a text column",
                    megabytes=megabytes,
                )
                pictures = widget(
                    "drop",
                    name="table-pictures",
                    label="Pictures (optional)",
                    hint="A zip, or the files that its image column names",
                    many=True,
                    megabytes=megabytes,
                )
                brands = gr.Textbox(
                    label="Targets to follow (optional)",
                    info="One a line. If empty, each row's own or suggested targets are used.",
                    placeholder="Nike=@nikestore,#JustDoIt",
                    lines=2,
                )
                columns = gr.Textbox(
                    label="Column names (optional)", placeholder="text=Body, image=File"
                )
                with gr.Row():
                    start = gr.Button("Analyse the table", variant="primary", scale=2)
                    stop = gr.Button("Stop", scale=1, min_width=80)
            with gr.Column(scale=4, min_width=300):
                self.view = view = widget(
                    "table", name="table-view", signs=SENTIMENT_SIGNS, pageRows=PAGE_ROWS
                )
        running = start.click(
            self.run,
            [table, pictures, brands, columns],
            [view, self.finished],
            show_progress="minimal",
            api_visibility="private",
        )
        stop.click(lambda: tell(stopped=True), None, view, cancels=running, **QUIET)
        view.expand(reporting(view, self.turn), self.finished, view, **QUIET)
        view.download(reporting(view, self.export), self.finished, view, **QUIET)
        opened = [view, tabs, post.view, post.case]
        view.select(reporting(view, self.open), self.finished, opened, **QUEUED)

    def run(self, table: Any, pictures: Any, brands: str, columns: str) -> Iterator[Updates]:
        try:
            yield from self._run(table, pictures, brands, columns)
        except ITMSCError as error:
            yield {self.view: tell(error=str(error))}

    def _run(self, files: Any, pictures: Any, brands: str, columns: str) -> Iterator[Updates]:
        if not files:
            raise InputError("Add a table first.")
        table, most = (
            Table(uploaded(files[0]["upload"]), _columns(columns)),
            self.engine.hosting.max_rows,
        )
        total = sum(1 for _ in islice(table, most + 1))
        if total > most:
            raise InputError(f"This page takes {most:,} posts at most. Use `itmsc batch` for more.")
        job = Job(_image_source(pictures), parse_brands([*filter(str.strip, brands.splitlines())]))
        path = Path(get_upload_folder()) / f"{uuid.uuid4().hex}.findings"
        journal = Journal(path, "page")
        self.page.upload_file_set.add(str(path))  # swept with the uploads
        in_use = [uploaded(file["upload"]) for file in [*files, *(pictures or [])]]

        findings, told = job.run(self.engine.analyzer, table), 0.0
        while step := self.engine.run(next, findings, None):
            journal.extend([step[1]])
            if time.monotonic() - told > 1:
                told = time.monotonic()
                for file in in_use:
                    file.touch()  # so that the sweep spares a long job's uploads
                yield {self.view: tell(done=journal.done, of=total)}
        finished = Finished(table, job, journal)
        yield {self.view: tell(chart=finished.chart(), **finished.page(0)), self.finished: finished}

    def turn(self, finished: Finished | None, event: gr.EventData) -> Updates:
        return {self.view: tell(**present(finished).page(max(0, int(event.first))))}

    def export(self, finished: Finished | None, event: gr.EventData) -> Updates:
        done, suffix = present(finished), f".{event.kind}"
        if suffix not in WRITERS:
            raise InputError("Choose CSV, XLSX or JSON Lines.")
        done.rows()  # raises if the files have expired
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder) / f"itmsc-results{suffix}"
            done.journal.export(done.table, out)
            return {self.view: download(out.name, out.read_bytes())}

    def open(self, finished: Finished | None, event: gr.EventData) -> Updates:
        done = present(finished)
        record, row = next(islice(done.rows(), int(event.index), None))
        post = self.engine.run(done.job.read, self.engine.analyzer, record).post
        photo = (
            ImageRef(done.job.image_source, record.text("image")) if row["picture_used"] else None
        )
        filled = post.text[row["start"] : row["end"]] != row["mention"]
        target: Target = row["mention"] if filled else (row["start"], row["end"])
        case = cases.analyse(self.engine, post.text, photo, [target], post.caption)
        shown = tell(**case.shown(), origin=f"Row {record.number} of your table")
        return {self.tabs: gr.Tabs(selected="post"), self.post.view: shown, self.post.case: case}
