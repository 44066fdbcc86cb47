"""In plain posts with two opinions, how often is a target's own opinion among its top two words?"""

import argparse
from statistics import mean

from benchmarks.material import ROOT
from benchmarks.opinions import two_opinions
from itmsc import Analyzer, TargetResult


def top_two(target: TargetResult) -> list[str]:
    assert target.word_effects is not None
    return [target.words[n].text for n in target.word_effects.argsort()[-2:]]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--model", help="a checkpoint (default: the shipped weights)")
    arguments.add_argument("--limit", type=int, default=36, help="posts of each length")
    options = arguments.parse_args()
    analyzer, pictures = Analyzer.load(options.model), [None, ROOT / "assets/rocket.jpg"]
    for name, long in (("short posts", False), ("25-word posts", True)):
        found = []
        for number, (text, opinions) in enumerate(two_opinions(options.limit, long)):
            picture = pictures[number // 4 % 2]
            targets = analyzer.analyze(text, picture, [*opinions], explain=True).targets
            found += [opinions[target.text] in top_two(target) for target in targets]
        print(f"{name}: {100 * mean(found):.1f}% of {len(found)} targets")


if __name__ == "__main__":
    main()
