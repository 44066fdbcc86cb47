"""Whole posts with their pictures, and tweets with entity tags."""

import re
from pathlib import Path

from tqdm import tqdm

from itmsc.config import LABELS
from itmsc.data.converters.conversion import Conversion, bucket, split_of
from itmsc.data.converters.originals import lines
from itmsc.data.tables import Table
from itmsc.errors import InputError

_HELD_OUT = [f"twitter{year}/{split}.tsv" for year in (2015, 2017) for split in ("dev", "test")]


def mvsa(made: Conversion, labels: Path, posts: Path) -> None:
    for place, line in tqdm(list(lines(labels)), desc="mvsa", leave=False, disable=None):
        if line == "guid,tag":
            continue
        name, _, label = line.partition(",")
        if not name.isdigit() or label not in LABELS:
            raise InputError(f"{place}: Expected a number, a comma and one of {', '.join(LABELS)}.")
        file, image = posts / f"{name}.txt", f"{name}.webp"
        text = file.read_text("utf-8-sig", errors="ignore").strip() if file.is_file() else ""
        if not text:
            made.skipped["the text is missing or empty"] += 1
        elif made.add_picture("mvsa/images.zip", image, file.with_suffix(".jpg")):
            opening = re.sub(r"^RT @\w+: |http\S+", "", text)[:50]  # the same in every retweet
            row = {"text": text, "image": image, "label": label}
            made.files[f"mvsa/posts-{split_of(opening, 12)}.jsonl"].append(row)


def _held_out_pictures(folder: Path) -> set[str]:
    if absent := [name for name in _HELD_OUT if not (folder / name).is_file()]:
        raise InputError(f"Copy {absent[0]} into “{folder}” first: its tweets must be left out.")
    records = (record for name in _HELD_OUT for record in Table(folder / name))
    return {Path(record.text("image") or "").stem for record in records}


def gmner(made: Conversion, *paths: Path) -> None:
    held_out = _held_out_pictures(made.folder)
    tweets: list[list[str]] = []
    for place, line in lines(*paths):
        if line.startswith("IMGID:"):
            tweets.append([line])
        elif tweets and re.fullmatch(r"(.*\t)?(O|[BI]-\w+)", line):
            tweets[-1].append(line)
        else:
            raise InputError(f"{place}: Expected IMGID:…, then a token, a tab and a tag a line.")
    for tweet in tweets:
        if tweet[0].removeprefix("IMGID:") in held_out:
            made.skipped["the picture is in the benchmark's dev or test"] += 1
        else:
            block = "\n".join(tweet)
            split = "train" if bucket(block, 12) else "dev"
            made.files[f"tweet-entities/{split}.txt"].append(block)
