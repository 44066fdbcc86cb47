"""Options that several subcommands share."""

import argparse
import os


def add_model(parser: argparse.ArgumentParser) -> None:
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
