"""Measure a checkpoint on the public sets, or score and compare systems on a labelled table."""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from itmsc.cli.options import add_labelled_table, labelled_rows
from itmsc.cli.systems import add_systems, check_not_an_input, models, predicted
from itmsc.cli.terminal import printable
from itmsc.errors import InputError

if TYPE_CHECKING:
    from itmsc.data.examples import Example
    from itmsc.data.tables import Table
    from itmsc.evaluation.matching import LabelledRow
    from itmsc.evaluation.scoring import Answers, Report

_BENCHMARKS = ("twitter2015", "twitter2017")
# Each measure is a function in a module of `itmsc.evaluation`, run on each of its sets.
MEASURES = {
    "benchmarks": ("sentiment", _BENCHMARKS),
    "attached_pictures": ("sentiment", _BENCHMARKS),
    "matching_pictures": ("sentiment", _BENCHMARKS),
    "modern_posts": ("sentiment", ("modern-dev",)),
    "typed_text": (
        "sentiment",
        ("semeval2017-topics-dev", "contrast-dev", "airlines-dev", "sentfin-dev"),
    ),
    "swapped_words": ("wording", ("names", "group words")),
    "clauses": ("wording", ("two clauses",)),
    "suggestions": ("sentiment", ("twitter2017",)),
    "plain_sentences": ("pictures", ("oasis",)),
    "halves": ("pictures", ("oasis",)),
    "writing": ("pictures", ("writing",)),
    "watermarks": ("pictures", ("oasis",)),
    "tweet_targets": ("vision", ("mvsa",)),
    "whole_posts": ("sentiment", ("mvsa",)),
    "similarity": ("sentiment", ("mvsa",)),
    "heatmaps": ("vision", ("flickr8k", "coco")),
    "named_people": ("vision", ("flickr8k",)),
    "presence": ("vision", ("flickr8k",)),
    "captions": ("vision", ("flickr8k", "coco")),
    "faithfulness": ("vision", ("flickr8k", "mvsa")),
}
_CACHED_PICTURES = 1500  # measures revisit them


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--data", type=Path, help="the data folder; absent sets are skipped")
    what.add_argument("--table", type=Path, help="a labelled table or benchmark file")
    add("--split", choices=("test", "dev"), default="test")
    add("--only", nargs="+", choices=MEASURES, metavar="MEASURE", help="of: %(choices)s")
    add("--limit", type=int, help="score at most this many rows of each set, for a quick look")
    add("--by", action="append", default=[], metavar="COLUMN", help="break a table's scores down")
    add("--errors", type=Path, help="a .csv, .xlsx or .jsonl file for a table's wrong answers")
    add("--json", action="store_true", help="print one JSON object")
    add_labelled_table(parser)
    add_systems(parser)


def _public_sets(options: argparse.Namespace) -> "Report":
    from itmsc.evaluation.analysis import CachingAnalyzer
    from itmsc.evaluation.sets import AbsentSet, Sets

    if options.predictions or options.by or options.errors or options.model[1:]:
        raise InputError("--predictions, --by, --errors and a second --model go with --table.")
    if not options.data.is_dir():
        raise InputError(f"The data folder “{options.data}” was not found.")
    [model], sets = models(options), Sets(options.data, options.split, options.limit)
    analyzer = CachingAnalyzer.load(model, device=options.device, cache=_CACHED_PICTURES)
    for measure in dict.fromkeys(options.only or MEASURES):
        module, names = MEASURES[measure]
        function = getattr(import_module(f"itmsc.evaluation.{module}"), measure)
        for name in names:
            try:
                yield from function(analyzer, sets, name)
            except AbsentSet as absent:
                line = f"Skipped {measure}: {options.data} has no {absent}."
                print(printable(line), file=sys.stderr)


def _examples(options: argparse.Namespace, table: "Table") -> list["Example"]:
    """Pictures are read only for a checkpoint."""
    from itmsc.data.examples import read_examples

    if models(options):
        return labelled_rows(options)
    columns, encoding = dict(options.column), options.encoding
    examples, skipped = read_examples(options.table, columns=columns, encoding=encoding)
    for line in [*table.description, *(f"Left out {line}" for line in skipped)]:
        print(printable(line), file=sys.stderr)
    return examples


def _group_values(name: str, table: "Table", rows: list["LabelledRow"]) -> list[str]:
    from itmsc.data.records import is_blank, nested_value
    from itmsc.evaluation.matching import find_column

    column = find_column(name, [*table.columns, *table.fields]) or table.roles.get(name)
    if column is None:
        known = ", ".join(column[:40] for column in table.columns[:20])
        raise InputError(f"The table has no column named “{name}”. Its columns: {known}.")
    if column == table.roles.get("target"):  # one cell may list several
        return [e.target if isinstance(e.target, str) else e.mention.text for e, _ in rows]
    values = (nested_value(row.cells, column) for row in rows)
    return ["(blank)" if is_blank(value) else str(value).strip() for value in values]


def _model_answers(model: str, device: str | None, rows: list["LabelledRow"]) -> "Answers":
    from itmsc.evaluation.analysis import analyze_targets
    from itmsc.figures import Answer
    from itmsc.inference.analyzer import PostAnalyzer

    analyzer = PostAnalyzer.load(model, device=device)
    targets = analyze_targets(analyzer, [row.example for row in rows], "scoring")
    return [Answer(target.label, target.probabilities, target.attention) for target in targets]


def _table(options: argparse.Namespace) -> "Report":
    from itmsc.bulk.writers import writer_for
    from itmsc.data.tables import Table
    from itmsc.evaluation.matching import with_cells
    from itmsc.evaluation.scoring import Scorer, error_table
    from itmsc.evaluation.sets import spaced
    from itmsc.files import replacing

    table = Table(options.table, dict(options.column), encoding=options.encoding)
    if options.errors:
        check_not_an_input(options.errors, options, table)
        write = writer_for(options.errors)
    rows = with_cells(_examples(options, table), table)
    if not rows:
        raise InputError(f"“{options.table.name}” has no labelled row.")
    theirs = predicted(options, table, rows)
    rows = spaced(rows, options.limit)
    groups = {name: _group_values(name, table, rows) for name in options.by}

    systems = {model: _model_answers(model, options.device, rows) for model in models(options)}
    if len(systems) == 1 and not theirs:
        systems = {options.table.name: systems.popitem()[1]}
    systems |= {name: spaced(answers, options.limit) for name, answers in theirs.items()}
    if options.errors:
        with replacing(options.errors) as draft:
            write(draft, *error_table(rows, table.columns, systems))
    return Scorer(rows, groups).report(systems)


def run(options: argparse.Namespace) -> None:
    from itmsc.cli.scores import print_json, print_scores

    if options.limit is not None and options.limit < 1:
        raise InputError("--limit must be 1 or more.")
    report = _table(options) if options.table else _public_sets(options)
    if not (print_json if options.json else print_scores)(report):
        raise InputError(f"Nothing in “{options.data}” could be measured.")
