"""Whole posts with their pictures, and tweets with entity tags."""

import re
from pathlib import Path

from tqdm import tqdm

from itmsc.config import LABELS
from itmsc.data import SHIPPED_DATA
from itmsc.data.converters.conversion import Conversion, bucket
from itmsc.data.converters.originals import lines
from itmsc.data.tables import Table, read_json_lines
from itmsc.errors import InputError

_HELD_OUT = [f"twitter{year}/{split}.tsv" for year in (2015, 2017) for split in ("dev", "test")]


def _post_labels(path: Path) -> dict[int, str]:
    labels = {}
    for place, line in lines(path):
        if line == "guid,tag":
            continue
        name, _, label = line.partition(",")
        if not name.isdecimal() or label not in LABELS:
            raise InputError(f"{place}: Expected a number, a comma and one of {', '.join(LABELS)}.")
        labels[int(name)] = label
    return labels


def mvsa(made: Conversion, labels: Path, posts: Path) -> None:
    """Only the posts whose targets we labelled. The others, some of them explicit, stay unread."""
    remaining = _post_labels(labels)
    for split in ("train", "dev", "test"):
        shipped = list(read_json_lines(SHIPPED_DATA / f"mvsa-labels-{split}.jsonl"))
        for ours in tqdm(shipped, desc=f"mvsa {split}", leave=False, disable=None):
            label = remaining.pop(ours["id"], None)
            file, image = posts / f"{ours['id']}.txt", f"{ours['id']}.webp"
            if not (label and file.is_file()):
                made.skipped[f"a labelled post is not in {labels} and {posts}"] += 1
                continue
            text = file.read_text("utf-8-sig", errors="ignore").strip()
            if not text or any(target["span"][1] > len(text) for target in ours["targets"]):
                made.skipped["the text is not the one that was labelled"] += 1
            elif made.add_picture("mvsa/images.zip", image, file.with_suffix(".jpg")):
                row = {"text": text, "image": image, "label": label}
                made.files[f"mvsa/posts-{split}.jsonl"].append(row)
                made.files[f"mvsa/labels-{split}.jsonl"].append(ours)
    made.skipped.update("the post has no target labels" for _ in remaining)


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
