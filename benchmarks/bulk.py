"""Bulk analysis against a loop over `analyze`, and its time and memory from 500 to 5,000 rows."""

import csv
import os
import subprocess
import sys
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.material import Material, parser, seconds
from itmsc import Analyzer

BLOCK, BLOCKS = 24, 5
PICTURE_EVERY = 10  # rows, in the scaling runs


def throughput(material: Material) -> None:
    """Both ways get the same new posts, in turns."""
    looped, bulk, tweets = Analyzer.load(), Analyzer.load(), material.tweets()
    totals = [0.0, 0.0]
    for block in range(1 + BLOCKS):
        rows = [
            {"text": text, "target": target, "image": str(material.photo())}
            for text, [target] in islice(tweets, BLOCK)
        ]
        loop = sum(
            seconds(looped.analyze, row["text"], row["image"], [row["target"]]) for row in rows
        )
        many = seconds(list, bulk.analyze_many(rows))
        totals = [totals[0] + loop, totals[1] + many] if block else totals
    rates = [BLOCK * BLOCKS / total for total in totals]
    print(f"posts a second: loop {rates[0]:.2f}, bulk {rates[1]:.2f}: {rates[1] / rates[0]:.2f}×")


def scaling(material: Material, tweets: list[tuple[str, list[str]]], size: int) -> None:
    table = material.folder / f"{size}.csv"
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "target", "image"])
        for number, (text, [target]) in enumerate(islice(cycle(tweets), size)):
            photo: Path | str = "" if number % PICTURE_EVERY else material.photo((640, 480))
            writer.writerow([f"{text} {number}", target, photo])
    command = [
        sys.executable,
        "-m",
        "itmsc",
        "batch",
        str(table),
        "--out",
        str(table.with_suffix(".xlsx")),
    ]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
    assert status == 0
    print(
        f"{size} rows: {time.perf_counter() - start:.1f} s, peak {usage.ru_maxrss / 2**20:.2f} GiB"
    )


def main() -> None:
    data = parser(__doc__).parse_args().data
    material = Material(data)
    tweets = list(material.tweets())
    for size in (500, 5000):
        scaling(material, tweets, size)
    throughput(Material(data))


if __name__ == "__main__":
    main()
