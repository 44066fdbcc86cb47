import csv
import errno
import json
import shutil
import subprocess
import sys

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itmsc import Analyzer
from itmsc.bulk import job, writers
from itmsc.bulk.journal import Journal
from itmsc.cli import main
from tests.miniature import ASSETS, write_lines

ID = "1234567890123456789"
TABLE = f"""id,Tweet,target,image,label
{ID},@Ana is great,Ana,cat.jpg,-5
007,=1+1 says Ben,Ben,broken.jpg,x
3,nobody here,Cleo,,
4,,Dev,,
5,Eve is awful,Eve,missing.jpg,
"""


@pytest.fixture(scope="module")
def small(mini_checkpoint):
    return Analyzer.load(mini_checkpoint)


@pytest.fixture
def table(tmp_path):
    shutil.copy(ASSETS / "cat.jpg", tmp_path)
    (tmp_path / "broken.jpg").write_bytes((ASSETS / "cat.jpg").read_bytes()[:2000])
    (tmp_path / "posts.csv").write_text(TABLE)
    return tmp_path / "posts.csv"


@pytest.fixture
def batch(mini_checkpoint):
    def run(table, out, *options):
        return main(
            ["batch", str(table), "--out", str(out), "--model", str(mini_checkpoint), *options]
        )

    return run


def test_bad_rows_and_pictures_never_stop_the_others(small, table):
    rows = list(small.analyze_many(table))
    assert [row["id"] for row in rows] == [ID, "007", "3", "4", "5"]
    assert [row["picture_used"] for row in rows] == [True, False, False, False, False]
    assert [bool(row["label"]) for row in rows] == [True, True, False, False, True]
    assert "not in the tweet" in rows[2]["error"] and "empty" in rows[3]["error"]
    assert "text alone" in rows[1]["note"] and "truncated" in rows[1]["note"]
    assert "missing.jpg" in rows[4]["note"] and rows[4]["error"] is None
    assert rows[0]["input_label"] == "-5"


def test_bulk_gives_exactly_what_single_posts_give(analyzer):
    posts = [
        {"text": f"{photo.stem} is {'really ' * n}nice", "target": photo.stem, "image": str(photo)}
        for n, photo in enumerate(sorted(ASSETS.glob("*.jpg")))
    ]
    for post, row in zip(posts, Analyzer.load().analyze_many(posts), strict=True):
        alone = analyzer.analyze(post["text"], post["image"], [post["target"]])
        assert (row["caption"], row["similarity"]) == (alone.caption, round(alone.similarity, 4))
        assert row["positive"] == round(alone.targets[0].probabilities["positive"], 4)


def test_a_brand_is_followed_through_its_aliases(small):
    texts = ["love @NikeStore", "#justdoit and nike", "Nikes? no, pineapple", "Apple!"]
    rows = list(
        small.analyze_many(
            [{"text": t} for t in texts], targets=["Nike=@nikestore,#JustDoIt", "Apple"]
        )
    )
    assert [row["target"] for row in rows] == ["Nike", "Apple"] * 4
    assert [row["mention"] for row in rows] == [
        "@NikeStore",
        None,
        "#justdoit",
        *[None] * 4,
        "Apple",
    ]
    assert (rows[4]["label"], rows[4]["error"]) == ("not mentioned", None)


def test_text_stays_text_and_ids_stay_whole(batch, table, tmp_path):
    for kind in ("csv", "xlsx", "jsonl"):
        assert batch(table, tmp_path / f"out.{kind}") == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(r["id"], r["Tweet"], r["input_label"]) for r in rows[:2]] == [
        (ID, "'@Ana is great", "-5"),
        ("007", "'=1+1 says Ben", "x"),
    ]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet["A2"].value, sheet["B3"].value, sheet["B3"].data_type) == (
        ID,
        "=1+1 says Ben",
        "s",
    )
    assert (
        json.loads((tmp_path / "out.jsonl").read_text().splitlines()[1])["Tweet"] == "=1+1 says Ben"
    )
    assert table.read_text() == TABLE
    assert not list(tmp_path.glob("*.partial")) + list(tmp_path.glob(".*"))


def test_a_long_json_number_survives_excel(batch, tmp_path):
    table = write_lines(tmp_path / "in.jsonl", [{"id": int(ID), "text": "Ana", "tags": ["a"]}])
    assert batch(table, tmp_path / "out.xlsx") == 0
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active[2][:3]] == [
        ID,
        "Ana",
        '["a"]',
    ]


def test_the_input_is_never_overwritten(batch, table):
    (table.parent / "link.csv").symlink_to(table)
    assert batch(table, table) == batch(table, table.parent / "link.csv") == 2
    assert table.read_text() == TABLE


def test_a_stopped_job_resumes_with_no_row_lost_or_doubled(batch, mini, tmp_path, monkeypatch):
    table, images = (
        mini.data / "twitter2015/train.tsv",
        ("--images", str(mini.data / "mvsa/images.zip")),
    )
    assert batch(table, tmp_path / "whole.csv", *images) == 0
    findings, calls = job._findings, []

    def stop_once(*args):
        calls.append(None)
        if len(calls) == 21:
            raise KeyboardInterrupt
        return findings(*args)

    monkeypatch.setattr(job, "_findings", stop_once)
    assert batch(table, tmp_path / "out.csv", *images) == 130
    assert not (tmp_path / "out.csv").exists()
    assert batch(table, tmp_path / "out.csv", *images) == 0
    assert len(calls) == 45 + 1
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


@given(st.integers(0, 60))
def test_a_journal_cut_anywhere_keeps_only_whole_records(tmp_path, size):
    records, path = [[{"note": f"]\n{n}"}] for n in range(3)], tmp_path / "journal"
    path.unlink(missing_ok=True)
    Journal(path, "job").extend(records)
    path.write_bytes(path.read_bytes()[:size])
    journal = Journal(path, "job")
    journal.extend(records[journal.done :])
    assert list(journal) == records
    assert Journal(path, "another job").done == 0


def test_a_full_disk_leaves_the_earlier_output_whole(batch, table, tmp_path, monkeypatch, capsys):
    def full(path, *_):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "out.csv").write_text("earlier")
    monkeypatch.setitem(writers.WRITERS, ".csv", full)
    assert batch(table, tmp_path / "out.csv") == 1
    assert "No space left" in capsys.readouterr().err
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_two_ray_workers_match_one_process(batch, mini, mini_checkpoint, tmp_path):
    pytest.importorskip("ray.data")
    table, images = (
        mini.data / "twitter2015/train.tsv",
        ("--images", str(mini.data / "mvsa/images.zip")),
    )
    assert batch(table, tmp_path / "one.jsonl", *images) == 0
    command = [sys.executable, "-m", "itmsc", "batch", table, *images, "--model", mini_checkpoint]
    subprocess.run(
        [*command, "--out", tmp_path / "two.jsonl", "--workers", "2"], check=True, timeout=400
    )
    one, two = (
        map(json.loads, (tmp_path / name).read_text().splitlines())
        for name in ("one.jsonl", "two.jsonl")
    )
    for expected, row in zip(one, two, strict=True):
        assert row == pytest.approx(expected, abs=2e-4)
