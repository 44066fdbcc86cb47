import io
import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from itmsc import Analyzer, InputError, save_figure
from itmsc.figures import (
    Answer,
    GoldPost,
    SystemAnswers,
    draw_figure,
    render_comparison,
    render_figure,
    runs,
    save_comparison,
    sheet,
)
from itmsc.figures.heatmap import HeatmapStyle, blend, colour_table, shared_top
from tests.made_results import explained, made_result, made_target, shares
from tests.miniature import ASSETS

CAT = ASSETS / "cat.jpg"
CELLS = HeatmapStyle(smooth=False, opacity=1)


@pytest.fixture(scope="module")
def small(mini_checkpoint):
    return Analyzer.load(mini_checkpoint)


@pytest.fixture
def drawn(monkeypatch):
    """Every piece of text that a figure is given."""
    pieces, draw = [], Figure.text
    monkeypatch.setattr(Figure, "text", lambda *a, **k: pieces.append(a[3]) or draw(*a, **k))
    return pieces


def words_of(figure):
    return " ".join(text.get_text() for text in figure.texts)


def test_a_hot_cell_is_painted_at_its_own_row_and_column():
    weights = np.zeros((7, 7), np.float32)
    weights[1, 5] = 1
    painted = np.asarray(blend(Image.new("RGB", (140, 70)), weights, 1, CELLS))
    rows, columns = np.nonzero((painted == colour_table()[-1]).all(-1))
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (10, 19, 100, 119)


def test_nearly_even_attention_looks_even():
    weights = np.random.default_rng(0).uniform(0.019, 0.022, (7, 7)).astype(np.float32)
    painted = np.asarray(blend(Image.new("RGB", (70, 70)), weights, shared_top([weights]), CELLS))
    assert np.ptp(painted.reshape(-1, 3), axis=0).max() < 20


@pytest.mark.filterwarnings("error")  # matplotlib warns of each glyph that it lacks
@pytest.mark.parametrize(
    ("kind", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_text_is_drawn_as_typed(small, tmp_path, drawn, kind, start):
    text = "Ana $5_{x}$ \\frac <b>&amp;</b> 😂❤️🇫🇷 \U00013000 " + "long " * 60
    save_figure(small.analyze(text, CAT, ["Ana"]), CAT, tmp_path / f"case.{kind}")
    assert (tmp_path / f"case.{kind}").read_bytes().startswith(start)
    assert "$5_{x}$\\frac<b>&amp;</b>😂❤" in "".join(drawn)
    assert drawn.count("long") == 60
    assert "Checkpoint:ITMSCdefault.Heatmap:Eq.9" in "".join(drawn)


def test_a_character_without_a_font_is_named():
    assert sheet._drawable("a\U0010ff00") == "a[U+10FF00]"


@pytest.mark.parametrize("picture", [None, Image.new("RGB", (1, 1)), Image.new("RGB", (9000, 20))])
def test_any_picture_or_none_can_be_drawn(small, tmp_path, picture):
    result = small.analyze("Ana and Ben", picture, ["Ana", "Ben"])
    save_figure([result, result], picture, tmp_path / "case.png", smooth=False, head=1)
    assert Image.open(tmp_path / "case.png").width == 2100


def test_an_unknown_format_or_head_is_refused(small, tmp_path):
    result = small.analyze("Ana", CAT)
    with pytest.raises(InputError, match="PNG, SVG or PDF"):
        save_figure(result, CAT, tmp_path / "case.doc")
    with pytest.raises(InputError, match="no head 9"):
        save_figure(result, CAT, tmp_path / "case.png", head=9)
    assert not list(tmp_path.iterdir())


def test_the_package_opens_without_matplotlib():
    code = "import sys, itmsc.figures; print({'matplotlib', 'torch', 'cv2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_figure_says_all_that_the_result_holds():
    text = "Ana and Ben"
    ben = made_target(text, "Ben", "negative", similarity=0.25)
    result = made_result(text, "Ana", ben, picture_text="FOR\nSALE", notes=("It was cut.",))
    figure = draw_figure(result, [CAT, ASSETS / "coffee.jpg"])
    assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    shown = words_of(figure)
    assert "a cat on a rug Writing in the picture: FOR SALE Mean similarity" in shown
    assert shown.index("Similarity 0.60") < shown.index("Ben:") < shown.index("Similarity 0.25")
    assert "It was cut." in shown
    height, width, _ = figure.axes[0].images[0].get_array().shape
    assert width > 2 * height  # two pictures, side by side
    assert words_of(draw_figure(made_result(text, "Ana", "Ben"), None)).count("Similarity") == 1


def test_each_word_is_coloured_by_its_own_effect():
    result = made_result("Ana is good not bad", "Ana", picture_text="WOW")
    figure = draw_figure(
        explained(result, {"good": 0.4, "bad": -0.2, "rug": 0.1, "WOW": -0.4}), None
    )
    colours = {
        text.get_text(): patch.get_facecolor()
        for patch in figure.findobj(Rectangle)
        for text in figure.texts
        if patch.get_bbox().contains(*text.get_position()) and patch is not figure.patch
    }
    strengths = {word: a if b > r else -a for word, (r, _, b, a) in colours.items() if a}
    expected = {
        "supports": 0.6,
        "opposes": -0.6,
        "good": 0.6,
        "bad": -0.3,
        "rug": 0.15,
        "WOW": -0.6,
    }
    assert strengths == pytest.approx(expected, abs=0.01)


def test_it_says_what_the_picture_changed():
    result = made_result("My room", "room")
    assert "Without" not in words_of(draw_figure(result, None))
    changed = words_of(draw_figure(explained(result, {}, without="neutral"), None))
    assert "The picture decided. Without it: neutral (80%)." in changed
    same = words_of(draw_figure(explained(result, {}, without="positive"), None))
    assert "Without the picture: still positive" in same
    bare = explained(replace(result, picture_used=False, caption=None), {})
    assert "Without" not in words_of(draw_figure(bare, None))


def test_the_picture_gets_no_credit_for_given_writing(analyzer):
    result = analyzer.analyze("My room", CAT, ["room"], picture_text="Awful", explain=True)
    assert result.picture_verdict(result.targets[0]).startswith(
        "The picture or the given writing decided. Without them: neutral"
    )


def test_a_word_is_broken_only_if_it_is_wider_than_its_column():
    def pieces(width):
        return [piece.text for piece in sheet._pieces([runs.TextRun(tag)], width, 10)]

    tag = "#WorstAirlineEverAgain"
    assert pieces(200) == [tag] and pieces(100) == [tag[:16], tag[16:]]


def test_each_checkpoint_is_named_above_its_own_answer():
    ours = made_result("Ana won", "Ana")
    theirs = made_result("Ana won", made_target("Ana won", "Ana", "negative"), name="theirs")
    figure = draw_figure([ours, theirs], CAT)
    heights = {text.get_text(): text.get_position()[1] for text in figure.texts}
    downward = ["[Ana]", "ours", "positive", "theirs", "negative"]
    assert sorted(downward, key=heights.get, reverse=True) == downward
    with pytest.raises(InputError, match="one post"):
        draw_figure([ours, made_result("Ben lost", "Ben")], None)


def test_another_language_gets_no_label(drawn):
    result = explained(made_result("Ana es genial", "Ana", language="es"), {"genial": 0.5})
    draw_figure(result, CAT)
    render_comparison(
        [GoldPost(result.text, (0, 3), "neutral")], [SystemAnswers.of([result])], "svg"
    )
    shown = " ".join(drawn)
    assert shown.count("not English") == 2
    assert not any(sign in shown for sign in ("positive", "80%", "▲", "✗", "decided"))


CONTROLS = "".join(map(chr, [*range(32), *range(127, 160), 0x202E, 0xD800, 0xFFFE, 0xFFFF]))


@settings(max_examples=8)
@given(st.text(CONTROLS + "-<>&ab", max_size=40) | st.just(CONTROLS))
def test_an_svg_is_well_formed_whatever_the_text(odd):
    result = made_result(f"A{odd}na {odd}", f"A{odd}na", name=odd, caption=odd, picture_text=odd)
    content = render_figure([explained(result, {})], None, "svg", HeatmapStyle())
    assert ElementTree.fromstring(content).tag.endswith("svg")


@pytest.mark.parametrize(
    "filler",
    ["\n" * 12_000, "a\n" * 6_000, "w" * 12_000, "ש" * 12_000],
    ids=["breaks", "lines", "word", "hebrew"],
)
def test_a_huge_post_gives_a_small_figure_that_shows_its_target(filler):
    result = made_result(f"{filler} I love Ana dearly {filler}", "Ana", picture_text="W\n" * 2500)
    figure = draw_figure(result, None)
    assert figure.get_figheight() < 12
    assert "I love Ana ▲ dearly" in words_of(figure)


@given(st.lists(st.tuples(st.text("ab \n", max_size=9), st.integers(0, 900)), max_size=6))
def test_shortening_keeps_every_mark_and_bounds_the_rest(stretches):
    text, marks = "", []
    for number, (piece, repeats) in enumerate(stretches):
        text += piece * repeats + "X"
        marks.append(((len(text) - 1, len(text)), runs.TextRun(str(number), bold=True)))
    woven = runs.marked(text, marks[::-1])
    assert [run for run in woven if run.bold] == [run for _, run in marks]
    shown = "".join(run.text for run in woven)
    assert len(shown) < 1300 and shown.count("\n") <= 24


def test_a_figure_is_saved_to_an_open_file(tmp_path):
    result, memory, svg = made_result("Ana won", "Ana"), io.BytesIO(), io.BytesIO()
    save_figure(result, None, memory)
    save_figure(result, None, svg, format="svg")
    with (tmp_path / "case.PDF").open("wb") as file:
        save_figure(result, None, file)
    assert memory.getvalue().startswith(b"\x89PNG") and svg.getvalue().startswith(b"<?xml")
    assert (tmp_path / "case.PDF").read_bytes().startswith(b"%PDF")
    with pytest.raises(InputError, match="wb"):
        save_figure(result, None, io.StringIO(), format="svg")


def test_a_figure_never_replaces_its_own_picture(tmp_path):
    picture, link = shutil.copy(CAT, tmp_path / "cat.png"), tmp_path / "link.png"
    link.symlink_to(picture)
    result, memory = made_result("Ana won", "Ana"), io.BytesIO(CAT.read_bytes())
    with picture.open("r+b") as file, Image.open(picture) as opened:
        pairs = [(each, picture) for each in (str(picture), [CAT, link], file, opened)]
        for image, path in [*pairs, (picture, link), (picture, file), (memory, memory)]:
            with pytest.raises(InputError, match="overwrite"):
                save_figure(result, image, path)
    posts = [GoldPost("Ana", None, "neutral", [CAT, picture])]
    with pytest.raises(InputError, match="overwrite"):
        save_comparison(posts, [SystemAnswers("theirs", [Answer("neutral")])], link)
    assert picture.read_bytes() == memory.getvalue() == CAT.read_bytes()


def test_another_systems_answers_stand_beside_ours(drawn):
    posts = [GoldPost("Ana won", (0, 3), "positive", CAT), GoldPost("Oh no", None, "negative")]
    ours = SystemAnswers.of([made_result("Ana won", "Ana"), made_result("Oh no", "Oh no")])
    answers = [Answer("neutral", attention=np.eye(7)), Answer(probabilities=shares("negative"))]
    assert answers[0].attention.sum() == pytest.approx(1)
    render_comparison(posts, [ours, SystemAnswers("TomBERT", answers)], "svg")
    order = [piece for piece in drawn if piece in ("ours", "TomBERT", "✓", "✗")]
    assert order == ["ours", "✓", "✗", "TomBERT", "✗", "✓"]
    with pytest.raises(InputError, match="every system"):
        render_comparison(posts, [SystemAnswers("TomBERT", answers[:1])], "svg")


@pytest.mark.parametrize(
    "fields",
    [{}, {"label": "good"}, {"label": "neutral", "probabilities": {"good": 1}}]
    + [
        {"label": "neutral", "attention": bad}
        for bad in (np.ones((6, 6)), -np.eye(7), np.zeros(49), np.full(49, np.nan), "map")
    ],
)
def test_an_unusable_answer_is_refused(fields):
    with pytest.raises(InputError):
        Answer(**fields)
