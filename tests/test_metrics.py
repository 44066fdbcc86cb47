import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itmsc.data.captions import common_words, fit_to_learn
from itmsc.evaluation.metrics import auroc, cider_d, label_scores
from itmsc.inputs.boxes import coverage, hits


def test_label_scores_by_hand():
    scores = label_scores(
        [0, 0, 1, 2], [[0.95, 0.05, 0], [0.35, 0.65, 0], [0.35, 0.65, 0], [0, 0, 1]]
    )
    assert scores["accuracy"] == 75
    assert scores["macro_f1"] == pytest.approx(100 * (2 / 3 + 2 / 3 + 1) / 3)
    assert scores["calibration_error"] == pytest.approx((0.05 + abs(1.3 - 1)) / 4)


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
