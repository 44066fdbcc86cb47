"""Analyse one post."""

import argparse
import json
from pathlib import Path

import itmsc
from itmsc.cli.options import add_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("text", help="the tweet")
    add("--image", type=Path, help="its picture")
    add("--target", action="append", help="a target in the tweet; repeat it (default: suggested)")
    add("--caption", help="the picture's caption (default: generated)")
    add("--json", action="store_true", help="print the whole result as JSON")
    add("--figure", type=Path, help="save the case-study figure as PNG, SVG or PDF")
    add_model(parser)


def _describe(result: "itmsc.Result") -> str:
    lines = []
    for target in result.targets:
        shares = ", ".join(f"{label} {p:.0%}" for label, p in target.probabilities.items())
        lines.append(
            f"{'Whole post' if target.whole_post else target.text}: {target.label} ({shares})"
        )
        if target.attention is not None and not target.absent:
            row, column = target.hottest_cells(1)[0]
            weight = target.attention[row, column]
            lines.append(f"  Hottest cell: row {row + 1}, column {column + 1}, weight {weight:.2f}")
        lines += [f"  {note}" for note in target.notes]
    if result.caption:
        lines.append(f"Caption: {result.caption}")
    if result.similarity is not None:
        lines.append(f"Similarity: {result.similarity:.2f}")
    return "\n".join(lines)


def run(options: argparse.Namespace) -> None:
    figure, image = options.figure, options.image
    if figure and image and figure.exists() and image.exists() and figure.samefile(image):
        raise itmsc.InputError("--figure would overwrite the picture. Choose another name.")
    analyzer = itmsc.Analyzer.load(options.model, device=options.device)
    result = analyzer.analyze(options.text, image, options.target, options.caption)
    print(json.dumps(result.to_dict()) if options.json else _describe(result))
    if figure:
        itmsc.save_figure(result, image, figure)
