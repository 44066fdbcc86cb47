"""Draw labelled posts against one or more checkpoints, with a tick or cross for each."""

import argparse
from pathlib import Path

import itmsc
from itmsc.cli.options import add_labelled_table, labelled_rows

MOST_POSTS = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, help=f"up to {MOST_POSTS} rows with text, target, label and image")
    add("--out", type=Path, required=True, help="a .png, .svg or .pdf file")
    add("--model", action="append", help="a checkpoint; repeat it (default: the shipped weights)")
    add_labelled_table(parser)


def run(options: argparse.Namespace) -> None:
    from itmsc.config import LABELS
    from itmsc.evaluation.sets import pixels
    from itmsc.figures.comparison import Column, render_comparison
    from itmsc.figures.parts import printable
    from itmsc.files import replacing

    rows = [(row, LABELS[row.label]) for row in labelled_rows(options) if row.label is not None]
    if not 0 < len(rows) <= MOST_POSTS:
        raise itmsc.InputError(f"A figure holds 1 to {MOST_POSTS} labelled rows, not {len(rows)}.")
    answers = [
        [
            analyzer.analyze(row.text, pixels(row.photo), [row.target], row.caption)
            for row, _ in rows
        ]
        for analyzer in map(itmsc.Analyzer.load, options.model or [None])
    ]
    columns = [
        Column(printable(pixels(row.photo)), gold, results)
        for (row, gold), *results in zip(rows, *answers, strict=True)
    ]
    content = render_comparison(columns, options.out.suffix[1:].lower())
    with replacing(options.out) as draft:
        draft.write_bytes(content)
