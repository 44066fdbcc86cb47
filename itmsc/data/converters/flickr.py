"""Flickr8k's pictures with Flickr30k Entities' captions and boxes, and the other captions alone."""

import re
from collections import defaultdict
from pathlib import Path

from defusedxml import ElementTree
from tqdm import tqdm

from itmsc.data.converters.conversion import Conversion, box_fractions, split_of, target_row
from itmsc.data.converters.originals import expecting, lines
from itmsc.errors import InputError
from itmsc.results import Span

_PHRASE = re.compile(r"\[/EN#(\d+)/(\S+) ([^\]]+)\]")  # [/EN#chain/kind some words]


def _sentence(line: str) -> tuple[str, list[tuple[str, str, Span]]]:
    """A caption without its markup, and each phrase's chain, kind and span."""
    phrases = []
    while found := _PHRASE.search(line):
        chain, kind, words = found.groups()
        phrases.append((chain, kind, (found.start(), found.start() + len(words))))
        line = line[: found.start()] + words + line[found.end() :]
    return line, phrases


def _boxes(path: Path) -> dict[str, list[list[float]]]:
    """The boxes of each chain of phrases that has any."""
    boxes = defaultdict(list)
    with expecting(path, "the XML of Flickr30k Entities"):
        root = ElementTree.parse(path)
        size = [float(root.findtext(f"size/{side}")) for side in ("width", "height")]
        for thing in root.iterfind("object[bndbox]"):
            edges = ("xmin", "ymin", "xmax", "ymax")
            corners = [float(thing.findtext(f"bndbox/{edge}")) for edge in edges]
            for chain in thing.iterfind("name"):
                boxes[chain.text].append(box_fractions(corners, *size))
    return boxes


def flickr(made: Conversion, pictures: Path, entities: Path) -> None:
    photos = {file.stem.partition("_")[0]: file for file in pictures.glob("*.jpg")}
    files = sorted(entities.glob("Sentences/*.txt"))
    if not files:
        raise InputError(f"“{entities}” has no Sentences folder of .txt files. Unzip it first.")
    described = photos.keys() & {file.stem for file in files}
    if not described:
        raise InputError(f"“{pictures}” has no .jpg file that “{entities}” describes.")
    made.skipped.update("the picture has no captions" for _ in photos.keys() - described)
    for file in tqdm(files, desc="flickr", leave=False, disable=None):
        sentences = [_sentence(line) for _, line in lines(file)]
        captions, image = [text for text, _ in sentences], f"{file.stem}.webp"
        if file.stem not in photos:
            made.files["caption-text/flickr30k.jsonl"].append({"captions": captions})
        elif made.add_picture("flickr8k/images.zip", image, photos[file.stem]):
            split = split_of(file.stem, 20)
            boxes = _boxes(entities / "Annotations" / f"{file.stem}.xml")
            group = {"image": image, "captions": captions}
            made.files[f"flickr8k/captions-{split}.jsonl"].append(group)
            made.files[f"flickr8k/phrases-{split}.jsonl"] += [
                target_row(text, span, image=image, kind=kind, boxes=boxes[chain])
                for text, phrases in sentences
                for chain, kind, span in phrases
                if chain in boxes
            ]
