"""A few COCO pictures with captions and boxes to check on, and other pictures' captions alone."""

import json
from collections import defaultdict
from pathlib import Path

from itmsc.data.converters.conversion import Conversion, box_fractions, target_row
from itmsc.data.converters.originals import expecting

_SMALLEST = 0.04  # a category is asked for only if one of its boxes covers this much of the picture
_BEFORE, _AFTER = "Look at the ", " in this photo"

Objects = dict[str, list[list[float]]]  # each category's boxes


def _captions(path: Path) -> dict[int, list[str]]:
    captions = defaultdict(list)
    with expecting(path, "COCO's caption annotations"):
        for note in json.loads(path.read_bytes())["annotations"]:
            captions[note["image_id"]].append(note["caption"].strip())
    return captions


def _pictures(path: Path) -> dict[int, tuple[str, Objects]]:
    """Each picture's file name and objects."""
    with expecting(path, "COCO's instance annotations"):
        notes = json.loads(path.read_bytes())
        names = {category["id"]: category["name"] for category in notes["categories"]}
        images = {image["id"]: image for image in notes["images"]}
        objects: dict[int, Objects] = {number: defaultdict(list) for number in images}
        for note in notes["annotations"]:
            image, (x, y, across, down) = images[note["image_id"]], note["bbox"]
            box = box_fractions([x, y, x + across, y + down], image["width"], image["height"])
            objects[image["id"]][names[note["category_id"]]].append(box)
        return {number: (images[number]["file_name"], objects[number]) for number in sorted(images)}


def coco(made: Conversion, tiny: Path, other_captions: Path) -> None:
    checked: set[int] = set()
    for part in ("train2017", "val2017"):
        captions = _captions(tiny / "annotations" / f"captions_{part}.json")
        pictures = _pictures(tiny / "annotations" / f"instances_{part}.json")
        checked |= pictures.keys()
        for number, (file, objects) in pictures.items():
            image = f"{number}.webp"
            if not made.add_picture("coco/images.zip", image, tiny / part / file):
                continue
            group = {"image": image, "captions": captions[number]}
            made.files["coco/captions-dev.jsonl"].append(group)
            for name, boxes in objects.items():
                if any((x1 - x0) * (y1 - y0) >= _SMALLEST for x0, y0, x1, y1 in boxes):
                    span = (len(_BEFORE), len(_BEFORE + name))
                    row = target_row(_BEFORE + name + _AFTER, span, image=image, boxes=boxes)
                    made.files["coco/phrases-dev.jsonl"].append(row)
    for number, texts in _captions(other_captions).items():
        if number in checked:
            made.skipped["the captions describe a picture of the check set"] += 1
        else:
            made.files["caption-text/coco.jsonl"].append({"captions": texts})
