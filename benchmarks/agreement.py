"""A fast back end against eager float32, on the dev splits."""

from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np

from benchmarks.material import model_parser, on_cpu
from itmsc import Analyzer
from itmsc.data.examples import Example
from itmsc.evaluation.analysis import analyze_rows, by_label
from itmsc.evaluation.metrics import cider_d
from itmsc.evaluation.sets import Sets, sample_posts
from itmsc.evaluation.vision import hit

TEXT_ROWS, PHRASES = 4, 3  # for each picture of `--limit`


def labelled_rows(data: Path, limit: int) -> dict[str, list[Example]]:
    text = Sets(data, "dev", TEXT_ROWS * limit // 2)
    rows = text.benchmark("twitter2015") + text.benchmark("twitter2017")
    posts = Sets(data, "dev", limit).labelled_posts()
    return {
        "benchmark rows, text alone": [replace(row, caption=None) for row in rows],
        "mvsa targets, with pictures": [row for post in posts for row in post.targets],
    }


def picture_figures(analyzer: Analyzer, sets: Sets, limit: int) -> str:
    """The hit rate and CIDEr-D, from one pass over the same `flickr8k` pictures."""
    rows = sample_posts(sets.phrases("flickr8k"), PHRASES * limit, limit)
    results = analyze_rows(analyzer, rows, "flickr8k")
    pairs = list(zip(rows, results, strict=True))
    hits = 100 * mean(hit(result.targets[0], row.boxes) for row, result in pairs)
    made = {row.photo.name: result.caption or "" for row, result in pairs if row.photo}
    written = {g.photo.name: g.captions for g in sets.captioned("flickr8k") if g.photo}
    cider = cider_d([*made.values()], [written[name] for name in made])
    return (
        f"hit rate {hits:.1f} on {len(rows)} phrases, CIDEr-D {cider:.1f} on {len(made)} pictures"
    )


def main() -> None:
    arguments = model_parser(__doc__)
    arguments.add_argument("--limit", type=int, default=400, help="pictures of each set")
    arguments.add_argument("--precision", default="int8", choices=["int8", "bfloat16"])
    options = arguments.parse_args()
    sets = labelled_rows(options.data, options.limit)
    labels: dict[str, list[np.ndarray]] = {name: [] for name in sets}
    for precision in (options.precision, "float32"):
        analyzer = on_cpu(options.model, precision)
        for name, rows in sets.items():
            targets = [result.targets[0] for result in analyze_rows(analyzer, rows, name)]
            labels[name].append(np.argmax(by_label(targets), 1))
        figures = picture_figures(analyzer, Sets(options.data, "dev"), options.limit)
        print(f"{precision}, flickr8k: {figures}", flush=True)

    table = {name: np.array([[r.label for r in sets[name]], *labels[name]]) for name in sets}
    for name, (truth, fast, eager) in (table | {"all": np.hstack([*table.values()])}).items():
        print(
            f"{name} ({len(truth)}): labels agree {100 * np.mean(fast == eager):.2f}%, accuracy "
            f"{100 * np.mean(fast == truth):.2f} against {100 * np.mean(eager == truth):.2f}"
        )


if __name__ == "__main__":
    main()
