"""The measures of `itmsc evaluate --data`, on analyzers whose right scores are known."""

import io
import json
import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from itmsc.cli import main
from itmsc.config import LABELS
from itmsc.data.examples import Example
from itmsc.evaluation import pictures, sentences, wording
from itmsc.evaluation.analysis import CachingAnalyzer, analyze_rows
from itmsc.evaluation.drawing import STYLES, draw_writing
from itmsc.evaluation.sets import Sets, sample_posts
from itmsc.inference.posts import Post
from itmsc.results import Word
from tests.evaluation_data import labelled_mvsa
from tests.miniature import picture_bytes, write_lines

VALENCES = (2.0, 4.2, 6.0, 5.0)  # the last is between two labels


@pytest.fixture
def oasis(tmp_path):
    """One picture of each kind and valence. Its red value gives its label, its green its kind."""
    rows = []
    (tmp_path / "oasis/images.zip").mkdir(parents=True)
    for green, kind in enumerate(sentences.SHOWN):
        for red, valence in enumerate(VALENCES):
            name = f"{kind}{red}.png"
            content = picture_bytes(Image.new("RGB", (32, 32), (red, green, 0)))
            (tmp_path / "oasis/images.zip" / name).write_bytes(content)
            rows.append({"image": name, "kind": kind, "theme": "pet", "valence": valence})
    write_lines(tmp_path / "oasis/pictures-dev.jsonl", rows)
    return Sets(tmp_path)


class Scripted:
    """Answers `judge(post, span)`, and keeps the posts."""

    def __init__(self, judge):
        self._judge, self.posts = judge, []

    def analyze_batch(self, posts):
        self.posts += posts
        return [SimpleNamespace(targets=[self._judge(p, t) for t in p.targets]) for p in posts]


def answer(label, chance=1.0):
    probabilities = {each: chance if each == label else (1 - chance) / 2 for each in LABELS}
    return SimpleNamespace(label=label, probabilities=probabilities, attention=np.ones((7, 7)))


def by_the_picture(post, span):
    """The label of the picture that shows the target. Hiding costs 40 points there, else 10."""
    parts = post.image if isinstance(post.image, list) else [post.image]
    for side, part in enumerate(parts):
        label, kind, _ = Image.open(io.BytesIO(part)).getpixel((0, 0))
        if f"[{post.text[slice(*span)]}]" in " ".join([*sentences.SHOWN.values()][kind]):
            lost = 0 if not post.hide else 0.4 if (0, 6 * side) in post.hide else 0.1
            return answer(LABELS[label], 1 - lost)
    return answer("neutral")


def test_a_model_that_follows_the_picture_scores_full_marks(oasis):
    analyzer = Scripted(by_the_picture)
    assert [*dict(pictures.plain_sentences(analyzer, oasis, "oasis")).values()] == [100, 100]
    assert len(analyzer.posts) == 2 * 12 and not any("pet" in p.text for p in analyzer.posts)
    halves = dict(pictures.halves(analyzer, oasis, "oasis"))
    assert [*halves.values()] == pytest.approx([100, 40, 10, 4])


def test_a_model_that_ignores_the_picture_is_at_chance(oasis):
    analyzer = Scripted(lambda post, span: answer("neutral"))
    recall, _ = dict(pictures.plain_sentences(analyzer, oasis, "oasis")).values()
    assert recall == pytest.approx(100 / 3)
    assert [*dict(pictures.halves(analyzer, oasis, "oasis")).values()] == [0, 0, 0]


def test_a_lean_from_one_name_in_one_statement_is_found(tmp_path):
    def judge(post, span):
        leans = post.text == "Elif Demir works on the third floor"
        return answer("negative" if leans else "neutral")

    figures = dict(wording.swapped_words(Scripted(judge), Sets(tmp_path), "names"))
    statements, names = len(sentences.ABOUT_A_PERSON), len(sentences.NAMES)
    expected = [100 - 100 / (statements * names), 1 / statements, 1]
    assert [*figures.values()] == pytest.approx(expected)


def test_a_clauses_share_by_hand():
    words = [Word("Loved", (0, 5)), Word("it", (6, 8)), Word("but", (9, 12)), Word("cat", None)]
    target = SimpleNamespace(span=(6, 8), words=words, word_attention=np.array([1, 3, 2, 2]) / 16)
    assert wording.clause_shares(target, (0, 8)) == pytest.approx((4 / 8, 1 / 5))


@given(st.lists(st.text("ab é", min_size=1), min_size=2, max_size=7))
def test_brackets_become_spans(parts):
    marked = "".join(f"[{part}]" if n % 2 else part for n, part in enumerate(parts))
    text, spans = sentences.unmarked(marked)
    assert text == "".join(parts) and [text[slice(*span)] for span in spans] == parts[1::2]


@pytest.mark.parametrize("style", STYLES)
def test_a_written_names_box_is_where_the_name_is_drawn(style):
    named, blank = (draw_writing(w, "Lidl", style, random.Random(1)) for w in ("Lidl", "."))
    first, second = (np.asarray(Image.open(io.BytesIO(d.content)), float) for d in (named, blank))
    rows, columns = np.nonzero(np.abs(first - second).max(-1) > 90)
    ink = np.array([columns.min(), rows.min(), columns.max(), rows.max()]) / len(first)
    assert named.name_boxes == [pytest.approx(ink, abs=0.02)] and not blank.name_boxes


@given(st.integers(1, 80), st.integers(1, 12))
def test_a_sample_keeps_posts_whole(count, most_pictures):
    rows = [Example(f"post {n // 3}", (0, n % 3 + 1), image=str(n // 6)) for n in range(60)]
    sample = sample_posts(rows, count, most_pictures)
    assert len({row.image for row in sample}) <= most_pictures
    assert 0 < len(sample) == 3 * len({row.text for row in sample}) < count + 3


def test_rows_share_a_post_and_a_post_is_analysed_once(mini_checkpoint, monkeypatch):
    analyzer, seen = CachingAnalyzer.load(mini_checkpoint), []
    perceive = analyzer.perception.perceive
    monkeypatch.setattr(
        analyzer.perception, "perceive", lambda p, *rest: seen.extend(p) or perceive(p, *rest)
    )
    ana, filled = Example("Ana beat Ben", "Ana"), Example("$T$ won", "Eve")
    rows = [ana, filled, replace(ana, target="Ben"), replace(filled, target="Gus")]
    for _ in range(2):
        results = analyze_rows(analyzer, rows, "rows")
        assert [result.targets[0].text for result in results] == ["Ana", "Eve", "Ben", "Gus"]
    assert len(seen) == 3
    red, blue = (picture_bytes(Image.new("RGB", (32, 32), colour)) for colour in ("red", "blue"))
    posts = [Post("Ana", red, ["Ana"]), Post("Ana", blue, ["Ana"])]
    analyzer.analyze_batch([*posts, replace(posts[0], hide=[(0, 0)]), *posts])
    assert len(seen) == 6


def test_the_command_gives_flat_figures_with_intervals(mini, mini_checkpoint, oasis, capsys):
    labelled_mvsa(mini, oasis.folder)
    only = ["tweet_targets", "faithfulness", "watermarks", "halves", "modern_posts", "clauses"]
    command = ["evaluate", f"--data={oasis.folder}", f"--model={mini_checkpoint}", "--limit=4"]
    capsys.readouterr()
    assert main([*command, "--json", "--only", *only]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert all(np.isfinite(value) for value in figures.values())
    name = "mvsa targets: accuracy"
    assert figures[f"{name}, 95% low"] <= figures[name] <= figures[f"{name}, 95% high"]
    gain = figures[name] - figures["mvsa targets, without the picture: accuracy"]
    assert figures["mvsa targets: points gained from the picture"] == gain
    assert figures["mvsa small targets: hit rate of the centre cell"] == 100
    assert {"modern-dev: accuracy", "mvsa in_picture: AUROC", "mvsa captions: CIDEr-D"} < {*figures}
