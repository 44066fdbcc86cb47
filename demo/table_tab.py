"""The second tab: a table of posts, its sentiment by target and over time, and its rows."""

import shutil
import tempfile
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from itmsc import InputError
from itmsc.bulk import (
    NOT_ENGLISH,
    NOT_MENTIONED,
    ImageSource,
    Job,
    Table,
    parse_brands,
    write_results,
)
from itmsc.figures import SENTIMENT_SIGNS

from .engine import Engine
from .examples import ASSETS
from .posts import for_form
from .questions import answer, file_to_save
from .table_runs import Runs
from .table_store import PAGE_ROWS, Order, shortened
from .uploads import new_file, uploaded
from .widgets import widget

_SCRIPTS = ("drop", "table-columns", "table-charts", "table-results", "table")
_PREVIEW_ROWS, _PREVIEW_COLUMNS, _MENU_COLUMNS = 4, 12, 300

RunName = Annotated[str, Field(min_length=16, max_length=64)]
Index = Annotated[int, Field(ge=0, lt=2**31)]


class Upload(BaseModel):
    name: str
    upload: str


class TableForm(BaseModel):
    table: Upload
    pictures: list[Upload] = []
    columns: dict[str, str] = {}  # only those that the visitor chose
    encoding: str = ""
    brands: str = ""
    any_language: bool = False
    explain: bool = False

    def open(self, required: tuple[str, ...] = ("text",)) -> Table:
        path = uploaded(self.table.upload)
        return Table(path, self.columns, encoding=self.encoding or None, required=required)


def _image_source(paths: dict[str, Path]) -> ImageSource | None:
    """Only what was uploaded with the table: one zip, or loose pictures."""
    zips = [path for name, path in paths.items() if name.lower().endswith(".zip")]
    if zips and len(paths) > 1:
        raise InputError("Add either one zip or loose pictures, not several zips or both.")
    return ImageSource(zips[0]) if zips else ImageSource.of_files(paths) if paths else None


def sample() -> dict[str, Any]:
    """The sample table and its pictures, as if the visitor had uploaded them."""

    def copy(name: str) -> dict[str, str]:
        return {"name": name, "upload": str(shutil.copyfile(ASSETS / name, new_file(name)))}

    names = {record.text("image") for record in Table(ASSETS / "sample.csv")}
    return {"table": copy("sample.csv"), "pictures": [copy(name) for name in names if name]}


class TableTab:
    def __init__(self, engine: Engine) -> None:
        self._most, self._runs = engine.hosting.max_rows, Runs(engine)
        widget(
            *_SCRIPTS,
            name="table-tab",
            signs=SENTIMENT_SIGNS,
            otherLabels=[NOT_MENTIONED, NOT_ENGLISH],
            pageRows=PAGE_ROWS,
            mostPosts=self._most,
            megabytes=engine.hosting.max_upload_mb,
        )
        answer("table_sample", sample)
        for name in ("preview", "start", "status", "stop", "rows", "download", "open"):
            answer(f"table_{name}", getattr(self, name), at_once=2)

    def _within_limit(self, table: Table) -> Table:
        if next(islice(table, self._most, None), None):
            raise InputError(
                f"This page takes {self._most:,} posts at most. Use “itmsc batch” for more."
            )
        return table

    def preview(self, form: TableForm) -> dict[str, Any]:
        """A table whose text column is not known is shown too, so that it can be chosen."""
        try:
            table = form.open()
        except InputError:
            table = form.open(required=())
        self._within_limit(table)
        shown = list(dict.fromkeys([*table.roles.values(), *table.fields]))[:_PREVIEW_COLUMNS]
        records = list(islice(table, _PREVIEW_ROWS))
        return {
            "description": table.description,
            "isText": table.encoding is not None,
            "columns": list(dict.fromkeys([*table.fields[:_MENU_COLUMNS], *shown])),
            "roles": table.roles,
            "shown": shown,
            "rows": [[shortened(record.cell(name)) for name in shown] for record in records],
        }

    def start(self, run: RunName, form: TableForm) -> None:
        table = self._within_limit(form.open())
        paths = {picture.name: uploaded(picture.upload) for picture in form.pictures}
        if paths and "image" not in table.roles:
            raise InputError("Choose the column that names the pictures, or remove them.")
        job = Job(_image_source(paths), parse_brands(form.brands), form.explain, form.any_language)
        self._runs.start(run, table, job, list(paths.values()))

    def status(self, run: RunName) -> dict[str, Any]:
        return self._runs.status(run)

    def stop(self, run: RunName) -> None:
        self._runs.stop(run)

    def rows(
        self, run: RunName, first: Index, target: str | None, label: str | None, order: Order
    ) -> dict[str, Any]:
        store = self._runs.ended(run).store
        return store.page(first, target, label, order) | {"timeline": store.timeline(target)}

    def download(self, run: RunName, kind: Literal["csv", "xlsx", "jsonl"]) -> dict[str, str]:
        ended = self._runs.ended(run)
        table, done = ended.table, ended.summary.posts
        part = f"-first-{done}" if done < table.count else ""
        with tempfile.TemporaryDirectory(dir=ended.store.path.parent) as folder:
            out = Path(folder) / f"results.{kind}"
            write_results(out, table, ended.store.findings(range(done)), ended.job.columns)
            return file_to_save(f"{table.path.stem}{part}-{out.name}", out.read_bytes())

    def open(self, run: RunName, post: Index, place: Index) -> Any:
        ended = self._runs.ended(run)
        rows = next(ended.store.findings(range(post, post + 1))).rows
        if place >= len(rows) or not rows[place].get("mention"):
            raise InputError("That row was not judged, so it cannot be opened.")
        record = next(islice(ended.table, post, None))
        plan = ended.job.plan(record)
        plan.pictures.drop_broken()
        return for_form(
            plan.post.text,
            plan.targets_of(place, (rows[place]["start"], rows[place]["end"])),
            plan.pictures.contents,
            plan.post.caption,
            plan.post.picture_text,
            origin=f"{record.place} of {ended.table.path.name}",
        )
