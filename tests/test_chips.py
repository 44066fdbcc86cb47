"""How the page's targets follow a tweet through edits."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from demo import targets
from demo.edits import Edit
from demo.targets import Chip, Choices, mentions, plan, typed_names
from itmsc import limits

DELTA = "I loved Delta. Today I hate Delta so much. Thanks Obama"
WORDS = st.lists(
    st.sampled_from(["Delta", "cat", "vacation", "is", "😂", ".", "#Nike"]), max_size=12
)
TEXTS = WORDS.map(" ".join)


def capitalised(text):
    """Suggests each name at its first mention."""
    found = reversed([*re.finditer(r"\b(Delta|Obama|Spain)\b", text)])
    return sorted({match[0]: match.span() for match in found}.values())


def after(before, *texts, typed=""):
    for text in texts:
        before = Choices(text=text, chips=plan(text, before, typed, capitalised).chips)
    return before


def judged(choices):
    return [(chip.text, chip.span and chip.span[0]) for chip in choices.chips if chip.on]


@pytest.fixture
def picked():
    """The second Delta, and not Obama."""
    chips = [Chip(text="Delta", span=(28, 33)), Chip(text="Obama", span=(50, 55), on=False)]
    return Choices(text=DELTA, chips=chips)


def test_choices_follow_typing_letter_by_letter(picked):
    typing = ["Delta again! "[:length] + DELTA for length in range(1, 14)]
    assert judged(after(picked, *typing)) == [("Delta", 28 + 13)]


@pytest.mark.parametrize("way", [[], [""], ["I"], ["G", "Great"]])
def test_a_new_tweet_starts_afresh_however_it_replaces_the_old(picked, way):
    picked.chips.append(Chip(text="Nike"))
    assert judged(after(picked, *way, "Great speech by Obama")) == [("Obama", 16)]


def test_an_example_s_targets_are_all_that_is_judged_until_the_tweet_is_another():
    example = targets.given("My cat is the best company in Spain", ["cat"])
    assert judged(after(example, example.text, example.text + "!")) == [("cat", 3)]
    assert judged(after(example, "Our vacation in Spain")) == [("Spain", 16)]


def test_a_target_typed_before_its_tweet_waits_for_it():
    typing = ["Hello my cat"[:length] for length in range(1, 13)]
    assert judged(after(after(Choices(), "", typed="cat"), *typing)) == [("cat", 9)]


def test_typing_a_target_again_adds_its_next_mention():
    once = after(Choices(), DELTA, typed="delta")
    both = after(once, DELTA, typed="delta")
    assert judged(both)[:2] == [("delta", 8), ("delta", 28)]
    assert [each["span"] for each in mentions(DELTA, both.chips)["delta"]] == [(8, 13), (28, 33)]
    assert judged(after(both, DELTA, typed="delta")) == judged(both)


def test_commas_part_targets_except_in_quotes_and_numbers():
    typed = 'Pixel, Verizon,, "Washington, D.C." , 1,000 miles'
    assert typed_names(typed) == ["Pixel", "Verizon", "Washington, D.C.", "1,000 miles"]


def test_a_target_past_the_limit_is_refused_and_the_rest_stay():
    names = [f"w{number}" for number in range(limits.TARGETS + 1)]
    full = after(Choices(), " ".join([*names, "Obama"]), typed=",".join(names[:-1]))
    chips, _, refused = plan(full.text, full, names[-1], capitalised)
    assert refused and [chip.text for chip in chips if chip.on] == names[:-1]


@given(TEXTS, TEXTS)
def test_text_added_on_one_side_moves_a_place_by_its_length(text, extra):
    text = f"first {text} last"
    for word in re.finditer(r"\S+", text):
        shift = len(extra) + 1
        assert Edit(text, f"{text} {extra}").moved(word.span()) == word.span()
        assert Edit(text, f"{extra} {text}").moved(word.span()) == (
            word.start() + shift,
            word.end() + shift,
        )


@given(st.lists(st.tuples(TEXTS, WORDS.map(",".join)), max_size=5))
def test_a_chip_always_names_the_words_at_its_own_place(steps):
    choices = Choices()
    for text, typed in steps:
        choices = after(choices, text, typed=typed)
        placed = [chip for chip in choices.chips if chip.span]
        assert all(text[slice(*chip.span)].strip("#") == chip.text.strip("#") for chip in placed)
        assert len({chip.span for chip in placed}) == len(placed)
        assert after(choices, text) == choices
