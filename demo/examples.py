"""One-click examples. `assets/README.md` credits the pictures."""

from pathlib import Path
from typing import NamedTuple

_INSTALLED = Path(__file__).parent / "assets"
ASSETS = _INSTALLED if _INSTALLED.is_dir() else Path(__file__).parent.parent / "assets"


class ExamplePost(NamedTuple):
    title: str
    text: str
    targets: list[str]
    picture: Path


EXAMPLES = (
    ExamplePost(
        "Two opinions",
        "The espresso here is wonderful ☕ but that spoon was filthy",
        ["espresso", "spoon"],
        ASSETS / "coffee.jpg",
    ),
    ExamplePost(
        "The picture decides",
        "The meadow behind our house this evening",
        ["meadow"],
        ASSETS / "meadow.jpg",
    ),
    ExamplePost(
        "Its writing decides",
        "My flight with Quillo Air today",
        ["Quillo Air"],
        ASSETS / "card.jpg",
    ),
    ExamplePost(
        "A person by name",
        "Eileen Collins is an inspiration, even if that helmet looks horribly uncomfortable",
        ["Eileen Collins", "helmet"],
        ASSETS / "astronaut.jpg",
    ),
    ExamplePost(
        "Not in the picture",
        "My cat is the best company while Comcast ruins yet another evening",
        ["cat", "Comcast"],
        ASSETS / "cat.jpg",
    ),
    ExamplePost(
        "A news post",
        "The rocket is on the pad, and the launch window opens at 6:03 tonight #DSCOVR",
        ["rocket"],
        ASSETS / "rocket.jpg",
    ),
)
