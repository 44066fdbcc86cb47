"""Analyse a table of posts: CSV, TSV, XLSX, JSON Lines or a benchmark file."""

import argparse
import hashlib
import sys
from collections import Counter
from itertools import islice
from pathlib import Path

import itmsc
from itmsc.cli.options import add_columns, add_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, help="has a text column, and may have target, image and caption")
    add("--out", type=Path, required=True, help="a .csv, .xlsx or .jsonl file")
    add("--images", type=Path, help="a folder or zip of the pictures (default: the table's folder)")
    add(
        "--target",
        action="append",
        default=[],
        metavar="NAME[=ALIAS,…]",
        help="follow this target across all posts; repeat it for more",
    )
    add_columns(parser)
    add("--workers", type=int, help="run on this many Ray Data workers")
    add_model(parser)


def run(options: argparse.Namespace) -> None:
    from filelock import FileLock, Timeout

    from itmsc.bulk.writers import writer_for

    out = options.out
    writer_for(out)
    if out.is_dir() or (out.exists() and options.table.exists() and out.samefile(options.table)):
        raise itmsc.InputError("--out would overwrite the input or a folder. Choose another name.")
    if options.workers is not None and options.workers < 1:
        raise itmsc.InputError("--workers must be 1 or more.")
    lock = out.with_name(f".{out.name}.lock")
    try:
        with FileLock(lock, blocking=False):
            _run_alone(options)
    except Timeout as error:
        raise itmsc.InputError(f"Another job is already writing “{out}”.") from error
    lock.unlink(missing_ok=True)


def _run_alone(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    from itmsc.bulk.cluster import run_on_ray
    from itmsc.bulk.job import Job, parse_brands
    from itmsc.bulk.journal import Journal
    from itmsc.checkpoint.manifest import read_manifest
    from itmsc.checkpoint.storage import locate
    from itmsc.data.images import ImageSource
    from itmsc.data.tables import Table

    table = Table(options.table, dict(options.column))
    image_source = ImageSource(options.images or options.table.parent, confined=False)
    job = Job(image_source, parse_brands(options.target))
    shards = read_manifest(locate(options.model)).shards
    settings = repr((table.roles, image_source.path.resolve(), job.brands, shards)).encode()
    with options.table.open("rb") as file:
        fingerprint = hashlib.file_digest(file, lambda: hashlib.sha256(settings)).hexdigest()
    total = sum(1 for _ in table)
    journal = Journal(options.out.with_name(options.out.name + ".partial"), fingerprint)

    remaining = islice(table, journal.done, None)
    if options.workers:
        findings = run_on_ray(remaining, job, options.model, options.workers)
    else:
        findings = (
            found
            for _, found in job.run(
                itmsc.Analyzer.load(options.model, device=options.device), remaining
            )
        )
    journal.extend(tqdm(findings, unit=" posts", initial=journal.done, total=total))
    journal.export(table, options.out)

    counts = Counter(row.get("label") or "with an error" for found in journal for row in found)
    journal.path.unlink()
    tally = ", ".join(f"{count:,} {label}" for label, count in counts.most_common())
    print(f"Wrote {counts.total():,} rows to {options.out}: {tally or 'none'}.", file=sys.stderr)
