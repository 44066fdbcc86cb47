"""Analyse a table of posts: a spreadsheet, JSON, Parquet, or an export from X."""

import argparse
import hashlib
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import itmsc
from itmsc.cli.options import add_columns, add_model
from itmsc.cli.terminal import printable

if TYPE_CHECKING:
    from itmsc.bulk import Findings, Job, Summary, Table

_TARGETS_SHOWN = 10  # of those that the rows name; every followed brand is shown


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, help="has a text column, and may have target, image and caption")
    add("--out", type=Path, required=True, help="a .csv, .xlsx or .jsonl file")
    add("--overwrite", action="store_true", help="replace --out even if it is not our results")
    add("--images", type=Path, help="a folder or zip of the pictures (default: the table's folder)")
    add(
        "--target",
        action="append",
        default=[],
        metavar="NAME[=ALIAS,…]",
        help="follow this target across all posts; repeat it for more",
    )
    add_columns(parser)
    add("--encoding", help="of a text file, such as cp1250 or shift-jis (default: detected)")
    add("--any-language", action="store_true", help="judge posts that are not in English too")
    add("--explain", action="store_true", help="add the words and the picture's part in each label")
    add("--workers", type=int, help="run on this many Ray Data workers")
    add_model(parser)


def _say(*lines: str) -> None:
    for line in lines:
        print(printable(" ".join(line.splitlines())), file=sys.stderr)


def _check_destination(options: argparse.Namespace) -> None:
    from itmsc.bulk.writers import holds_results, writer_for

    out = options.out
    writer_for(out)
    if out.is_dir() or (out.exists() and options.table.exists() and out.samefile(options.table)):
        raise itmsc.InputError("--out would overwrite the input or a folder. Choose another name.")
    if options.overwrite or not out.exists() or holds_results(out):
        return
    problem = f"“{out}” exists, and is not a table of results as ITMSC writes them."
    if sys.stdin and sys.stdin.isatty():
        _say(f"{problem} Replace it? [y/N]")
        if sys.stdin.readline().strip().lower() in ("y", "yes"):
            return
    raise itmsc.InputError(f"{problem} Choose another name, or add --overwrite.")


def run(options: argparse.Namespace) -> None:
    from filelock import FileLock, Timeout

    from itmsc.bulk import ImageSource, Job, Table, parse_brands, require_picture_column

    if options.workers is not None and options.workers < 1:
        raise itmsc.InputError("--workers must be 1 or more.")
    _check_destination(options)
    columns = dict(options.column)
    if pictures := [name for role, name in options.column if role == "image"]:
        columns["image"] = ",".join(pictures)
    table = Table(options.table, columns, encoding=options.encoding)
    if options.images:
        require_picture_column(table.roles)
    source = ImageSource(options.images or options.table.parent, confined=False)
    job = Job(source, parse_brands(options.target), options.explain, options.any_language)
    _say(*table.description)
    for brand in job.brands:
        aliases = f", also as {', '.join(brand.aliases)[:200]}" if brand.aliases else ""
        _say(f"Following “{brand.name}”{aliases}.")

    lock = options.out.with_name(f".{options.out.name}.lock")
    try:
        with FileLock(lock, blocking=False):
            summary = _run_alone(options, table, job)
    except Timeout as error:
        raise itmsc.InputError(f"Another job is already writing “{options.out}”.") from error
    lock.unlink(missing_ok=True)
    _report(summary, options.out, len(job.brands) or _TARGETS_SHOWN)


def _fingerprint(table: "Table", job: "Job", model: str | None) -> str:
    """Of all that the findings depend on, but for the pictures, which the journal checks."""
    from itmsc.checkpoint.manifest import read_manifest
    from itmsc.checkpoint.storage import locate

    shards = read_manifest(locate(model)).shards
    settings = repr((table.description, job.brands, job.columns, job.any_language, shards))
    start = hashlib.sha256(settings.encode(errors="backslashreplace"))
    with table.path.open("rb") as file:
        return hashlib.file_digest(file, lambda: start).hexdigest()


def _findings(
    options: argparse.Namespace, table: "Table", job: "Job", done: int
) -> Iterator["Findings"]:
    from itmsc.bulk.cluster import run_on_ray

    remaining = islice(table, done, None)
    if done == table.count:
        return iter(())
    if options.workers:
        return run_on_ray(remaining, job, options.model, options.device, options.workers)
    analyzer = itmsc.Analyzer.load(options.model, device=options.device)
    return (found for _, found in job.run(analyzer.analyze_batch, remaining))


def _run_alone(options: argparse.Namespace, table: "Table", job: "Job") -> "Summary":
    from tqdm import tqdm

    from itmsc.bulk import Summary, write_results
    from itmsc.bulk.journal import Journal

    earlier = iter(table)
    journal = Journal(
        options.out.with_name(options.out.name + ".partial"),
        _fingerprint(table, job, options.model),
        lambda found: job.still_holds(next(earlier), found),
    )
    if journal.done:
        _say(f"Resuming after post {journal.done:,}.")
    findings = _findings(options, table, job, journal.done)
    progress = tqdm(findings, unit=" posts", initial=journal.done, total=table.count, disable=None)
    journal.extend(progress)
    write_results(options.out, table, journal, job.columns)
    summary = Summary(job.brands)
    for record, found in zip(table, journal, strict=True):
        summary.add(record, found)
    journal.path.unlink()
    return summary


def _report(summary: "Summary", out: Path, most: int) -> None:
    from itmsc.config import LABELS

    _say(f"Wrote {summary.rows:,} rows to {out}.")
    targets = summary.targets()
    for name, counts in targets[:most]:
        _say(f"  {name[:60]}: " + ", ".join(f"{counts[label]:,} {label}" for label in LABELS))
    if targets[most:]:
        _say(f"  and {len(targets) - most:,} more targets")
    _say(summary.problems, *(f"  {error}" for error in summary.first_errors))
