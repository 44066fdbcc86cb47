"""Label files that give each post's targets, their boxes, a caption and its picture's mood."""

from dataclasses import dataclass, replace
from pathlib import Path

from itmsc.config import LABELS
from itmsc.data.examples import Example
from itmsc.data.tables import read_json_lines
from itmsc.errors import InputError


@dataclass(frozen=True)
class LabelledPost:
    post: Example  # the whole post, with its original label
    targets: list[Example]  # `boxes` is empty for a target that is not shown
    caption: str
    mood: int  # of the picture alone; an index into LABELS


def read_labelled_posts(path: Path, posts: list[Example]) -> list[LabelledPost]:
    """Join a label file to whole posts, by picture name. A post without labels is left out."""
    by_id, found = {Path(post.image or "").stem: post for post in posts}, []
    for number, row in enumerate(read_json_lines(path), 1):
        try:
            if post := by_id.get(str(row["id"])):
                targets = [
                    replace(
                        post,
                        target=(target["span"][0], target["span"][1]),
                        label=LABELS.index(target["label"]),
                        text_label=LABELS.index(target["text_label"]),
                        boxes=target["boxes"],
                    )
                    for target in row["targets"]
                ]
                found.append(LabelledPost(post, targets, row["caption"], LABELS.index(row["mood"])))
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"{path.name}, row {number}: expected an id, a caption, a mood, and targets that "
                "each have a span, a label, a text_label and boxes."
            ) from error
    return found
