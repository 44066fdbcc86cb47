import csv
import datetime
import errno
import io
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import MagicMock

import openpyxl
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from itmsc import Analyzer, InputError, limits
from itmsc.bulk import DateColumn, Findings, Job, Table, cluster, job, parse_brands, writers
from itmsc.bulk.journal import Journal
from itmsc.bulk.rows import weighed
from itmsc.cli import main
from itmsc.config import LABELS
from itmsc.inputs.names import Name
from tests.miniature import ASSETS, write_lines

CASES = Path(__file__).parent / "cases"
SPANISH = "Me encanta Nike pero los precios son demasiado altos para mí"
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


def test_bulk_gives_what_single_posts_give(small, mini_checkpoint):
    posts = [
        {"text": f"{photo.stem} is {'really ' * n}nice", "target": photo.stem, "image": str(photo)}
        for n, photo in enumerate(sorted(ASSETS.glob("*.jpg")))
    ]
    for post, row in zip(posts, Analyzer.load(mini_checkpoint).analyze_many(posts), strict=True):
        [alone] = small.analyze(post["text"], post["image"], [post["target"]]).targets
        expected = alone.probabilities | {"similarity": alone.similarity}
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=0.01)


@pytest.fixture
def batches(small, monkeypatch):
    """The posts of each call of `analyze_batch`."""
    calls, analyze = [], small.analyze_batch
    monkeypatch.setattr(
        small, "analyze_batch", lambda posts, **how: calls.append(posts) or analyze(posts, **how)
    )
    return calls


def test_a_placeholder_stands_for_the_first_target_alone(small):
    rows = list(small.analyze_many([{"text": "$T$ beat Ben badly", "targets": ["Ana", "Ben"]}]))
    typed = small.analyze("Ana beat Ben badly", targets=["Ana", "Ben"]).targets
    assert [(row["mention"], row["start"]) for row in rows] == [("Ana", 0), ("Ben", 9)]
    for row, target in zip(rows, typed, strict=True):
        assert row["negative"] == pytest.approx(target.probabilities["negative"], abs=1e-3)


def test_each_row_has_its_own_targets_similarity(small):
    def analyze_batch(posts, **how):
        [result] = small.analyze_batch(posts, **how)
        for similarity, target in zip((0.2, 0.7), result.targets, strict=True):
            object.__setattr__(target, "similarity", similarity)
        return [result]

    [(_, found)] = Job().run(analyze_batch, Table(CASES / "target-list.csv"))
    assert [row["similarity"] for row in found.rows] == [0.2, 0.7]


def test_posts_are_batched_by_the_dozen_and_pictures_by_the_handful(small, batches):
    list(small.analyze_many([{"text": "Ana", "target": "Ana"}] * 100))
    list(small.analyze_many([{"text": "Ana", "target": "Ana", "image": ASSETS / "cat.jpg"}] * 9))
    assert list(map(len, batches)) == [64, 36, 8, 1]


def test_data_frames_strings_and_pictures_in_memory(small):
    pictures = [Image.new("RGB", (9, 9)), (ASSETS / "cat.jpg").read_bytes(), None]
    frame = pandas.DataFrame(
        {"Tweet": ["hi Ana"] * 3, "target": pandas.array(["Ana", None, "Ana"]), "image": pictures}
    )
    rows = list(small.analyze_many(frame))
    assert not any(row["error"] for row in rows)
    assert {row["row"]: row["picture_used"] for row in rows} == {1: True, 2: True, 3: False}
    rows = list(small.analyze_many(["hi Ana", float("nan"), 7, {"said": "Ana"}], targets=["Ana"]))
    assert (rows[0]["text"], rows[0]["mention"]) == ("hi Ana", "Ana")
    for row, cause in zip(rows[1:], ["empty", "text or a dict", "Its columns: said"], strict=True):
        assert cause in row["error"]
    with pytest.raises(InputError, match="Its columns: said"):
        small.analyze_many(pandas.DataFrame({"said": ["hi"]}))


def test_several_pictures_make_one_post_and_a_bad_one_is_left_out(small, table, batches):
    cells = ["cat.jpg; CAT", "cat.jpg, broken.jpg, gone.jpg", ["cat.jpg"] * 5]
    posts = [{"text": "Ana", "target": "Ana", "image": c, "picture_text": "SALE"} for c in cells]
    both, one, four = small.analyze_many(posts, images=table.parent)
    assert [len(post.image) for posts in batches for post in posts] == [2, 2, 4, 1]
    assert batches[0][0].picture_text == both["input_picture_text"] == "SALE"
    assert one["picture_used"] and "gone.jpg" in one["note"] and "truncated" in one["note"]
    assert "first 4 pictures" in four["note"]


def test_pictures_that_no_column_names_are_an_error(small, batch, tmp_path, capsys):
    assert batch(CASES / "one-column.csv", tmp_path / "out.csv", "--images", str(ASSETS)) == 2
    assert "--column image=NAME" in capsys.readouterr().err
    for table in (CASES / "one-column.csv", ["hi"], iter([{"text": "hi"}])):
        with pytest.raises(InputError, match="no column names them"):
            small.analyze_many(table, images=ASSETS)


def test_a_row_may_not_pass_the_limit_of_targets(small):
    [row] = small.analyze_many([{"text": "Ana", "targets": ["Ben"] * limits.TARGETS + ["Ana"]}])
    assert "limit" in row["error"]
    rows = list(small.analyze_many(["Ana Ben " * 52], targets=["Ana, Ben"]))
    assert all("50 mentions" in row["note"] and "2 later" in row["note"] for row in rows)
    assert [row["mention"] for row in rows] == ["Ana", "Ben"]


def test_a_bare_link_is_judged_only_if_it_has_a_picture(small):
    link = "https://t.co/a1B2c3"
    alone, pictured = small.analyze_many(
        [{"text": link}, {"text": link, "image": Image.new("RGB", (9, 9))}]
    )
    assert alone["label"] is None and "only a link" in alone["error"]
    assert pictured["label"] and pictured["picture_used"]


def test_other_languages_are_set_aside_unless_asked_for(small, batches):
    nike, puma = small.analyze_many([SPANISH], targets=["Nike", "Puma"])
    [whole] = small.analyze_many([SPANISH])
    assert (nike["label"], nike["language"], nike["neutral"]) == ("not English", "es", None)
    assert (puma["label"], whole["label"], batches) == ("not mentioned", "not English", [])
    [judged] = small.analyze_many([SPANISH], targets=["Nike"], any_language=True)
    assert judged["label"] in LABELS and judged["language"] == "es"


def test_every_mention_is_weighed_and_explained(analyzer):
    text = "Went to Starbucks at 9. Never again, Starbucks is disgusting"
    [row] = analyzer.analyze_many([text], targets=["Starbucks"], explain=True)
    assert (row["label"], row["label_without_picture"]) == ("negative", "negative")
    assert "2 mentions" in row["note"]
    assert {"disgusting", "Never"} & set(row["supporting_words"].split())


@given(st.integers(0, 20))
def test_merely_naming_a_brand_never_dilutes_an_opinion(plain):
    neutral, negative = (dict(zip(LABELS, p, strict=True)) for p in [(0, 1, 0), (0.5, 0.4, 0.1)])
    assert weighed([neutral] * plain + [negative]) == negative


@pytest.mark.parametrize(
    ("specs", "brands"),
    [
        (["Nike, Adidas"], [["Nike"], ["Adidas"]]),
        (["Nike=@nikestore #JustDoIt"], [["Nike", "@nikestore", "#JustDoIt"]]),
        (["Nike", "nike = Air Jordan, #af1"], [["Nike", "nike", "Air Jordan", "#af1"]]),
        (
            ["Nike=@a,#b, New Balance=@nb\nC#"],
            [["Nike", "@a", "#b"], ["New Balance", "@nb"], ["C#"]],
        ),
        ('"Earth, Wind & Fire"; @a @b', [["Earth, Wind & Fire"], ["@a"], ["@b"]]),
    ],
)
def test_lists_of_brands_mean_what_they_say(specs, brands):
    assert [[brand.name, *brand.aliases] for brand in parse_brands(specs)] == brands


def test_aliases_are_prepared_once_and_only_likely_ones_are_searched(small):
    [brand] = brands = parse_brands("Nike=" + ",".join(f"@shop{n}x" for n in range(1000)))
    list(Job(None, brands).run(small.analyze_batch, Table(CASES / "typed-rows.csv")))
    assert [name.anchor for name in brand.names if Name.body.attrname in vars(name)] == ["nike"]


def test_a_written_line_break_hides_no_brand(small):
    [row] = small.analyze_many(CASES / "escaped-newline.csv", targets=["Nike"])
    assert row["mention"] == "Nike"


def test_a_run_says_what_it_read_and_what_it_could_not_judge(batch, table, tmp_path, capsys):
    table.write_text(TABLE + f"6,{SPANISH},,,\n", "utf-8")
    assert batch(table, tmp_path / "out.csv", "--target", "Ana, Ben, Eve, Nike, Pu\x1b[2Jma") == 0
    said = capsys.readouterr().err
    assert said.startswith("Read 6 posts from “posts.csv” (text split by commas, in UTF-8).")
    assert "(header in row 1): text = “Tweet”, target = “target”, image = “image”" in said
    assert "Nike: 0 negative, 0 neutral, 0 positive" in said and "\x1b" not in said
    assert "1 error, 2 missing or unusable pictures, 3 of 6 posts not judged" in said
    assert "1 not English" in said and "Row 5: The tweet is empty" in said


def test_a_workbooks_cells_look_the_same_in_the_output(batch, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["id", "share", "took", "day", "text"])
    workbook.active.append([7, 0.125, datetime.timedelta(hours=30), datetime.date(2026, 2, 1), "a"])
    workbook.active["A2"].number_format, workbook.active["B2"].number_format = "00000", "0.0%"
    workbook.save(tmp_path / "in.xlsx")
    for kind in ("csv", "xlsx"):
        assert batch(tmp_path / "in.xlsx", tmp_path / f"out.{kind}", "--target", "Nike") == 0
    line = (tmp_path / "out.csv").read_text("utf-8").splitlines()[1]
    assert line.startswith("00007,12.5%,30:00:00,2026-02-01,a,2,Nike,not mentioned")
    given, written = (
        openpyxl.load_workbook(tmp_path / n).active[2] for n in ("in.xlsx", "out.xlsx")
    )
    assert written[0].value == "00007"
    for before, after in zip(given[1:], written[1:], strict=False):
        assert (after.value, after.number_format) == (before.value, before.number_format)


@pytest.mark.parametrize("kind", ["csv", "xlsx", "jsonl"])
def test_only_our_own_results_are_replaced_unasked(batch, tmp_path, monkeypatch, kind):
    command = (CASES / "two-sheets.xlsx", tmp_path / f"out.{kind}", "--target", "Puma")
    mine = (CASES / "formula.xlsx").read_bytes() if kind == "xlsx" else b'{"row": 1}\n'
    command[1].write_bytes(mine)
    assert batch(*command) == 2 and command[1].read_bytes() == mine
    assert batch(*command, "--overwrite", "--explain") == batch(*command) == 0
    command[1].write_bytes(mine)
    monkeypatch.setattr(sys, "stdin", io.StringIO("\ny\n"))
    sys.stdin.isatty = lambda: True
    assert [batch(*command), batch(*command)] == [2, 0]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["01/02/2026", "13/02/2026"], "2026-02-01"),
        (["01/02/2026 9:30", "02/13/2026"], "2026-01-02"),
        (["01/02/2026", "02/03/2026"], None),
        (["2026-02-01T23:00:00.000Z"], "2026-02-01"),
        (["Wed Oct 10 20:19:24 +0000 2018"], "2018-10-10"),
        ([1769904000000], "2026-02-01"),
        (["Mon, Jan 1"], None),
        ([""], None),
    ],
)
def test_dates_are_never_guessed(cells, first):
    column = DateColumn()
    for cell in cells:
        column.learn(cell)
    moment = column.moment(cells[0])
    assert (moment and str(moment.date())) == first


def test_a_brand_is_followed_through_its_aliases(small):
    texts = ["love @NikeStore", "#justdoit today", "Nikes? no, pineapple", "Apple!"]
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


@pytest.fixture
def stop_at(monkeypatch):
    """Presses Ctrl-C once, at the given post. Returns the list of all posts that were reached."""

    def arrange(number):
        rows, calls = job._rows, []

        def stop_once(*args):
            calls.append(None)
            if len(calls) == number:
                raise KeyboardInterrupt
            return rows(*args)

        monkeypatch.setattr(job, "_rows", stop_once)
        return calls

    return arrange


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_a_stopped_job_resumes_with_no_row_lost_or_doubled(batch, mini, tmp_path, stop_at):
    table, images = mini.data / "twitter2015/train.tsv", mini.data / "twitter2015_images"
    assert batch(table, tmp_path / "whole.jsonl", "--images", str(images)) == 0
    calls, out = stop_at(21), tmp_path / "out.jsonl"
    assert batch(table, out, "--images", str(images)) == 130
    assert not out.exists()
    assert batch(table, out, "--images", str(images)) == 0
    assert len(calls) == Table(table).count + 1
    for row, expected in zip(read_lines(out), read_lines(tmp_path / "whole.jsonl"), strict=True):
        assert row == pytest.approx(expected, abs=0.01)


def test_a_resumed_job_judges_a_replaced_picture_again(batch, table, tmp_path, stop_at):
    calls, out = stop_at(4), tmp_path / "out.jsonl"
    assert batch(table, out) == 130
    shutil.copy(ASSETS / "coffee.jpg", tmp_path / "broken.jpg")
    assert batch(table, out) == 0
    assert (read_lines(out)[1]["picture_used"], len(calls)) == (True, 4 + 4)


@given(st.integers(0, 60))
def test_a_journal_cut_anywhere_keeps_only_whole_records(tmp_path, size):
    records, path = [Findings([{"note": f"]\n{n}"}]) for n in range(3)], tmp_path / "journal"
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
    assert batch(table, tmp_path / "out.csv", "--overwrite") == 1
    assert "No space left" in capsys.readouterr().err
    assert (tmp_path / "out.csv").read_text() == "earlier"


@given(st.lists(st.integers(1, 64), min_size=1, max_size=6), st.integers(1, 40))
def test_all_workers_fit_on_the_nodes(cores, workers):
    each = cluster.share(cores, workers)
    assert sum(int(amount / each + 1e-9) for amount in cores) >= workers


@pytest.mark.parametrize(
    ("device", "cores", "gpus", "used"), [("cpu", 8, 0, "cpu"), ("cuda:1", 4, 0.5, "cuda")]
)
def test_workers_get_the_device_and_no_more_than_a_node_has(
    batch, table, tmp_path, monkeypatch, device, cores, gpus, used
):
    ray, nodes = MagicMock(), [{"CPU": 8, "GPU": 1}, *[{"CPU": 8}] * 3]
    ray.nodes.return_value = [{"Alive": True, "Resources": node} for node in nodes]
    load, devices = cluster.PostAnalyzer.load, []

    def run_here(worker, fn_constructor_args, num_cpus, num_gpus, **_):
        assert (num_cpus, num_gpus) == (cores, gpus)
        work = worker(*pickle.loads(pickle.dumps(fn_constructor_args)))
        done = [{"findings": [work(i)["findings"]]} for i in ray.data.from_items.call_args.args[0]]
        return MagicMock(iter_batches=lambda **_: done)

    ray.data.from_items.return_value.map = run_here
    monkeypatch.setattr(cluster, "_start_ray", lambda: ray)
    monkeypatch.setattr(
        cluster.PostAnalyzer, "load", lambda model, device: devices.append(device) or load(model)
    )
    assert batch(table, tmp_path / "out.jsonl", "--workers", "2", "--device", device) == 0
    assert devices == [used]
    assert [row["picture_used"] for row in read_lines(tmp_path / "out.jsonl")] == [1, 0, 0, 0, 0]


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
    one, two = read_lines(tmp_path / "one.jsonl"), read_lines(tmp_path / "two.jsonl")
    for expected, row in zip(one, two, strict=True):
        assert row == pytest.approx(expected, abs=0.01)
