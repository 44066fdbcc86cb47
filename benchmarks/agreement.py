"""The fast path against eager float32, on the dev splits."""

import numpy as np

from benchmarks.material import parser
from itmsc import Analyzer
from itmsc.evaluation import sentiment, vision
from itmsc.evaluation.sets import Sets


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--limit", type=int, help="rows of each set (default: all)")
    options = arguments.parse_args()
    sets = Sets(options.data, "dev", options.limit)
    rows = sets.benchmark("twitter2015") + sets.benchmark("twitter2017")
    truth, labels = [row.label for row in rows], []
    for name, fast in (("fast", True), ("eager float32", False)):
        analyzer = Analyzer.load(fast=fast, cache=512)
        labels.append(np.argmax(sentiment.probabilities(analyzer, rows, name), 1))
        print(f"{name}: benchmark accuracy {100 * np.mean(labels[-1] == truth):.2f}", flush=True)
        for measure in (vision.heatmaps, vision.captions):
            for what, value in measure(analyzer, sets, "flickr8k"):
                print(f"{name}: {what} {value:.2f}", flush=True)
    print(f"labels that agree: {100 * np.mean(labels[0] == labels[1]):.2f}% of {len(rows)}")


if __name__ == "__main__":
    main()
