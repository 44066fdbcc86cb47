"""Bulk analysis against a loop over `analyze`, and its time and memory as a table grows."""

import csv
import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarks.material import Material, model_parser, processor, seconds
from itmsc import Analyzer

BLOCKS = 4
TEXT_ROWS, PICTURE_ROWS = 64, 10  # in a block
PICTURE_EVERY = 10  # rows, in the scaling runs


def throughput(data: Path, model: str | None, size: int, pictures: bool) -> None:
    """The two ways take turns. Each gets new posts of its own, of the same lengths."""
    material, analyzer = Material(data), Analyzer.load(model)
    tweets, times = material.tweets(), []
    for count in (2, *[size] * BLOCKS):  # the first block warms up
        posts = [
            (text, str(material.tweet_picture()) if pictures else None, target)
            for text, target in islice(tweets, 2 * count)
        ]
        posts.sort(key=lambda post: len(post[0]))
        assert len(posts) == 2 * count
        rows = [
            {"text": text, "target": name, "image": image} for text, image, [name] in posts[1::2]
        ]
        many = seconds(list, analyzer.analyze_many(rows))
        times.append((sum(seconds(analyzer.analyze, *post) for post in posts[::2]), many))
    loop, many = (size / median(each) for each in zip(*times[1:], strict=True))
    kind = "with pictures" if pictures else "text only"
    print(f"{kind}, posts a second: loop {loop:.1f}, bulk {many:.1f}: {many / loop:.2f}×")


def scaling(data: Path, model: str | None, size: int) -> None:
    material = Material(data)
    table = material.folder / "posts.csv"
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "target", "image"])
        for number, (text, [target]) in enumerate(islice(cycle(material.tweets()), size)):
            photo: Path | str = "" if number % PICTURE_EVERY else material.photo((640, 480))
            writer.writerow([f"{text} {number}", target, photo])
    command = [sys.executable, "-m", "itmsc", "batch", str(table)]
    command += ["--out", str(table.with_suffix(".xlsx")), *(["--model", model] if model else [])]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    assert status == 0
    elapsed, gigabytes = time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9
    print(f"{size} rows: {elapsed:.1f} s, peak {gigabytes:.2f} GB")


def main() -> None:
    arguments = model_parser(__doc__)
    arguments.add_argument("--rows", type=int, nargs="*", default=[], help="sizes of table to run")
    options = arguments.parse_args()
    print(processor())
    for size in options.rows:
        scaling(options.data, options.model, size)
    throughput(options.data, options.model, TEXT_ROWS, pictures=False)
    throughput(options.data, options.model, PICTURE_ROWS, pictures=True)


if __name__ == "__main__":
    main()
