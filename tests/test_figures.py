import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from itmsc import Analyzer, InputError, save_figure
from itmsc.figures import sheet
from itmsc.figures.heatmap import HeatmapStyle, blend, colour_table, shared_top
from tests.miniature import ASSETS

CAT = ASSETS / "cat.jpg"
CELLS = HeatmapStyle(smooth=False, opacity=1)


@pytest.fixture(scope="module")
def small(mini_checkpoint):
    return Analyzer.load(mini_checkpoint)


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
def test_text_is_drawn_as_typed(small, tmp_path, monkeypatch, kind, start):
    text = "Ana $5_{x}$ \\frac <b>&amp;</b> 😂❤️🇫🇷 \U00013000 " + "long " * 60
    drawn, draw = [], Figure.text
    monkeypatch.setattr(Figure, "text", lambda *a, **k: drawn.append(a[3]) or draw(*a, **k))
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
