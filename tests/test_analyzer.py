"""The shipped weights, through the public interface."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from PIL import Image

from itmsc import Analyzer, InputError
from itmsc.cli import main
from itmsc.errors import PictureError
from itmsc.inference.effects import without_picture
from itmsc.inference.posts import Post
from tests.miniature import ASSETS, picture_bytes
from tests.test_text import tweets

TWEET = "Loved the Pixel, hated Verizon"
CAT, COFFEE = ASSETS / "cat.jpg", ASSETS / "coffee.jpg"


def cat_in_corner(row, column):
    """A wide picture with a cat in one ninth of it."""
    scene = Image.new("RGB", (900, 600), "#9db8c9")
    scene.paste(Image.open(CAT).resize((300, 200)), (300 * column, 200 * row))
    return scene


def test_two_targets_get_their_own_labels(analyzer):
    result = analyzer.analyze(TWEET, COFFEE, ["verizon", (10, 15)])
    assert [(t.text, t.span, t.label) for t in result.targets] == [
        ("Verizon", (23, 30), "negative"),
        ("Pixel", (10, 15), "positive"),
    ]
    assert "coffee" in result.caption
    for target in result.targets:
        assert sum(target.probabilities.values()) == pytest.approx(1)
        assert target.attention.sum() == pytest.approx(1, abs=1e-5)
        np.testing.assert_allclose(target.head_attention.mean(0), target.attention)
    as_json = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert as_json["targets"][1]["span"] == [10, 15]


def test_the_paper_like_weights_use_eq_10_on_the_default_weights_caption(analyzer):
    post = ("I love this wonderful cat", CAT, ["cat"])
    result = Analyzer.load("paper-like").analyze(*post)
    assert result.caption == analyzer.analyze(*post).caption and result.caption_generated
    assert result.similarity == result.caption_cosine and "as in the paper" in result.model.method
    assert result.targets[0].label == "positive" and result.targets[0].in_picture is None
    assert result.targets[0].attention.sum() == pytest.approx(1, abs=1e-5)


def test_under_eq_10_each_target_has_its_own_similarity():
    paper = Analyzer.load("paper-like")
    both = paper.analyze(TWEET, COFFEE, ["Pixel", "Verizon"])
    alone = [paper.analyze(TWEET, COFFEE, [name]).similarity for name in ("Pixel", "Verizon")]
    assert [target.similarity for target in both.targets] == pytest.approx(alone, abs=0.01)
    assert both.targets[0].similarity != both.targets[1].similarity
    assert both.similarity == pytest.approx(sum(alone) / 2, abs=0.01)


@pytest.mark.parametrize(("row", "column"), [(0, 2), (2, 0), (1, 0)])
def test_the_heatmap_is_neither_flipped_nor_transposed(analyzer, row, column):
    target = analyzer.analyze("Look at my cat", cat_in_corner(row, column), ["cat"]).targets[0]
    [(hot_row, hot_column)] = target.hottest_cells(1)
    assert ((hot_row + 0.5) * 3 // 7, (hot_column + 0.5) * 3 // 7) == (row, column)


def test_the_heatmap_follows_the_upright_picture(analyzer):
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = picture_bytes(
        cat_in_corner(0, 2).transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif
    )
    [(row, column)] = analyzer.analyze("My cat", stored, ["cat"]).targets[0].hottest_cells(1)
    assert row < 2 and column > 4


def test_an_absent_target_gets_no_hot_spot(analyzer):
    cat, city = analyzer.analyze("My cat hates Chicago", CAT, ["cat", "Chicago"]).targets
    assert cat.in_picture > 0.5 > city.in_picture
    assert city.attention.max() < 1.3 / 49
    assert "not in the picture" in city.notes[0]


def test_a_person_called_by_name_is_found(analyzer):
    [target] = analyzer.analyze(
        "Go Eileen Collins!", ASSETS / "astronaut.jpg", ["Eileen Collins"]
    ).targets
    assert not target.absent and target.hottest_cells(1)[0][1] < 5


def test_similarity_prefers_the_tweets_own_picture(analyzer):
    own, other = (
        analyzer.analyze("First espresso of the day", photo)
        for photo in (COFFEE, ASSETS / "rocket.jpg")
    )
    assert 0 < other.similarity < 0.5 < own.similarity < 1


def test_what_is_absent_is_none(analyzer):
    bare = analyzer.analyze(TWEET, targets=["Pixel"])
    assert [
        bare.caption,
        bare.similarity,
        bare.targets[0].attention,
        bare.targets[0].in_picture,
    ] == [None] * 4
    typed = analyzer.analyze(TWEET, targets=["Pixel"], caption="a phone on a desk")
    assert typed.caption == "a phone on a desk" and 0 < typed.similarity < 1
    assert analyzer.analyze(TWEET, CAT, ["Pixel"], caption="").caption is None


def test_targets_are_suggested(analyzer):
    text = "Serena Williams met @bbcsport in Paris #tennis"
    assert [t.text for t in analyzer.analyze(text).targets] == [
        "Serena Williams",
        "@bbcsport",
        "Paris",
        "#tennis",
    ]
    assert "fries" in [t.text for t in analyzer.analyze("honestly the fries were cold").targets]


def test_a_post_without_targets_is_judged_whole_and_says_so(analyzer):
    [target] = analyzer.analyze("so very happy right now!!").targets
    assert (target.whole_post, target.label, target.notes) == (
        True,
        "positive",
        ["Judged as a whole post."],
    )


def test_a_long_post_is_read_around_its_target(analyzer):
    text = "The meeting is on Monday. " * 400 + "Verizon is a disgrace and I hate it."
    [target] = analyzer.analyze(text, targets=["Verizon"]).targets
    assert (target.truncated, target.label, text[slice(*target.span)]) == (
        True,
        "negative",
        "Verizon",
    )


def test_words_are_whole_and_as_typed(analyzer):
    [target] = analyzer.analyze("Unbelievably good 😂 AT&amp;T", CAT, ["AT&T"], "a cat").targets
    assert [word.text for word in target.words] == [
        "Unbelievably",
        "good",
        "😂",
        "AT",
        "&amp;",
        "T",
        "a",
        "cat",
    ]
    assert target.cell_word_attention.shape == (7, 7, 8)
    assert 0 < target.word_attention.sum() <= 1


def test_a_hidden_cell_gets_no_weight(analyzer):
    [target] = analyzer.analyze("My cat", CAT, ["cat"], hide=[(1, 4)]).targets
    assert target.attention[1, 4] == 0 and target.attention.sum() == pytest.approx(1, abs=1e-5)
    with pytest.raises(InputError, match="row, column"):
        analyzer.analyze("My cat", CAT, ["cat"], hide=[(7, 0)])


def test_a_picture_that_changed_nothing_says_so(analyzer):
    result = analyzer.analyze("I hate Verizon, they are the worst", CAT, ["Verizon"])
    effect = without_picture(analyzer, result, result.targets[0])
    assert effect.probabilities != result.targets[0].probabilities
    assert effect.summary.startswith("Nothing changes")


def test_the_pictures_effect_fills_the_placeholder_for_every_target(analyzer):
    result = analyzer.analyze("$T$ beat Ben badly", CAT, ["Ana", "Ben"])
    filled = analyzer.analyze("Ana beat Ben badly", None, ["Ana", "Ben"])
    for target, expected in zip(result.targets, filled.targets, strict=True):
        effect = without_picture(analyzer, result, target)
        assert effect.probabilities == pytest.approx(expected.probabilities, abs=0.02)


def test_neighbours_and_threads_never_change_an_answer():
    posts = [
        (f"{TWEET} {n}", photo, ["Pixel", "Verizon"]) for n in range(2) for photo in (CAT, COFFEE)
    ]
    cold = Analyzer.load()
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda post: cold.analyze(*post), posts))
    fresh = Analyzer.load()
    for (text, photo, targets), expected in zip(posts, together, strict=True):
        again, alone = (fresh.analyze(text, photo, t).targets[-1] for t in (targets, ["Verizon"]))
        assert again.probabilities == pytest.approx(expected.targets[-1].probabilities, abs=1e-4)
        assert alone.probabilities == pytest.approx(again.probabilities, abs=0.02)


def test_a_bad_post_in_a_batch_leaves_the_others_their_answers(analyzer):
    posts = [Post(""), Post("I love Lima"), Post("Hi Ana", b"junk"), Post("I hate Lima", CAT)]
    empty, loved, broken, hated = analyzer.analyze_batch(posts)
    assert "empty" in str(empty) and isinstance(broken, PictureError)
    assert [result.targets[0].label for result in (loved, hated)] == ["positive", "negative"]


def test_a_picture_decides_for_a_shown_target_when_the_words_do_not(analyzer):
    text, names = "The meadow behind our house, sent to Tesco", ["meadow", "Tesco"]
    meadow, shop = analyzer.analyze(text, ASSETS / "meadow.jpg", names, explain=True).targets
    assert (meadow.label, meadow.label_without_picture) == ("positive", "neutral")
    assert shop.label == "neutral" and shop.gate < 0.2 < 0.5 < meadow.gate
    hated = analyzer.analyze("I hate this ugly meadow", ASSETS / "meadow.jpg", ["meadow"])
    assert hated.targets[0].label == "negative"


def test_the_writing_in_a_picture_is_read_and_can_be_edited(analyzer):
    post = ("My flight with Quillo Air today", ASSETS / "card.jpg", ["Quillo Air"])
    read = analyzer.analyze(*post, explain=True)
    assert "quillo" in read.picture_text.lower() and not read.targets[0].absent
    assert (read.targets[0].label, read.targets[0].label_without_picture) == ("negative", "neutral")
    edited = analyzer.analyze(*post, picture_text="Quillo Air is the best airline, I loved it")
    assert edited.targets[0].label == "positive"
    assert analyzer.analyze(*post, picture_text="").picture_text is None


def test_each_of_two_pictures_holds_its_own_targets_heatmap(analyzer):
    cat, coffee = analyzer.analyze("My cat and my coffee", [CAT, COFFEE], ["cat", "coffee"]).targets
    assert cat.hottest_cells(1)[0][1] < 3 < coffee.hottest_cells(1)[0][1]


@pytest.mark.parametrize(
    ("text", "target", "label"),
    [
        ("Thanks Delta for losing my bag again, truly world class", "Delta", "negative"),
        ("Subway used to be good", "Subway", "negative"),
        ("The new Kindle 👎", "Kindle", "negative"),
        ("𝐈 𝐡𝐚𝐭𝐞 Ryanair", "Ryanair", "negative"),
        ("Comcast", "Comcast", "neutral"),
    ],
)
def test_posts_as_people_write_them_today(analyzer, text, target, label):
    assert analyzer.analyze(text, targets=[target]).targets[0].label == label


def test_a_name_inside_a_hashtag_is_suggested(analyzer):
    text = "Cold coffee yet again #BoycottStarbucks"
    assert "Starbucks" in [text[slice(*span)] for span in analyzer.suggest(text)]


def test_a_caption_that_was_cut_says_so(analyzer):
    assert analyzer.analyze(TWEET, caption="a phone").notes == ()
    assert "48 tokens" in analyzer.analyze(TWEET, caption="a phone " * 40).notes[0]


@settings(max_examples=30)
@given(tweets)
def test_any_text_gets_an_answer_or_a_clear_error(analyzer, text):
    try:
        result = analyzer.analyze(text)
    except InputError as error:
        assert "empty" in str(error) or "no words" in str(error)
    else:
        assert all(text[slice(*target.span)] == target.text for target in result.targets)
        json.dumps(result.to_dict(), allow_nan=False)


def test_the_command_line_gives_the_same_answer(analyzer, capsys, tmp_path):
    arguments = ["analyze", TWEET, "--image", str(CAT), "--target", "Pixel"]
    assert main([*arguments, "--json", "--figure", str(tmp_path / "case.pdf")]) == 0
    assert json.loads(capsys.readouterr().out) == analyzer.analyze(TWEET, CAT, ["Pixel"]).to_dict()
    assert (tmp_path / "case.pdf").read_bytes().startswith(b"%PDF")
    assert main(["analyze", TWEET, "--target", "Nokia"]) == 2
    assert "“Nokia” is not in the tweet" in capsys.readouterr().err


def test_help_imports_no_torch_and_the_library_no_gradio():
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", *arguments]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.split("|")[-1].strip() for line in lines.splitlines()}

    assert "torch" not in imported("-m", "itmsc", "--help")
    assert "gradio" not in imported("-c", "from itmsc import *; import itmsc.inference.effects")
