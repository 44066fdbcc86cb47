"""Draw labelled posts against checkpoints and other systems, with a tick or cross for each."""

import argparse
from pathlib import Path

import itmsc
from itmsc.cli.options import add_labelled_table, labelled_rows
from itmsc.cli.systems import add_systems, check_not_an_input, models, predicted

MOST_POSTS = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("table", type=Path, help=f"up to {MOST_POSTS} rows with text, target, label and image")
    add("--out", type=Path, required=True, help="a .png, .svg or .pdf file")
    add_systems(parser)
    add_labelled_table(parser)


def run(options: argparse.Namespace) -> None:
    from itmsc.data.tables import Table
    from itmsc.evaluation.analysis import analyze_rows
    from itmsc.evaluation.matching import with_cells
    from itmsc.evaluation.sets import pixels
    from itmsc.figures import GoldPost, SystemAnswers, check_destination, save_comparison

    table = Table(options.table, dict(options.column), encoding=options.encoding)
    check_not_an_input(options.out, options, table)
    check_destination(options.out, None)
    rows = with_cells(labelled_rows(options), table)
    if not 0 < len(rows) <= MOST_POSTS:
        raise itmsc.InputError(f"A figure holds 1 to {MOST_POSTS} labelled rows, not {len(rows)}.")

    theirs = []
    for name, answers in predicted(options, table, rows).items():
        if None in answers:
            number = rows[answers.index(None)].example.row
            raise itmsc.InputError(f"“{name}” has no answer to draw for the table's row {number}.")
        theirs.append(SystemAnswers(name, [*filter(None, answers)]))
    examples, posts = [row.example for row in rows], []
    analyzers = (itmsc.Analyzer.load(model, device=options.device) for model in models(options))
    ours = [SystemAnswers.of(analyze_rows(each, examples, "figure")) for each in analyzers]
    for row, example in zip(rows, examples, strict=True):
        text, span = example.renamed(example.mention.text)  # fills in a `$T$`
        marked = None if example.mention.whole_post else span
        posts.append(GoldPost(text, marked, row.gold, pixels(example.photo)))
    save_comparison(posts, ours + theirs, options.out)
