import json
import shutil

import pytest
from PIL import Image

from itmsc import Analyzer
from itmsc.cli import main
from itmsc.cli.reproduce import SYSTEMS
from itmsc.training import study
from tests.evaluation_data import labelled_mvsa
from tests.miniature import ASSETS, write_lines


def reproduce(mini, data, out, *options):
    what = "--data" if data.is_dir() else "--table"
    settings = mini.settings("paper", "joint.epochs=1")
    paths = [what, str(data), "--out", str(out), "--cache", str(mini.root / "cache")]
    assert main(["reproduce", *paths, *settings, *options]) == 0
    return (out / "tables.md").read_text("utf-8")


@pytest.fixture(scope="module")
def finished(mini):
    """Every system on one benchmark, with photographs for its pictures."""
    data, photos = mini.root / "one-benchmark", sorted(ASSETS.glob("*.jpg"))
    shutil.copytree(mini.data / "twitter2015", data / "twitter2015")
    (data / "twitter2015_images").mkdir()
    for number in range(60):
        shutil.copy(photos[number % len(photos)], data / f"twitter2015_images/{number}.png")
    reproduce(mini, data, mini.root / "study")
    return data, mini.root / "study"


def test_every_system_trains_and_only_eq_9_gives_a_heatmap(finished):
    _, out = finished
    mapped = set()
    for system in SYSTEMS:
        [folder] = (out / "checkpoints").glob(f"{system}-twitter2015-0-*")
        result = Analyzer.load(folder).analyze("Ana won", ASSETS / "cat.jpg", ["Ana"], "a cat")
        mapped |= {system} if result.targets[0].attention is not None else set()
    assert mapped == set(SYSTEMS) - {"bert", "ef-captrbert", "no-matching"}


def test_the_tables_come_from_saved_predictions(mini, finished, monkeypatch):
    data, out = finished
    monkeypatch.setattr(study, "train", None)  # a second run must not train
    table = reproduce(mini, data, out)
    [saved] = (out / "predictions").glob("paper-*")
    rows = [json.loads(line) for line in saved.read_text().splitlines()]
    accuracy = f"{100 * sum(row['label'] == row['gold'] for row in rows) / len(rows):.1f}"
    assert f"| ITMSC paper | {accuracy} |" in table and "twitter2017 is absent" in table
    assert f"ITMSC paper & {accuracy} & [" in (out / "tables.tex").read_text()
    assert r"accuracy, 95\% interval" in (out / "tables.tex").read_text()
    assert f"ITMSC paper,{accuracy}," in (out / "tables.csv").read_text("utf-8-sig")


def test_without_pixels_it_says_what_it_left_out(mini, tmp_path):
    shutil.copytree(mini.data / "twitter2017", tmp_path / "twitter2017")
    options = ("--seeds", "2", "--systems", "paper", "tombert")
    table = reproduce(mini, tmp_path, tmp_path / "out", *options)
    assert "| TomBERT (re-implementation) | – | – | – | – |" in table
    assert "±" in table and "ran without pixels" in table and "captions: tombert" in table


def test_posts_are_drawn_against_several_checkpoints(mini, finished, tmp_path):
    data, out = finished
    table = write_lines(tmp_path / "cases.jsonl", mini.posts[:5])
    models = [
        f"--model={next((out / 'checkpoints').glob(f'{name}-*'))}" for name in ("paper", "bert")
    ]
    paths = ["--images", str(data / "twitter2015_images"), "--out", str(tmp_path / "cases.png")]
    assert main(["figure", str(table), *models, *paths]) == 0
    assert Image.open(tmp_path / "cases.png").height > 2100  # two bands of posts


def test_a_studys_predictions_give_its_interval_again(finished, capsys):
    data, out = finished
    [saved] = (out / "predictions").glob("paper-*")
    test = data / "twitter2015/test.tsv"
    assert main(["evaluate", f"--table={test}", f"--predictions=p={saved}", "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    score, low, high = (figures[f"p: accuracy{end}"] for end in ("", ", 95% low", ", 95% high"))
    row = f"| ITMSC paper | {score:.1f} | [{low:.1f}, {high:.1f}] |"
    assert row in (out / "tables.md").read_text("utf-8")


def test_a_table_is_split_by_post_and_an_edit_is_trained_again(mini, tmp_path):
    rows = [row | {"caption": "a square"} for row in mini.posts[:20]]
    rows[::2] = [row | {"image": [row["image"], "59.png"]} for row in rows[::2]]
    rows += [row | {"target": row["text"].split()[2]} for row in rows]
    table, out = write_lines(tmp_path / "own.jsonl", rows), tmp_path / "out"
    options = ["--images", str(mini.data / "mvsa/images.zip"), "--systems", "bert"]
    printed = reproduce(mini, table, out, *options, "paper")
    train, dev, test = (
        [json.loads(line)["text"] for line in (out / f"splits/table/{split}.jsonl").open()]
        for split in ("train", "dev", "test")
    )
    assert (len(train), len(dev), len(test)) == (26, 6, 8) and not set(test) & {*train, *dev}
    assert "the accuracy of paper less that of bert" in printed
    [saved] = (out / "predictions").glob("paper-*")
    assert all(json.loads(line)["picture_used"] for line in saved.open())

    write_lines(
        table,
        [rows[0] | {"label": "negative"}, rows[1] | {"text": rows[1]["text"] + "!"}] + rows[2:],
    )
    reproduce(mini, table, out, *options)
    assert len(list((out / "predictions").glob("bert-*"))) == 2


def test_the_mvsa_targets_are_studied_with_generated_captions(mini, tmp_path):
    data = labelled_mvsa(mini, tmp_path / "data")
    options = ("--sets", "mvsa", "--systems", "bert", "paper", "ef-captrbert")
    table = reproduce(mini, data, tmp_path / "out", *options)
    assert "model-labelled" in table and "captions: ef-captrbert" in table
    [folder] = (tmp_path / "out/checkpoints").glob("paper-mvsa-*")
    assert json.loads((folder / "config.json").read_text())["model"]["captioner"] == "shipped"
    [saved] = (tmp_path / "out/predictions").glob("paper-*")
    assert [json.loads(line)["target"] for line in saved.open()] == [
        post["target"] for post in mini.posts[8:12]
    ]


def test_a_study_never_overwrites_its_table(mini, tmp_path):
    table = write_lines(tmp_path / "splits/table/train.jsonl", mini.posts)
    assert main(["reproduce", f"--table={table}", f"--out={tmp_path}"]) == 2
    assert len(table.read_text().splitlines()) == len(mini.posts)
