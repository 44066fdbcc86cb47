"""Measure a checkpoint's quality on the public sets, or on a labelled table."""

import argparse
import json
import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import itmsc
from itmsc.cli.options import add_labelled_table, add_model, labelled_rows

if TYPE_CHECKING:
    from itmsc.evaluation.intervals import Figures
    from itmsc.inference.analyzer import PostAnalyzer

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
    add_labelled_table(parser)
    add("--json", action="store_true", help="print one JSON object")
    add_model(parser)


def _public_sets(analyzer: "PostAnalyzer", options: argparse.Namespace) -> "Figures":
    from itmsc.evaluation.sets import AbsentSet, Sets

    sets = Sets(options.data, options.split, options.limit)
    for measure in options.only or MEASURES:
        module, names = MEASURES[measure]
        function = getattr(import_module(f"itmsc.evaluation.{module}"), measure)
        for name in names:
            try:
                yield from function(analyzer, sets, name)
            except AbsentSet as absent:
                print(f"Skipped {measure}: {options.data} has no {absent}.", file=sys.stderr)


def _table(analyzer: "PostAnalyzer", options: argparse.Namespace) -> "Figures":
    from itmsc.evaluation.sentiment import label_figures, probabilities

    rows, name = labelled_rows(options), options.table.name
    return label_figures(rows, probabilities(analyzer, rows, name), name)


def run(options: argparse.Namespace) -> None:
    from itmsc.evaluation.analysis import CachingAnalyzer
    from itmsc.evaluation.intervals import Estimate

    analyzer = CachingAnalyzer.load(options.model, device=options.device, cache=_CACHED_PICTURES)
    figures = {}
    for name, value in (_table if options.table else _public_sets)(analyzer, options):
        figures[name], line = value, f"{name:<66}{value:8.{3 if abs(value) <= 1 else 1}f}"
        if isinstance(value, Estimate):
            figures |= {f"{name}, 95% low": value.low, f"{name}, 95% high": value.high}
            line = f"{name:<66}{value:8.1f}  [{value.low:.1f}, {value.high:.1f}]"
        if not options.json:
            print(line, flush=True)
    if not figures:
        raise itmsc.InputError(f"Nothing in “{options.data}” could be measured.")
    if options.json:
        print(json.dumps(figures, indent=1))
