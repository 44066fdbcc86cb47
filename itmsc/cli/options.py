"""Options that several subcommands share."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from itmsc.cli.terminal import printable

if TYPE_CHECKING:
    from itmsc.data.examples import Example


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        default=os.environ.get("ITMSC_DEVICE") or None,
        help="cpu, cuda, cuda:1 or mps (default: $ITMSC_DEVICE, else a GPU that works, else cpu)",
    )


def add_model(parser: argparse.ArgumentParser) -> None:
    add_device(parser)
    parser.add_argument(
        "--model",
        default=os.environ.get("ITMSC_MODEL") or None,
        help="a checkpoint folder or hub id (default: $ITMSC_MODEL, else the shipped weights)",
    )


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"“{text}” needs the form NAME=VALUE")
    return key.strip(), value.strip()


def add_pairs(parser: argparse.ArgumentParser, flag: str, metavar: str, description: str) -> None:
    parser.add_argument(
        flag, type=_pair, action="append", default=[], metavar=metavar, help=description
    )


def add_columns(parser: argparse.ArgumentParser) -> None:
    add_pairs(parser, "--column", "ROLE=NAME", "say which column is which, as in text=Body")


def add_training(parser: argparse.ArgumentParser) -> None:
    add_device(parser)
    add_pairs(parser, "--set", "KEY=VALUE", "change a setting, as in joint.epochs=3")
    cache = user_cache_path("itmsc")
    parser.add_argument("--cache", type=Path, default=cache, help="a folder for frozen features")


def add_labelled_table(parser: argparse.ArgumentParser) -> None:
    """What goes with a `table` option."""
    add = parser.add_argument
    add("--images", type=Path, help="a folder or zip of its pictures (default: the table's folder)")
    add("--captions", type=Path, help="JSON from picture name to caption (default: generated)")
    add("--encoding", help="of a text file, such as cp1250 or shift-jis (default: detected)")
    add_columns(parser)


def labelled_rows(options: argparse.Namespace) -> list["Example"]:
    """The table's usable rows. What had to be left out is named on standard error."""
    from itmsc.data.examples import drop_unusable_pictures, read_examples
    from itmsc.data.images import ImageSource

    def say(message: str) -> None:
        print(printable(message), file=sys.stderr)

    image_source = ImageSource(options.images or options.table.parent, confined=False)
    rows, skipped = read_examples(
        options.table,
        image_source,
        options.captions,
        dict(options.column),
        options.encoding,
        say,
    )
    rows, unusable = drop_unusable_pictures(rows)
    for line in skipped:
        say(f"Left out {line}")
    for line in unusable:
        say(f"Judged without its picture, {line}")
    return rows
