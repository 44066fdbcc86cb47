"""`itmsc analyze`."""

import json
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itmsc import Analyzer, InputError, refuse_bare_links
from itmsc.cli import main
from itmsc.cli.terminal import printable
from tests.miniature import ASSETS

TWEET = "The espresso was wonderful but the spoon was filthy"
COFFEE, CAT = str(ASSETS / "coffee.jpg"), str(ASSETS / "cat.jpg")
TITLE = "\x1b]0;owned\x07\x9b2J\r"


@pytest.fixture
def analyze(analyzer, monkeypatch, capsys):
    """Runs the command with the weights already loaded, and returns all that it printed."""
    monkeypatch.setattr(Analyzer, "load", lambda *_, **__: analyzer)

    def run(*arguments, status=0):
        assert main(["analyze", *arguments]) == status
        return "".join(capsys.readouterr())

    return run


def test_several_pictures_writing_and_an_explanation(analyze, analyzer):
    given = ["--target", "spoon", "--image", COFFEE, "--image", CAT, "--picture-text", "Cafe"]
    expected = analyzer.analyze(TWEET, [COFFEE, CAT], ["spoon"], picture_text="Cafe", explain=True)
    assert json.loads(analyze(TWEET, *given, "--explain", "--json")) == expected.to_dict()
    [target], printed = expected.targets, analyze(TWEET, *given, "--explain")
    assert f"For the label, in points: {target.words[target.word_effects.argmax()].text}" in printed
    assert f"{target.label_without_picture} (" in printed.split("Without ")[1]
    assert "For the label" not in analyze(TWEET, *given)


def test_it_says_when_the_picture_decided_and_gives_each_similarity(analyze, analyzer, monkeypatch):
    result = analyzer.analyze(TWEET, COFFEE, ["espresso", "spoon"])
    alone = {"negative": 0.1, "neutral": 0.8, "positive": 0.1}
    result.targets[0] = replace(result.targets[0], similarity=0.25, without_picture=alone)
    monkeypatch.setattr(analyzer, "analyze", lambda *_, **__: replace(result, picture_text="OPEN"))
    printed = analyze(TWEET)
    assert "The picture decided. Without it: neutral (80%)" in printed
    assert "  Similarity: 0.25" in printed and "Writing: OPEN" in printed


def test_another_language_gets_no_label_unless_one_is_asked_for(analyze):
    post = [
        "El servicio de Iberia fue horrible y nunca volveré a volar con ellos",
        "--target=Iberia",
    ]
    assert analyze(*post).startswith("Iberia: not English\n") and "%" not in analyze(*post)
    assert "%" in analyze(*post, "--any-language")


def test_control_characters_never_reach_the_terminal(analyze, capsys):
    text = f"I love Ana{TITLE}Lee"
    printed = [
        analyze(text, "--target", text[7:], "--caption", f"a cat{TITLE}!", "--explain"),
        analyze("I love Ana", "--target", f"Ben{TITLE}!", status=2),
        analyze("I love Ana", "--image", f"missing{TITLE}.jpg", status=2),
    ]
    with pytest.raises(SystemExit):
        main(["analyze", "I love Ana", TITLE])
    for each in [*printed, capsys.readouterr().err]:
        assert r"\x1b]0;owned" in each and each.replace("\n", "").isprintable()


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_printable_text_has_no_control_character_and_keeps_the_rest(text):
    assert all(unicodedata.category(each) != "Cc" or each in "\t\n" for each in printable(text))
    assert printable(text) == text or not text.isprintable()


@pytest.mark.parametrize(
    "link", ["https://x.com/a/status/1?s=20", " x.com/a/status/1\n", "<https://t.co/a> www.b.org"]
)
def test_a_link_alone_is_refused(link):
    with pytest.raises(InputError, match="only a link"):
        refuse_bare_links(link)
    refuse_bare_links(f"Awful {link}")
    assert main(["analyze", link]) == 2
