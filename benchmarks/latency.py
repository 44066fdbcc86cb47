"""Time one post against the stock pipeline: interleaved in one run, as medians."""

from collections import defaultdict
from statistics import median

from benchmarks.material import TWELVE_MEGAPIXELS, Material, parser, seconds
from benchmarks.yardstick import Yardstick
from itmsc import Analyzer

WARM_UP = 2


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--rounds", type=int, default=20)
    options = arguments.parse_args()
    material, stock = Material(options.data), Yardstick()
    ours, eager = Analyzer.load(), Analyzer.load(fast=False)
    single, triple = material.tweets(1), material.tweets(3)
    times = defaultdict(list)

    for _ in range(WARM_UP + options.rounds):
        photo, large = material.photo(), material.photo(TWELVE_MEGAPIXELS)
        (text, target), (other, other_target) = next(single), next(single)
        third, targets = next(triple)
        fourth, fourth_target = next(single)
        caption = " ".join(fourth.split()[-10:])
        times["yardstick"].append(seconds(stock, photo))
        times["yardstick without its captioner"].append(seconds(stock, photo, captioned=False))
        times["ours in eager float32"].append(seconds(eager.analyze, text, photo, target))
        times["new picture"].append(seconds(ours.analyze, text, photo, target))
        times["same picture, new tweet"].append(seconds(ours.analyze, other, photo, other_target))
        times["same picture, new caption"].append(
            seconds(ours.analyze, text, photo, target, caption)
        )
        ours.analyze(third, photo, targets[:1])
        times["each further target"].append(seconds(ours.analyze, third, photo, targets[1:]) / 2)
        times["new 12-megapixel picture"].append(
            seconds(ours.analyze, fourth, large, fourth_target)
        )

    medians = {name: median(values[WARM_UP:]) for name, values in times.items()}
    print(f"{'':34}{'ms':>7}{'yardstick / this':>18}{'this / new picture':>20}")
    for name, value in medians.items():
        ratios = medians["yardstick"] / value, value / medians["new picture"]
        print(f"{name:34}{1000 * value:7.0f}{ratios[0]:18.1f}{ratios[1]:20.2f}")
    print(f"The 12-megapixel files hold about {large.stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
