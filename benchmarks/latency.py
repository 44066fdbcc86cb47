"""Time one post against the stock pipeline: interleaved in one run, as medians."""

from collections import defaultdict
from statistics import mean, median

import torch

from benchmarks.material import (
    TWELVE_MEGAPIXELS,
    Material,
    model_parser,
    on_cpu,
    processor,
    seconds,
)
from benchmarks.opinions import two_opinions
from benchmarks.yardstick import Yardstick
from itmsc.runtime.backends import Precision
from itmsc.runtime.devices import has_bfloat16

WARM_UP = 1
NEW, PLAIN, WRITTEN = "int8: new picture", "int8: a photograph", "int8: a picture full of writing"


def main() -> None:
    arguments = model_parser(__doc__)
    arguments.add_argument("--rounds", type=int, default=21)
    arguments.add_argument("--int8-only", action="store_true", help="skip the slower pipelines")
    options = arguments.parse_args()
    material, stock = Material(options.data), None if options.int8_only else Yardstick()
    precisions: list[Precision] = ["int8", "float32"] if stock else ["int8"]
    if stock and has_bfloat16(torch.device("cpu")):
        precisions.insert(1, "bfloat16")
    analyzers = {precision: on_cpu(options.model, precision) for precision in precisions}
    ours, single, triple = analyzers["int8"].analyze, material.tweets(1), material.tweets(3)
    times = defaultdict(list)

    for post, opinions in two_opinions(WARM_UP + options.rounds, long=True):
        picture, (text, target), again = material.tweet_picture(), next(single), next(single)
        if stock:
            times["yardstick"].append(seconds(stock, picture))
            times["yardstick without its captioner"].append(seconds(stock, picture, False))
        for precision, analyzer in analyzers.items():
            times[f"{precision}: new picture"].append(
                seconds(analyzer.analyze, text, picture, target)
            )
            times[f"{precision}: same picture, new tweet"].append(
                seconds(analyzer.analyze, again[0], picture, again[1])
            )
        caption = " ".join(again[0].split()[-10:])
        times["int8: same picture, new caption"].append(
            seconds(ours, text, picture, target, caption)
        )
        text, targets = next(triple)
        ours(text, picture, targets[:1])
        times["int8: each further target"].append(seconds(ours, text, picture, targets[1:]) / 2)

        # The page asks for the explanation after the answer, so the picture is not new by then.
        ours(post, picture, [*opinions][:1])
        times["int8: explain=True, 25 words"].append(
            seconds(ours, post, picture, [*opinions][:1], explain=True)
        )
        for name, photo in (
            (PLAIN, material.photo()),
            (WRITTEN, material.page_of_writing()),
            ("int8: a 12-megapixel photograph", material.photo(TWELVE_MEGAPIXELS)),
        ):
            text, target = next(single)
            times[name].append(seconds(ours, text, photo, target))

    medians = {name: median(values[WARM_UP:]) for name, values in times.items()}
    print(processor())
    print(f"{'':36}{'ms':>6}{'yardstick / this':>18}{'this / new picture':>20}")
    for name, value in medians.items():
        ratios = medians.get("yardstick", torch.nan) / value, value / medians[NEW]
        print(f"{name:36}{1000 * value:6.0f}{ratios[0]:18.1f}{ratios[1]:20.2f}")
    print(f"full of writing / a photograph: {medians[WRITTEN] / medians[PLAIN]:.2f}")
    print(f"a new picture's mean time: {1000 * mean(times[NEW][WARM_UP:]):.0f} ms")


if __name__ == "__main__":
    main()
