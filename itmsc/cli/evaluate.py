"""Measure a checkpoint's quality on the public sets, or on a labelled table."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import itmsc
from itmsc.cli.options import add_labelled_table, add_model, labelled_rows

_BENCHMARKS = ("twitter2015", "twitter2017")
# Each measure is a function of `evaluation.sentiment` or `evaluation.vision`, with its sets.
MEASURES = {
    "benchmarks": _BENCHMARKS,
    "attached_pictures": _BENCHMARKS,
    "typed_text": ("semeval2017-topics-dev", "contrast-dev"),
    "whole_posts": ("mvsa",),
    "similarity": ("mvsa",),
    "suggestions": ("twitter2017",),
    "heatmaps": ("flickr8k", "coco"),
    "named_people": ("flickr8k",),
    "presence": ("flickr8k",),
    "captions": ("flickr8k", "coco"),
    "faithfulness": ("flickr8k", "mvsa"),
}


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


def _public_sets(
    analyzer: "itmsc.Analyzer", options: argparse.Namespace
) -> Iterator[tuple[str, float]]:
    from itmsc.evaluation import sentiment, vision
    from itmsc.evaluation.sets import AbsentSet, Sets

    sets = Sets(options.data, options.split, options.limit)
    for measure in options.only or MEASURES:
        function = getattr(sentiment, measure, None) or getattr(vision, measure)
        for name in MEASURES[measure]:
            try:
                yield from function(analyzer, sets, name)
            except AbsentSet as absent:
                print(f"Skipped {measure}: {options.data} has no {absent}.", file=sys.stderr)


def _table(analyzer: "itmsc.Analyzer", options: argparse.Namespace) -> Iterator[tuple[str, float]]:
    from itmsc.evaluation.sentiment import labelled

    return labelled(analyzer, labelled_rows(options), options.table.name)


def run(options: argparse.Namespace) -> None:
    analyzer = itmsc.Analyzer.load(
        options.model, device=options.device, cache=512
    )  # measures revisit pictures
    figures = {}
    for name, value in (_table if options.table else _public_sets)(analyzer, options):
        figures[name] = value
        if not options.json:
            print(f"{name:<66}{value:8.{3 if value <= 1 else 1}f}", flush=True)
    if not figures:
        raise itmsc.InputError(f"Nothing in “{options.data}” could be measured.")
    if options.json:
        print(json.dumps(figures, indent=1))
