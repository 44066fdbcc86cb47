"""Analyse one post."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import itmsc
from itmsc.cli.options import add_model
from itmsc.cli.terminal import printable

_WORDS = 3  # listed for and against a label
_SOURCES = {"tweet": "", "caption": " (caption)", "picture_text": " (writing)"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", help="the tweet")
    add("--image", type=Path, action="append", help="its picture; repeat it for up to four")
    add("--target", action="append", help="a target in the tweet; repeat it (default: suggested)")
    add("--caption", help='the picture\'s caption (default: generated; "" goes without)')
    add("--picture-text", help='the writing in the picture (default: read; "" goes without)')
    add("--explain", action="store_true", help="measure what each word and the picture did")
    add("--any-language", action="store_true", help="judge a post that is not in English")
    add("--json", action="store_true", help="print the whole result as JSON")
    add("--figure", type=Path, help="save the case-study figure as PNG, SVG or PDF")
    add_model(parser)


def _explanation(result: "itmsc.Result", target: "itmsc.TargetResult") -> Iterator[str]:
    if target.word_effects is not None:
        points = [round(100 * effect) for effect in target.word_effects.tolist()]
        ranked = sorted(zip(target.words, points, strict=True), key=lambda pair: -abs(pair[1]))
        for title, sign in (("For the label", 1), ("Against it", -1)):
            words = [f"{w.text}{_SOURCES[w.source]} {p:+}" for w, p in ranked if p * sign > 0]
            yield f"{title}, in points: {', '.join(words[:_WORDS]) or 'no single word'}"
    if verdict := result.picture_verdict(target):
        yield verdict


def _details(result: "itmsc.Result", target: "itmsc.TargetResult") -> Iterator[str]:
    yield from _explanation(result, target)
    if target.attention is not None and not target.absent:
        row, column = target.hottest_cells(1)[0]
        weight = target.attention[row, column]
        yield f"Hottest cell: row {row + 1}, column {column + 1}, weight {weight:.2f}"
    if len({f"{each.similarity or 0:.2f}" for each in result.targets}) > 1:
        yield f"Similarity: {target.similarity:.2f}"
    yield from target.notes


def _lines(result: "itmsc.Result") -> Iterator[str]:
    for target in result.targets:
        verdict = (
            f"{'Whole post' if target.whole_post else target.text}: {result.label_for(target)}"
        )
        if result.english:
            shares = ", ".join(f"{label} {p:.0%}" for label, p in target.probabilities.items())
            yield f"{verdict} ({shares})"
            yield from (f"  {line}" for line in _details(result, target))
        else:
            yield verdict
    if not result.english:
        yield f"The post seems to be in “{result.language}”. --any-language judges it anyway."
    if result.caption:
        yield f"Caption: {result.caption}"
    if result.picture_text:
        yield f"Writing: {result.picture_text}"
    if result.similarity is not None:
        yield f"Similarity: {result.similarity:.2f}"
    yield from result.notes


def run(options: argparse.Namespace) -> None:
    if options.figure:
        from itmsc.figures import check_destination

        check_destination(options.figure, options.image)
    if not options.image:
        itmsc.refuse_bare_links(options.text)
    result = itmsc.Analyzer.load(options.model, device=options.device).analyze(
        options.text,
        options.image,
        options.target,
        options.caption,
        picture_text=options.picture_text,
        explain=options.explain,
    )
    shown = replace(result, language="en") if options.any_language else result
    if options.json:
        print(json.dumps(result.to_dict()))
    else:
        for line in _lines(shown):
            print(printable(line.replace("\n", " ")))
    if options.figure:
        itmsc.save_figure(shown, options.image, options.figure)
