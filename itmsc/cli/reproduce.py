"""Train and score the paper's systems on both benchmarks, and write its Tables 4 and 5."""

import argparse
from pathlib import Path

from itmsc.cli.options import add_training

# Each preset, and whether it is pointless, or the same as another, without the benchmark's pixels.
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


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, required=True, help="holds twitter2015/, twitter2015_images/, …")
    add("--seeds", type=int, default=1, help="runs of each system")
    add("--out", type=Path, default=Path("runs/reproduce"), help="default: %(default)s")
    add("--systems", nargs="+", choices=SYSTEMS, metavar="SYSTEM", help="of: %(choices)s")
    add_training(parser)


def run(options: argparse.Namespace) -> None:
    from itmsc.training.study import Study

    systems = {name: SYSTEMS[name] for name in options.systems or SYSTEMS}
    print(Study(options.data, options.out, options.cache, options.set).run(systems, options.seeds))
