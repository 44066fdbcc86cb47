"""Small data folders for the tests of evaluation and the study."""

import shutil

from tests.miniature import write_lines


def labelled_mvsa(mini, data):
    """Four posts a split, each with one target. Every other target has a box."""
    for split, first in (("train", 0), ("dev", 4), ("test", 8)):
        posts = mini.posts[first : first + 4]
        write_lines(data / f"mvsa/posts-{split}.jsonl", [post | {"target": None} for post in posts])
        labels = [
            {
                "id": post["image"].removesuffix(".png"),
                "mood": "neutral",
                "caption": f"a square on wall {number}",
                "targets": [
                    {
                        "span": [0, len(post["target"])],
                        "label": post["label"],
                        "text_label": post["label"],
                        "boxes": [[0, 0, 0.5, 0.5]] * (number % 2),
                    }
                ],
            }
            for number, post in enumerate(posts)
        ]
        write_lines(data / f"mvsa/labels-{split}.jsonl", labels)
    shutil.copy(mini.data / "mvsa/images.zip", data / "mvsa")
    return data
