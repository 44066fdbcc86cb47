"""What a notebook shows of a result, and the tutorial."""

import ast
import base64
import io
import json
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from PIL import Image

from itmsc import Result
from tests.made_results import explained, made_result
from tests.miniature import ASSETS, picture_bytes

TUTORIAL = Path(__file__).parent.parent / "docs/tutorial.ipynb"
THUMBNAIL = picture_bytes(Image.new("RGB", (60, 30), "red"), "JPEG")
MARKUP = ["<script>", "</div>", '<img src="//a.example">', "&lt;", '"', "$x$", "\\(y\\)", "é"]


class View(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.texts, self.pictures = set(), [], []
        self.feed(result._repr_html_())
        self.text = "".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            content = dict(attributes)["src"].removeprefix("data:image/jpeg;base64,")
            self.pictures.append(Image.open(io.BytesIO(base64.b64decode(content, validate=True))))

    def handle_data(self, text):
        self.texts.append(text)


def test_the_view_holds_the_picture_a_heatmap_for_each_target_and_the_labels():
    view = View(made_result("Ana beat Ben", "Ana", "Ben", thumbnail=THUMBNAIL, picture_text="WIN"))
    plain, ana, ben, _colour_bar = view.pictures
    assert plain.width == 2 * plain.height and ana.size == ben.size == plain.size
    assert ana.getpixel((224, 80))[1] > ana.getpixel((20, 200))[1] + 50  # the hot cell is yellow
    assert "Ben: positive ▲" in view.text and "Writing in the picture: WIN" in view.text
    assert View(made_result("Ana", "Ana")).pictures == []


@given(st.lists(st.sampled_from(MARKUP), min_size=1, max_size=3).map("".join))
def test_text_stays_text(odd):
    fields = dict.fromkeys(("name", "caption", "picture_text"), odd)
    view = View(explained(made_result(f"{odd} and {odd}", odd, notes=(odd,), **fields), {}))
    assert view.tags <= {"div", "span", "br"}
    assert view.text.count(odd) >= 10
    assert all(len(text) == 1 for text in view.texts if {"$", "\\"} & set(text))  # for MathJax


def test_a_huge_or_broken_post_gives_a_small_view_and_a_short_repr():
    text = "\x1b[2J\ud83d\u202e Ana " + "word\n" * 4900
    result = made_result(text, *["Ana"] * 49, text, language="es")
    assert len(result._repr_html_().encode()) < 40_000
    assert View(result).text.count("not English") == 50
    assert len(repr(result)) < 160 and len(repr(result.targets[-1])) < 80
    assert repr(result).isprintable() and "'Ana': not English" in repr(result)


def test_the_thumbnail_stays_out_of_the_dict_and_the_repr():
    result = made_result("Ana won", "Ana", thumbnail=THUMBNAIL)
    assert "thumbnail" not in json.dumps(result.to_dict())
    assert repr(result) == "<Result 'Ana won' {'Ana': positive}>"


def test_a_result_keeps_only_a_small_copy_of_its_picture(analyzer):
    photo = picture_bytes(Image.open(ASSETS / "cat.jpg").resize((3000, 1000)), "JPEG", comment="x")
    kept = Image.open(io.BytesIO(analyzer.analyze("My cat", photo, ["cat"]).thumbnail))
    assert kept.width <= 512 and kept.width / kept.height == pytest.approx(3, abs=0.02)
    assert "comment" not in kept.info
    assert analyzer.analyze("My cat", None, ["cat"]).thumbnail is None


def test_the_tutorial_runs(tmp_path, monkeypatch):
    cells = [c for c in json.loads(TUTORIAL.read_bytes())["cells"] if c["cell_type"] == "code"]
    assert not any(cell["outputs"] or cell["execution_count"] for cell in cells)
    shutil.copytree(ASSETS, tmp_path / "assets")
    (tmp_path / "docs").mkdir()
    monkeypatch.chdir(tmp_path / "docs")
    names, shown = {}, []
    for cell in cells:
        code = ast.parse("".join(cell["source"]))
        last = code.body.pop().value if isinstance(code.body[-1], ast.Expr) else None
        exec(ast.unparse(code), names)
        shown += [eval(ast.unparse(last), names)] if last else []

    first, second = (View(each) for each in shown if isinstance(each, Result))
    assert len(first.pictures) == 4 and "Word effects" in second.text
    assert sum(isinstance(each, Figure) for each in shown) == 1
    assert Path("case-study.pdf").read_bytes().startswith(b"%PDF")
    assert len(names["rows"]) == 18 and names["rows"]["error"].isna().all()
    assert names["rows"]["picture_used"].sum() == 16
