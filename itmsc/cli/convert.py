"""Convert a public data set into the data folder that `train` and `evaluate` read."""

import argparse
from importlib import import_module
from pathlib import Path

from itmsc.errors import InputError

# Each source is a function of that name in a module of `itmsc.data.converters`, with its originals.
SOURCES = {
    "semeval2015": ("targeted", "TSV..."),
    "semeval2016": ("targeted", "TSV..."),
    "semeval2017": ("targeted", "TXT"),
    "newsmtsc": ("targeted", "JSONL"),
    "dong2014": ("targeted", "RAW"),
    "laptops": ("targeted", "SEG"),
    "restaurants": ("targeted", "SEG"),
    "airlines": ("domains", "CSV"),
    "sentfin": ("domains", "CSV"),
    "mams": ("domains", "TRAIN DEV"),
    "oasis": ("oasis", "CSV PICTURES/"),
    "mvsa": ("tweets", "LABELS POSTS/"),
    "gmner": ("tweets", "TXT..."),
    "flickr": ("flickr", "PICTURES/ ENTITIES/"),
    "coco": ("coco", "TINY_COCO/ CAPTIONS"),
    "conceptual": ("captions", "TSV"),
    "blip2": ("captions", "TXT..."),
    "clauses": ("invented", "TOML"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    forms = "; ".join(f"{source} {wanted}" for source, (_, wanted) in SOURCES.items())
    add("source", choices=SOURCES, metavar="SOURCE", help=f"one of: {forms}")
    add("originals", type=Path, nargs="+", metavar="ORIGINAL", help="see docs/data.md")
    add("--data", type=Path, required=True, metavar="DIR", help="the data folder to write into")


def run(options: argparse.Namespace) -> None:
    from itmsc.data.converters.conversion import Conversion

    module, wanted = SOURCES[options.source]
    originals = list(dict.fromkeys(options.originals))
    if not wanted.endswith("...") and len(originals) != len(wanted.split()):
        raise InputError(f"Give the originals as: itmsc convert {options.source} {wanted}")
    if absent := [path for path in originals if not path.exists()]:
        raise InputError(f"“{absent[0]}” was not found.")
    made = Conversion(options.data)
    getattr(import_module(f"itmsc.data.converters.{module}"), options.source)(made, *originals)
    made.write(originals)
    for name, rows in sorted(made.files.items()):
        print(f"Wrote {len(rows):,} to {options.data / name}")
    for cause, count in made.skipped.items():
        print(f"Skipped {count:,}: {cause}.")
