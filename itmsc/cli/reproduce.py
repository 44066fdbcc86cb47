"""Train and score the paper's systems on the benchmarks or a table, as in its Tables 4 and 5."""

import argparse
from pathlib import Path

from itmsc.cli.options import add_labelled_table, add_training, labelled_rows
from itmsc.errors import InputError

# Each preset, and whether it is pointless, or the same as another, without pixels.
SYSTEMS = {
    "image-target": True,
    "bert": False,
    "tombert": True,
    "ef-captrbert": False,
    "paper": False,
    "no-target-attention": False,
    "no-image-attention": True,
    "no-matching": True,
    "no-gate": True,
}
_BENCHMARKS = ["twitter2015", "twitter2017"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--data", type=Path, help="holds twitter2015/, twitter2015_images/, …")
    what.add_argument("--table", type=Path, help="a labelled table to train on")
    add("--sets", nargs="+", choices=[*_BENCHMARKS, "mvsa"], help="default: both benchmarks")
    add("--dev", type=Path, help="a table to choose the epoch on (default: a fifth of the posts)")
    add("--test", type=Path, help="a table to score (default: a fifth of the posts)")
    add_labelled_table(parser)
    add("--seeds", type=int, default=1, help="runs of each system")
    add("--out", type=Path, default=Path("runs/reproduce"), help="default: %(default)s")
    add("--systems", nargs="+", choices=SYSTEMS, metavar="SYSTEM", help="of: %(choices)s")
    add_training(parser)


def _check_inputs_are_kept(options: argparse.Namespace) -> None:
    written = [*options.out.glob("tables.*"), *options.out.glob("splits/table/*")]
    for path in filter(None, (options.table, options.dev, options.test)):
        if path.exists() and any(map(path.samefile, written)):
            raise InputError(f"The study would overwrite “{path}”. Choose another --out.")


def run(options: argparse.Namespace) -> None:
    from itmsc.training.study import Study
    from itmsc.training.study_data import own_set, public_sets

    if options.table and options.sets:
        raise InputError("--sets chooses among the sets of a --data folder.")
    if options.table:
        _check_inputs_are_kept(options)
        pictures = options.images or options.table.parent
        train, dev, test = (
            labelled_rows(argparse.Namespace(**vars(options) | {"table": path, "images": pictures}))
            if path
            else None
            for path in (options.table, options.dev, options.test)
        )
        sets, notes = [own_set(train or [], dev, test, pictures, options.out)], list[str]()
    elif options.dev or options.test or options.images or options.captions or options.column:
        raise InputError("--dev, --test, --images, --captions and --column go with --table.")
    else:
        sets, notes = public_sets(options.data, options.sets or _BENCHMARKS, options.out)
    systems = {name: SYSTEMS[name] for name in options.systems or SYSTEMS}
    study = Study(systems, options.seeds, options.set, options.out, options.cache, options.device)
    print(study.run(sets, notes))
