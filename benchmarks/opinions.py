"""Plain posts with two opinions. Each target comes with its own opinion word."""

import random
from collections.abc import Iterator

_THINGS = (
    *("camera", "battery", "pizza", "service", "hotel", "flight", "soundtrack", "ending"),
    *("Pixel", "Verizon", "Netflix", "Spotify", "Delta", "Starbucks"),
)
_ADJECTIVES = (
    ("great", "amazing", "excellent", "lovely", "fantastic", "brilliant", "superb", "perfect"),
    ("awful", "terrible", "horrible", "useless", "disappointing", "dreadful", "bad", "pathetic"),
)
_VERBS = (("loved", "adored", "enjoyed"), ("hated", "despised", "disliked"))
_SHORT = (
    ("{a} was {x} but {b} was {y}", _ADJECTIVES),
    ("I {x} {a}, {y} {b}", _VERBS),
    ("Honestly {a} is {x}. Meanwhile {b} is {y}.", _ADJECTIVES),
    ("{a}: {x}. {b}: {y}.", _ADJECTIVES),
)
_LONG = (  # about 25 words
    (
        "We got back from the trip on Sunday night and I have to say {a} was {x} while {b} was {y} "
        "the whole time",
        _ADJECTIVES,
    ),
    (
        "My sister and I {x} {a} when we tried it last week, but both of us {y} {b} from the first "
        "day onward",
        _VERBS,
    ),
    (
        "Quick update for everyone who asked me yesterday: {a} is {x} so far, and {b} is {y}. More "
        "on this after work tomorrow morning",
        _ADJECTIVES,
    ),
)


def two_opinions(count: int, long: bool) -> Iterator[tuple[str, dict[str, str]]]:
    """Posts, each with its two targets and their opinion words. The same ones every time."""
    rng, frames = random.Random(long), _LONG if long else _SHORT
    for number in range(count):
        frame, words = frames[number % len(frames)]
        targets, (x, y) = rng.sample(_THINGS, 2), rng.sample([*map(rng.choice, words)], 2)
        a, b = (name if name.istitle() else f"the {name}" for name in targets)
        yield frame.format(a=a, b=b, x=x, y=y), dict(zip(targets, (x, y), strict=True))
