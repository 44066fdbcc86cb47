"""Other systems' predictions: reading them, pairing them with rows, and scoring them."""

import csv
import json
import random
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itmsc.cli import main
from itmsc.config import LABELS
from tests.miniature import ASSETS, write_lines

ROWS = [
    {"id": "a1", "text": "@Ana beat Ben", "target": "@Ana", "label": "positive", "topic": "sport"},
    {"id": "a1", "text": "@Ana beat Ben", "target": "Ben", "label": "negative", "topic": "sport"},
    {"id": "b2", "text": "Café Lu, at 9", "target": "Café Lu", "label": "neutral", "topic": "food"},
    {"id": "c3", "text": "=1+1 is vile", "target": "1+1", "label": "negative", "topic": "\x1b[2J"},
]
GUESSES = ["positive", "negative", "neutral", "positive"]


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def predictions(*columns, guesses=GUESSES):
    pairs = zip(ROWS, guesses, strict=True)
    return [{c: row[c] for c in columns} | {"prediction": guess} for row, guess in pairs]


def chances(guess):
    return {label: 0.8 if label == guess else 0.1 for label in LABELS}


@pytest.fixture
def evaluate(tmp_path, capsys):
    """The figures for a predictions file, or the message that refuses it."""

    def run(given, *options, table=ROWS, write=write_csv, name="theirs.csv"):
        gold, theirs = write_lines(tmp_path / "gold.jsonl", table), write(tmp_path / name, given)
        capsys.readouterr()
        code = main(["evaluate", f"--table={gold}", f"--predictions={theirs}", "--json", *options])
        printed = capsys.readouterr()
        return printed.err if code else json.loads(printed.out)

    return run


def test_scores_by_hand(evaluate):
    figures = evaluate(predictions("text", "target"), "--by", "Topic")
    assert all(isinstance(value, int | float) for value in figures.values())
    assert figures["theirs: accuracy"] == 75
    assert figures["theirs: accuracy, 95% low"] < 75 < figures["theirs: accuracy, 95% high"]
    assert figures["theirs: macro-F1"] == pytest.approx(100 * (2 / 3 + 1 + 2 / 3) / 3)
    assert figures["theirs by label, negative: recall"] == 50
    assert figures["theirs by label, positive: precision"] == 50
    assert figures["theirs confusion, gold negative: said positive"] == 1
    assert figures["theirs confusion, gold positive: said negative"] == 0
    assert figures["theirs by Topic, sport: rows"] == 2
    assert figures["theirs by Topic, sport: accuracy"] == 100
    assert "theirs: calibration error" not in figures


@given(st.permutations(range(4)), st.sampled_from([("text", "target"), ("id", "target")]))
def test_the_order_of_keyed_predictions_does_not_matter(evaluate, order, columns):
    given = predictions(*columns)
    assert evaluate([given[n] for n in order])["theirs: accuracy"] == 75


@pytest.mark.parametrize(
    ("given", "options"),
    [
        (predictions(), []),
        (predictions("target"), []),
        (predictions("text"), []),
        (predictions("label"), []),
        (predictions(guesses=[1, -1, 0, 1]), []),
        (predictions(guesses=["POS", "Neg", "neu", "Positive"]), []),
        (predictions(guesses=[0, 1, 2, 0]), ["--label-order", "positive", "negative", "neutral"]),
        ([chances(guess) for guess in GUESSES], []),
        ([{"probabilities": json.dumps(chances(guess))} for guess in GUESSES], []),
        (
            [{"probs": [*chances(g).values()][::-1]} for g in GUESSES],
            ["--label-order", *LABELS[::-1]],
        ),
        (
            [row | {"bert": g} for row, g in zip(ROWS, GUESSES, strict=True)],
            ["--prediction-column=bert"],
        ),
        (
            [
                {"text": "other", "target": "other", "prediction": "neg"},
                *predictions("text", "target"),
            ],
            [],
        ),
    ],
)
def test_usual_layouts(evaluate, given, options):
    assert evaluate(given, *options)["theirs: accuracy"] == 75


def numbered(first):
    return [{"row": n} | row for n, row in enumerate(predictions(), first)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (predictions()[:3], "3 rows, and the table 4"),
        (predictions("target")[::-1], "another target"),
        (predictions("label")[::-1], "another gold label"),
        (predictions("text", "target")[1:], "No prediction has the text and target"),
        (predictions("text")[::-1], "Several different predictions"),
        (predictions("text")[1:], "No prediction has the text of the table's row 2"),
        (numbered(0), "No prediction has the row"),
        ([*numbered(0), {"row": 4, "prediction": "neg"}], "line numbers"),
        (predictions(guesses=[2, 0, 1, 2]), "--label-order"),
        ([{"probs": [0.1, 0.1, 0.8]}] * 4, "--label-order"),
        ([{"negative": 2.5, "neutral": -1, "positive": -0.5}] * 4, "add up to 1"),
        ([{"negative": 0.5, "neutral": "nan", "positive": 0.5}] * 4, "add up to 1"),
        ([row | chances("neutral") for row in ROWS], "name it “gold”"),
        ([{"prediction": "neg", "attention": [1] * 48}] * 4, "row 2: A map holds 7 × 7"),
        ([{"text": row["text"]} for row in ROWS], "needs a header"),
    ],
)
def test_what_could_be_misread_is_refused(evaluate, given, message):
    assert message in evaluate(given)


def test_two_mentions_of_a_name_keep_their_own_predictions(evaluate):
    table = [
        {"text": "$T$ lost to Ben", "target": "Ben", "label": "negative"},
        {"text": "Ben lost to $T$", "target": "Ben", "label": "positive"},
        {"text": "Ana, not Ana", "target": "Ana", "span": [0, 3], "label": "positive"},
        {"text": "Ana, not Ana", "target": "Ana", "span": [9, 12], "label": "negative"},
    ]
    figures = evaluate(table[::-1], table=table, write=write_lines, name="theirs.jsonl")
    assert figures["theirs: accuracy"] == 100


def test_no_answer_counts_as_wrong(evaluate):
    figures = evaluate(predictions("text", guesses=["positive", "", "not English", "negative"]))
    assert figures["theirs: accuracy"] == 50
    assert figures["theirs confusion, gold neutral: no answer"] == 1


def test_maps_are_scored_against_boxes(evaluate):
    top_right = [[0] * 6 + [1]] + [[0] * 7] * 6
    boxes = [[[0.8, 0, 1, 0.2]]] * 3 + [[[0, 0.8, 0.2, 1]]]
    table = [row | {"boxes": box} for row, box in zip(ROWS, boxes, strict=True)]
    given = [row | {"attention": top_right} for row in predictions()]
    assert evaluate(given, table=table)["theirs: heatmap hit rate"] == 75


def test_a_paired_test_tells_a_better_system(evaluate, tmp_path):
    rng = random.Random(0)
    table = [{"text": f"post {n}", "label": rng.choice(LABELS)} for n in range(40)]
    worse = [row | {"label": "neutral"} for row in table]
    perfect = write_lines(tmp_path / "p.jsonl", table)
    figures = evaluate(worse, f"--predictions=best={perfect}", table=table)
    assert figures["theirs less best, accuracy: difference"] == figures["theirs: accuracy"] - 100
    assert figures["theirs less best, accuracy: difference, 95% high"] < 0
    assert figures["theirs less best, accuracy: paired p"] < 0.001


def test_the_errors_file_and_the_terminal_keep_text_as_text(tmp_path, capsys):
    table = write_csv(tmp_path / "gold.csv", ROWS)
    theirs = write_csv(tmp_path / "theirs.csv", [chances(guess) for guess in GUESSES])
    command = ["evaluate", f"--table={table}", f"--predictions={theirs}", "--by=topic"]
    assert main([*command, f"--errors={tmp_path / 'errors.csv'}"]) == 0
    printed = capsys.readouterr()
    assert "\x1b" not in printed.out and "[2J" in printed.out and "order alone" in printed.err
    with (tmp_path / "errors.csv").open(encoding="utf-8-sig", newline="") as file:
        [error] = csv.DictReader(file)
    expected = {"row": "5", "gold": "negative", "prediction": "positive", "confidence": "0.8"}
    assert error.items() >= (expected | {"text": "'=1+1 is vile"}).items()
    for path in (table, theirs):
        before = path.read_bytes()
        assert main([*command, f"--errors={path}"]) == 2 and path.read_bytes() == before


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl"])
def test_our_own_batch_output_scores_as_the_model_does(mini_checkpoint, tmp_path, capsys, suffix):
    rows = [{"Body": row["text"], "aspect": row["target"], "label": row["label"]} for row in ROWS]
    rows.append({"Body": "$T$ is great", "aspect": "Eve", "label": "positive"})
    table, out = write_csv(tmp_path / "gold.csv", rows), tmp_path / f"batch.{suffix}"
    shared = [f"--model={mini_checkpoint}", "--column=text=Body"]
    assert main(["batch", str(table), f"--out={out}", *shared]) == 0
    capsys.readouterr()
    assert main(["evaluate", f"--table={table}", f"--predictions={out}", "--json", *shared]) == 0
    figures = json.loads(capsys.readouterr().out)
    for name in (name for name in figures if name.startswith("batch confusion")):
        assert figures[name] == figures[name.replace("batch", str(mini_checkpoint), 1)]
    assert figures[f"{mini_checkpoint} less batch, accuracy: paired p"] == 1


@pytest.fixture
def figure_command(tmp_path):
    (tmp_path / "photos").mkdir()
    shutil.copy(ASSETS / "cat.jpg", tmp_path / "photos/cat.png")
    (tmp_path / "broken.png").write_bytes(b"half a picture")
    rows = [ROWS[0] | {"image": "CAT.png"}, ROWS[2] | {"image": "broken.png"}]
    table = write_csv(tmp_path / "cases.svg", rows)
    given = [row | {"attention": [1] * 48 + [9]} for row in predictions("text", "target")]
    theirs = write_lines(tmp_path / "theirs.jsonl", given)
    return ["figure", str(table), f"--predictions=TomBERT={theirs}", "--device=cpu"]


def test_a_figure_shows_a_predictions_file(figure_command, tmp_path):
    assert main([*figure_command, f"--out={tmp_path / 'out.svg'}"]) == 0
    drawn = (tmp_path / "out.svg").read_text("utf-8")
    assert "TomBERT" in drawn and drawn.count("<image") >= 2  # the picture, and its heatmap


@pytest.mark.parametrize("name", ["photos/cat.png", "broken.png", "cases.svg"])
def test_a_figure_never_overwrites_an_input(figure_command, tmp_path, capsys, name):
    before = (tmp_path / name).read_bytes()
    assert main([*figure_command, f"--out={tmp_path / name}"]) == 2
    assert (tmp_path / name).read_bytes() == before
    assert "Choose another name" in capsys.readouterr().err
