"""Captions that come without their pictures."""

import re
from pathlib import Path

from itmsc.data.converters.conversion import Conversion
from itmsc.data.converters.originals import lines
from itmsc.errors import InputError


def conceptual(made: Conversion, path: Path) -> None:
    for place, line in lines(path):
        caption, _, link = line.partition("\t")
        if not link.startswith("http"):
            raise InputError(f"{place}: Expected a caption, a tab and a link.")
        made.files["caption-text/conceptual.jsonl"].append({"captions": [caption]})


def blip2(made: Conversion, *paths: Path) -> None:
    for path in paths:
        year = None  # told by the first name: Twitter-2015's are numbers
        for place, line in lines(path):
            if not (found := re.fullmatch(r"(\S+) :\s*(.*)", line)):
                raise InputError(f"{place}: Expected a picture's name, “ :” and a caption.")
            year = year or (2015 if Path(found[1]).stem.isdigit() else 2017)
            made.files[f"twitter{year}/captions-blip2.json"].append(found.groups())
