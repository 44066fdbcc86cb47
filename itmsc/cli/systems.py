"""The systems that `evaluate` and `figure` set side by side: checkpoints and predictions files."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from itmsc.cli.options import add_device
from itmsc.cli.terminal import printable
from itmsc.errors import InputError

if TYPE_CHECKING:
    from itmsc.data.tables import Table
    from itmsc.evaluation.matching import LabelledRow
    from itmsc.figures import Answer


def add_systems(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        action="append",
        default=[],
        help="a checkpoint folder or hub id, or “default”; repeat it to compare "
        "(without --predictions, the default is $ITMSC_MODEL, else the shipped weights)",
    )
    add(
        "--predictions",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="another system's labels or probabilities for the table; repeat it to compare",
    )
    add("--prediction-column", metavar="NAME", help="the column that holds their labels")
    add(
        "--label-order",
        nargs=3,
        metavar="LABEL",
        help="what their 0, 1 and 2 mean, and the order of a list of probabilities",
    )
    add_device(parser)


def models(options: argparse.Namespace) -> list[str]:
    usual = [] if options.predictions else [os.environ.get("ITMSC_MODEL") or "default"]
    return list(dict.fromkeys(options.model)) or usual


def _prediction_files(options: argparse.Namespace) -> list[tuple[str, Path]]:
    files = []
    for given in options.predictions:
        name, equals, path = given.partition("=")
        files.append(
            (name, Path(path)) if equals and not os.path.isfile(given) else ("", Path(given))
        )
    stems = [name or path.stem for name, path in files]
    return [
        (name or (path.stem if [*stems, *options.model].count(path.stem) == 1 else str(path)), path)
        for name, path in files
    ]


def predicted(
    options: argparse.Namespace, table: "Table", rows: list["LabelledRow"]
) -> dict[str, list["Answer | None"]]:
    """Each predictions file's answer for each row. How it was read goes to standard error."""
    from itmsc.evaluation.matching import match
    from itmsc.evaluation.predictions import read_predictions

    systems = {}
    for name, path in _prediction_files(options):
        if name in systems or name in options.model:
            raise InputError(f"Two systems are called “{name}”. Write --predictions NAME=FILE.")
        found = read_predictions(path, table.roles, options.prediction_column, options.label_order)
        column = found[0].record.roles.get("prediction")
        if path.samefile(options.table) and column == table.roles.get("label"):
            raise InputError("Name the table's column of predictions with --prediction-column.")
        try:
            systems[name], how = match(table, rows, found)
        except InputError as error:
            raise InputError(f"“{path.name}” does not fit the table. {error}") from error
        source = f"the column “{column}”" if column else "the probabilities"
        line = f"{path.name}: labels from {source}, matched to {len(rows):,} rows by {how}."
        print(printable(line), file=sys.stderr)
    return systems


def check_not_an_input(out: Path, options: argparse.Namespace, table: "Table") -> None:
    """Refuse to write over a file that was given, or over a picture that the table names."""
    from itmsc.data.images import ImageSource
    from itmsc.data.records import record_pictures

    if not out.exists():
        return
    files = [options.table, options.images, options.captions]
    files += [path for _, path in _prediction_files(options)]
    if any(path and path.exists() and out.samefile(path) for path in files):
        raise InputError(f"“{out.name}” is one of the inputs. Choose another name.")
    pictures = ImageSource(options.images or options.table.parent, confined=False)
    content = out.read_bytes()
    for name in {n for record in table for n in record_pictures(record) if isinstance(n, str)}:
        try:
            overwrites = pictures.read(name) == content
        except InputError:  # there is no such picture
            overwrites = False
        if overwrites:
            raise InputError(f"“{out.name}” is one of the table's pictures. Choose another name.")
