"""Train from a preset or config file, or fine-tune a checkpoint."""

import argparse
from pathlib import Path
from typing import Any

from itmsc.cli.options import add_labelled_table, add_training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, help="the checkpoint folder to write")
    add("--config", help="a preset or TOML file (default: default, or fine-tune with --from)")
    add("--data", type=Path, default=Path(), help="the folder that a config's paths start at")
    add("--from", dest="start", metavar="MODEL", help="fine-tune this: default, a folder, a hub id")
    add("--train", type=Path, help="a labelled table, in place of all the config's data")
    add("--dev", type=Path, help="a table to choose the epoch on (default: a fifth of the posts)")
    add_labelled_table(parser)
    add_training(parser)


def _own_data(options: argparse.Namespace) -> dict[str, Any]:
    """Settings that replace a config's data with the user's table. Paths start at --data."""
    paths = {
        "train": options.train,
        "dev": options.dev,
        "pictures": options.images or options.train.parent,
        "captions": options.captions,
    }
    source = {key: str(path) for key, path in paths.items() if path}
    sources = [{**source, "columns": dict(options.column), "encoding": options.encoding}]
    return {
        "sentiment": sources,
        "boxes": None,
        "captions": [],
        "tags": None,
        "picture_rows": None,
        "retrain": [],
        "teacher": None,
    }


def run(options: argparse.Namespace) -> None:
    from itmsc.checkpoint.storage import read_checkpoint
    from itmsc.errors import InputError
    from itmsc.training.continuation import continued_model
    from itmsc.training.pipeline import train
    from itmsc.training.recipe import make_recipe, read_settings, with_changes

    settings = read_settings(options.config or ("fine-tune" if options.start else "default"))
    settings.setdefault("name", options.out.resolve().name)
    if options.train:
        settings.pop("terms", None)
        settings |= {"name": options.out.resolve().name, **_own_data(options)}
    elif options.dev or options.images or options.captions or options.column:
        raise InputError("--dev, --images, --captions and --column describe a --train table.")
    settings = with_changes(settings, options.set)
    start = read_checkpoint(options.start) if options.start else None
    if start:
        if start.folder.resolve() == options.out.resolve():
            raise InputError("--out is the checkpoint being fine-tuned. Choose a new folder.")
        explicit = {key.split(".")[1] for key, _ in options.set if key.startswith("model.")}
        model, kept = continued_model(start.manifest.model, settings.get("model", {}), explicit)
        if kept:
            print(f"Kept from the checkpoint, not taken from the config: {', '.join(kept)}.")
        settings = {"terms": start.manifest.terms, **settings, "model": model}
    train(make_recipe(settings), options.data, options.out, options.cache, start, options.device)
