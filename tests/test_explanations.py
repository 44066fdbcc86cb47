"""`explain=True`: what removing each word, or the picture, does to a label."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.explanations import top_two
from benchmarks.opinions import two_opinions
from itmsc.inference import explanations
from itmsc.inference.explanations import word_effects
from tests.miniature import ASSETS

CAT = ASSETS / "cat.jpg"


def places(tweet, caption=0):
    sizes = {"tweet": tweet, "caption": caption}
    return [(source, (n, n + 1)) for source, size in sizes.items() for n in range(size)]


def additive(true, asked):
    def measure(runs):
        asked.extend(runs)
        return [sum(true.get(place, 0) for place in run) for run in runs]

    return measure


@given(st.lists(st.floats(-1, 1), max_size=120), st.integers(0, 20), st.integers(8, 40))
def test_every_word_gets_an_effect_within_the_budget(values, caption, passes):
    words, asked = places(len(values), caption), []
    true = dict(zip(words, values, strict=False))
    found = word_effects(words, additive(true, asked), passes)
    assert found.keys() == set(words) and len(asked) <= passes + 2
    assert sum(found.values()) == pytest.approx(sum(values), abs=1e-6)
    assert all(len({source for source, _ in run}) == 1 for run in asked)
    if len(words) <= passes:
        assert found == {word: true.get(word, 0) for word in words}


@given(st.integers(0, 24), st.integers(0, 24), st.sampled_from([0.2, -0.2]))
def test_the_strongest_words_of_a_long_post_are_measured_alone(first, second, weaker):
    words = places(25, 10)
    true = {words[second]: weaker, words[first]: 0.7}
    found = word_effects(words, additive(true, []), 15)
    assert {word: effect for word, effect in found.items() if effect} == true


def test_an_effect_is_what_deleting_the_word_does(analyzer):
    [target] = analyzer.analyze("Verizon is awful today", targets=["Verizon"], explain=True).targets
    [shorter] = analyzer.analyze("Verizon is today", targets=["Verizon"]).targets
    effects = dict(zip((word.text for word in target.words), target.word_effects, strict=True))
    fall = target.probabilities[target.label] - shorter.probabilities[target.label]
    assert effects["awful"] == pytest.approx(fall, abs=0.01) and fall > 0.1
    assert effects["Verizon"] == 0


def test_the_prediction_without_the_picture_is_that_of_the_words(analyzer):
    [plain] = analyzer.analyze("My cat again", CAT, ["cat"]).targets
    [target] = analyzer.analyze("My cat again", CAT, ["cat"], explain=True).targets
    [alone] = analyzer.analyze("My cat again", None, ["cat"]).targets
    assert target.without_picture == pytest.approx(alone.probabilities, abs=1e-5)
    assert target.probabilities == plain.probabilities and plain.word_effects is None
    assert len(target.word_effects) == len(target.words) > 3


def test_a_post_that_is_only_its_target_is_explained(analyzer):
    [target] = analyzer.analyze("Verizon", targets=["Verizon"], explain=True).targets
    assert target.word_effects.shape == (1,)


@pytest.mark.parametrize("long", [False, True])
def test_each_target_rests_on_its_own_opinion(analyzer, long):
    found = [
        opinions[target.text] in top_two(target)
        for text, opinions in two_opinions(4, long)
        for target in analyzer.analyze(text, targets=[*opinions], explain=True).targets
    ]
    assert sum(found) >= 7


def test_a_25_word_post_takes_far_fewer_passes_than_it_has_words(analyzer, monkeypatch):
    rows, predict = [], explanations.predict
    monkeypatch.setattr(
        explanations, "predict", lambda system, some: rows.extend(some) or predict(system, some)
    )
    [(text, opinions)] = two_opinions(1, long=True)
    caption = "a cat that is looking at the camera from a sofa"
    [target] = analyzer.analyze(text, CAT, [*opinions][:1], caption, explain=True).targets
    assert len(rows) <= 16 and len(target.words) >= 35
