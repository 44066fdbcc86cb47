import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from itmsc.data.captions import common_words, fit_to_learn
from itmsc.evaluation import intervals
from itmsc.evaluation.metrics import auroc, cider_d, label_scores
from itmsc.inputs.boxes import coverage, hits


def test_label_scores_by_hand():
    scores = label_scores(
        [0, 0, 1, 2], [[0.95, 0.05, 0], [0.35, 0.65, 0], [0.35, 0.65, 0], [0, 0, 1]]
    )
    assert scores["accuracy"] == 75
    assert scores["macro_f1"] == pytest.approx(100 * (2 / 3 + 2 / 3 + 1) / 3)
    assert scores["calibration_error"] == pytest.approx((0.05 + abs(1.3 - 1)) / 4)


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 3), min_size=1, max_size=20))
def test_scores_from_counts_agree_with_scikit_learn(rows):
    truth, guesses, posts = zip(*rows, strict=True)
    counts = intervals.confusion_counts(truth, guesses, posts).sum(0)
    scores = label_scores(truth, np.eye(3)[list(guesses)])
    assert intervals.accuracy(counts) == pytest.approx(scores["accuracy"])
    assert intervals.macro_f1(counts) == pytest.approx(scores["macro_f1"])


def test_an_interval_counts_posts_and_not_their_targets():
    right = [1, 0] * 200
    apart = intervals.percentage(right)
    assert (apart, apart.low, apart.high) == pytest.approx((50, 45.1, 54.9), abs=0.5)
    alike = intervals.percentage(right * 4, list(range(400)) * 4)
    assert (alike.low, alike.high) == (apart.low, apart.high)


@pytest.mark.parametrize(("wins", "losses"), [(0, 0), (1, 0), (8, 2), (30, 18)])
def test_with_one_target_a_post_the_paired_test_is_mcnemars(wins, losses):
    first, second = [0] * wins + [1] * losses + [0] * 9, [1] * wins + [0] * losses + [0] * 9
    truth, posts = [0] * len(first), range(len(first))
    counts = [intervals.confusion_counts(truth, guesses, posts) for guesses in (first, second)]
    exact = binomtest(wins, wins + losses).pvalue if wins else 1
    assert intervals.paired_p_value(*counts, intervals.accuracy) == pytest.approx(exact, abs=0.02)


def test_auroc_by_hand():
    assert auroc([0.9, 0.5], [0.5, 0.1, 0.7]) == pytest.approx((3 + 1.5) / 6)


def test_cider_by_hand():
    references = [["a b c d"], ["e f g h"]]
    assert cider_d(["A b c d.", "e f g h"], references) == pytest.approx(1000)
    # Two of four words and one of three pairs, two words short; the other caption shares nothing.
    expected = 1000 * (2 / math.sqrt(8) + 1 / math.sqrt(3)) / 4 * math.exp(-4 / 72) / 2
    assert cider_d(["a b", "x"], references) == pytest.approx(expected)


def test_cells_are_numbered_by_row():
    top_right = [[6 / 7, 0, 1, 1 / 7]]
    assert [cell for cell in range(49) if hits(cell, top_right)] == [6]
    assert coverage(top_right).argmax() == 6


@given(st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_coverage_adds_up_to_the_boxs_area(corners):
    (x0, x1), (y0, y1) = sorted(corners[:2]), sorted(corners[2:])
    assert np.mean(coverage([[x0, y0, x1, y1]])) == pytest.approx((x1 - x0) * (y1 - y0), abs=1e-5)


def test_captions_with_names_looks_or_refusals_are_not_learned():
    human = ["A man with Obama on a stage", "So there is no image here", "A fat white dog"] * 2
    words = common_words(human)
    assert fit_to_learn("a man with a white dog", words)
    for caption in (
        "obama on a stage",
        "a fat man on stage",
        "a white man on stage",
        "there is no image here",
    ):
        assert not fit_to_learn(caption, words)
