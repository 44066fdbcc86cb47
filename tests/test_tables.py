import csv
import datetime
import json
import tracemalloc
import zipfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itmsc import InputError
from itmsc.data import images, json_files
from itmsc.data.examples import read_examples
from itmsc.data.images import ImageSource
from itmsc.data.records import record_pictures
from itmsc.data.tables import Table, record_targets

CASES = Path(__file__).parent / "cases"
TWO = ["I love Nike", "I hate Adidas"]
POSTS = [("Café’s great, really", "Café"), ("Two\nlines; “quoted”", "lines")]
CLEAN = 'text,target\n"Café’s great, really",Café\n"Two\nlines; “quoted”",lines\n'


def saved(folder, content, name="posts.csv", encoding="utf-8"):
    (folder / name).write_bytes(content.encode(encoding))
    return folder / name


def posts(path, **columns):
    return [(record.text("text"), record.text("target")) for record in Table(path, columns)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace('",', '";').replace("text,", "text;"),
        CLEAN.replace('",', '"\t').replace("text,", "text\t"),
        CLEAN.replace("text,target", '" Tweet ",ASPECT'),
        "Tweets about text, May\n\n" + CLEAN + ",\n\n",
        "sep=,\n" + CLEAN.replace("Café\n", "Café\r\n,\r\n"),
    ],
    ids=["commas", "semicolons", "tabs", "header", "title", "empty-rows"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content, encoding):
    assert posts(saved(tmp_path, content, encoding=encoding)) == POSTS


def test_a_workbook_with_notes_first_and_a_title(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet()
    for row in (["Export"], [], ["Tweet", "Target"], *POSTS):
        sheet.append(row)
    workbook.save(tmp_path / "posts.xlsx")
    assert posts(tmp_path / "posts.xlsx") == POSTS
    assert Table(tmp_path / "posts.xlsx").description == [
        "Read 2 posts from “posts.xlsx” (XLSX).",
        "Columns (sheet “Sheet1”, header in row 3): text = “Tweet”, target = “Target”.",
        "Sheets left out: “Sheet” (no text column).",
    ]


def test_columns_can_be_mapped_by_name(tmp_path):
    path = saved(tmp_path, "Body,Who,text\nhello Ana,Ana,other\n")
    assert posts(path, text="body", target="Who") == [("hello Ana", "Ana")]
    with pytest.raises(InputError, match="no column named “Nope”. Its columns: Body, Who"):
        posts(path, text="Nope")


def test_a_bad_row_never_shifts_the_others(tmp_path):
    content = 'text,target\n"open, quote,a\nfine,b\ntoo,many,cells\n"closed, well",c\n'
    records = list(Table(saved(tmp_path, content)))
    assert [(r.number, bool(r.error)) for r in records] == [
        (2, True),
        (3, False),
        (4, True),
        (5, False),
    ]
    assert records[3].text("text") == "closed, well"


def test_a_raw_tsv_keeps_a_tweets_own_quotes(tmp_path):
    path = saved(
        tmp_path, 'text\ttarget\n"Wow" said Ana\tAna\n"Never\tNever\nok\tok\n', "posts.tsv"
    )
    assert [text for text, _ in posts(path)] == ['"Wow" said Ana', '"Never', "ok"]


def test_a_bad_json_line_is_one_bad_row(tmp_path):
    path = saved(tmp_path, '{"text": "a"}\n{oops\n\n[1]\n{"text": "b", "id": 1}\n', "posts.jsonl")
    assert [bool(record.error) for record in Table(path)] == [False, True, True, False]
    assert Table(path).columns == ["text", "id"]


@given(
    st.lists(st.text('ab ,;"\n\té', min_size=1).filter(str.strip), min_size=1),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_wrote_is_read_back(tmp_path, texts, delimiter):
    with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    assert [record.cells["text"] for record in Table(tmp_path / "t.csv")] == texts


def test_both_benchmark_layouts_agree(tmp_path):
    header = "index\t#1 ImageID\t#2 String\t#2 String\n"  # four names over five columns
    tsv = saved(
        tmp_path, header + '1\t0\t9.jpg\t" $T$ lost\tAna\n2\t2\t8.jpg\t$T$ won\tBen\n', "a.tsv"
    )
    txt = saved(tmp_path, '" $T$ lost\nAna\n-1\n9.jpg\n$T$ won\nBen\n1\n8.jpg\n', "a.txt")
    for path in (tsv, txt):
        rows = [(row.text, row.target, row.label, row.image) for row in read_examples(path)[0]]
        assert rows == [('" $T$ lost', "Ana", 0, "9.jpg"), ("$T$ won", "Ben", 2, "8.jpg")]


def labelled(folder, labels):
    return saved(folder, "text,label\n" + "".join(f"hello,{label}\n" for label in labels))


@pytest.mark.parametrize(
    "labels", [["NEGATIVE", " Neutral", "pos"], ["-1", "0", "+1"], [-1.0, 0.0, 1.0]]
)
def test_labels_in_any_case_or_as_signed_numbers(tmp_path, labels):
    assert [row.label for row in read_examples(labelled(tmp_path, labels))[0]] == [0, 1, 2]


@pytest.mark.parametrize(
    ("labels", "cause"), [([0, 1, 2], "ambiguous"), ([0, 1], "ambiguous"), (["happy"], "not known")]
)
def test_labels_are_never_guessed(tmp_path, labels, cause):
    with pytest.raises(InputError, match=cause):
        read_examples(labelled(tmp_path, labels))


def test_unusable_rows_are_named(tmp_path):
    path = saved(tmp_path, "text,target,label\nhi Ana,Ana,positive\nhi,Ben,neutral\nhi,hi,\n")
    rows, problems = read_examples(path)
    assert len(rows) == 1
    assert problems == [
        "posts.csv, row 3: The target “Ben” is not in the tweet.",
        "posts.csv, row 4: There is no label.",
    ]


def texts(path, **options):
    return [record.text("text") for record in Table(path, **options)]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("typed-rows.csv", [*TWO, "My cat is the best", "Puma is awful", "Reebok is great"]),
        ("body-column.csv", [*TWO, "My cat is the best", "Puma is fine"]),
        ("stray-quotes.tsv", ['"Best day ever at Nike', "I hate Adidas", 'My new TV is 55"']),
        ("mac-roman.csv", ["I love Beyoncé’s “new” album", "The café was awful"]),
        ("shift-jis.csv", ["I love 任天堂 games"]),
        ("utf16-no-mark.csv", ["I love Beyoncé’s “new” album", "The café was awful"]),
        ("one-column.csv", ["I love Nike, a lot", "Hate; Adidas"]),
        ("post-text.csv", ["I love Nike"]),
        ("array.json", [f"I love Nike {n}" for n in range(4)]),
        ("x-api.json", TWO),
        ("x-api-pages.jsonl", TWO),
        ("x-api-stream.jsonl", TWO),
        ("tweets.js", TWO),
        ("formula.xlsx", ["=D I love Nike", "I hate Adidas"]),
        ("two-sheets.xlsx", ["I love Nike", "I hate Nike"]),
    ],
)
def test_files_as_tools_write_them(name, expected):
    assert texts(CASES / name) == expected
    assert not any(record.error for record in Table(CASES / name))


def test_stray_quotes_merge_no_rows(tmp_path):
    found = [record.text("target") for record in Table(CASES / "stray-quotes-targets.tsv")]
    assert found == ["Nike", "Adidas", "Puma", "Reebok", "Nike", None]
    with_commas = (CASES / "stray-quotes.tsv").read_text().replace("\t", ",")
    assert len(texts(saved(tmp_path, with_commas))) == 3
    sound = 'text,target\n"Hi, all\nI love Nike",Nike\n'
    assert texts(saved(tmp_path, sound)) == ["Hi, all\nI love Nike"]


@pytest.mark.parametrize(
    ("name", "intact"),
    [
        ("one-bad-byte.csv", ["Nike 😭😭", "I don’t like Nike"]),
        ("cut-emoji.csv", ["I don’t love “Beyoncé” 😍"]),
    ],
)
def test_a_bad_byte_spoils_only_its_own_row(name, intact):
    *good, bad = Table(CASES / name)
    assert [(r.text("text"), r.error) for r in good] == [(text, None) for text in intact]
    assert f"Line {len(intact) + 2}" in bad.error and "--encoding" in bad.error


def test_the_encoding_is_seen_far_down_a_file_and_can_be_named(tmp_path):
    path = saved(tmp_path, "text\r\n" + "plain\r\n" * 60_000 + "€3 café\r\n", encoding="cp1252")
    assert texts(path)[-1] == "€3 café"
    assert "guess" in Table(path).description[1]
    assert texts(saved(tmp_path, "text\nŁódź", encoding="cp1250"), encoding="cp1250") == ["Łódź"]
    with pytest.raises(InputError, match="not an encoding"):
        Table(path, encoding="klingon")


@pytest.mark.parametrize(
    "content",
    [
        "Said,Type,Media\nI love Nike,Reply,\nMy cat,Tweet,photo\nPuma,Tweet,\n",
        "Who;Said\nAna;hello\nBen;look, tweet\nCleo;bye\n",
        "Said,Type\r\r\nI love Nike,Reply\r\r\nMy cat,Tweet\r\r\nPuma,Reply\r\r\n",
        'Said,Type\n"two\nlines",Reply\nMy cat,Tweet\nPuma,Reply\n',
    ],
)
def test_a_row_of_data_is_never_the_header(tmp_path, content):
    with pytest.raises(InputError, match="Its columns: .*Said.*--column text="):
        Table(saved(tmp_path, content))
    assert len(texts(saved(tmp_path, content), columns={"text": "said"})) == 3


@pytest.mark.parametrize("columns", [{}, {"text": "Tweet"}])
def test_rows_full_of_usual_names_do_not_displace_the_header(tmp_path, columns):
    path = saved(tmp_path, "Tweet,Kind,Media\n,Tweet,photo\nhi,Tweet,photo\ntweet,Reply,\n")
    assert texts(path, columns=columns) == [None, "hi", "tweet"]


@pytest.mark.parametrize(
    "title", ["Post\n", "Exported,2026-01-31\n", "Search,Nike\n\n", "Tweets, May;\n"]
)
def test_a_title_is_never_the_header(tmp_path, title):
    content = title + "Who,Text\nAna,I love Nike\nWho,Text\nBen,I hate Adidas\n"
    assert texts(saved(tmp_path, content)) == TWO


def test_repeated_column_names_stay_distinct():
    [record] = Table(CASES / "repeated-names.csv")
    assert list(record.cells.values()) == ["I love Nike", "1", "2", "3"]
    assert (record.cells["a"], record.cells["a_4"]) == ("1", "2")


def test_every_sheet_is_read_with_its_own_columns(tmp_path):
    assert [r.cells["sheet"] for r in Table(CASES / "two-sheets.xlsx")] == ["Jan", "Feb"]
    workbook = openpyxl.Workbook()
    for name, rows in {"a": ["Tweet", "one"], "b": ["Text", "#NAME?"], "c": ["Text", "x"]}.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append([row])
    sheet.sheet_state = "hidden"
    workbook.save(tmp_path / "posts.xlsx")
    one, lost = table = Table(tmp_path / "posts.xlsx")
    assert (one.text("text"), one.sheet, "formula" in lost.error) == ("one", "a", True)
    assert table.description[-1] == "Sheets left out: “c” (hidden)."


@pytest.mark.parametrize("name", ["posts.ods", "posts.xls"])
def test_ods_and_xls_keep_how_their_cells_are_shown(name):
    first, second = table = Table(CASES / name)
    assert (first.number, second.number, second.text("text")) == (3, 4, "I hate  Adidas")
    assert first.cells == {
        "id": "007",
        "Text": "I love Nike",
        "share": 0.125,
        "took": datetime.timedelta(hours=30),
        "date": datetime.date(2026, 2, 1),
        "likes": 3,
    }
    assert (first.formats["share"], type(first.cells["likes"])) == ("0.00%", int)
    assert table.description[-1] == "Sheets left out: “Old” (hidden)."


def test_parquet_with_a_picture_inside(tmp_path):
    rows = [{"id": 2**62, "text": "a", "image": {"bytes": b"pixels", "path": None}}]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), tmp_path / "posts.parquet")
    [record] = Table(tmp_path / "posts.parquet")
    assert (record.cells["id"], record_pictures(record)) == (2**62, [b"pixels"])


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods", "parquet", "json", "csv"])
@pytest.mark.parametrize("content", ["", "PK\x03\x04\0\0\0\0", '[{"text": "cut'])
def test_a_damaged_file_is_refused_by_name(tmp_path, suffix, content):
    with pytest.raises(InputError, match=f"posts.{suffix}"):
        Table(saved(tmp_path, content, f"posts.{suffix}"))


@given(st.lists(st.text(min_size=1).filter(str.strip), min_size=1), st.sampled_from([None, 1]))
def test_a_json_array_is_read_back_however_its_blocks_fall(tmp_path, monkeypatch, values, indent):
    monkeypatch.setattr(json_files, "_BLOCK", 7)
    rows = [{"n": float("nan"), "ok": False, "text": value} for value in values]
    assert texts(saved(tmp_path, json.dumps(rows, indent=indent), "posts.json")) == values


def test_nested_fields_are_named_with_dots(tmp_path):
    row = {"tweet": {"text": "hi Ana"}, "about": {"who": "Ana"}, "files": [{"name": "a.jpg"}]}
    path = saved(tmp_path, json.dumps(row), "posts.jsonl")
    [record] = Table(path, {"target": "about.who", "image": "files.name"})
    assert (record.text("text"), record_targets(record)) == ("hi Ana", ["Ana"])
    assert (record_pictures(record), record.cells) == (["a.jpg"], row)
    assert texts(CASES / "tweets.js", columns={"text": "tweet.full_text"}) == TWO


def test_api_pages_give_whole_texts_pictures_and_errors(tmp_path):
    link = "https://pbs.twimg.com/media/Gx-1.jpg"
    post = {"text": "cut…", "note_tweet": {"text": "whole"}, "attachments": {"media_keys": ["3"]}}
    pages = [
        {"data": [post], "includes": {"media": [{"media_key": "3", "url": link}]}},
        {"meta": {"result_count": 0}},
        {"errors": [{"detail": "Too many requests"}]},
        {"statuses": [{"text": "older"}], "search_metadata": {}},
    ]
    first, failed, older = Table(saved(tmp_path, "\n".join(map(json.dumps, pages)), "a.jsonl"))
    assert (first.text("text"), older.text("text")) == ("whole", "older")
    assert "Too many requests" in failed.error
    (tmp_path / "Gx-1.jpg").write_bytes(b"saved")
    assert ImageSource(tmp_path).read(*record_pictures(first)) == b"saved"


def test_an_archive_finds_its_media_folder(tmp_path):
    media = [{"type": kind, "media_url": "http://x/media/Ab.jpg"} for kind in ("photo", "video")]
    tweet = {"id_str": "7", "full_text": "hi", "extended_entities": {"media": media}}
    script = "window.YTD.tweets.part0 = " + json.dumps([{"tweet": tweet}])
    (tmp_path / "tweets_media").mkdir()
    (tmp_path / "tweets_media/7-Ab.jpg").write_bytes(b"mine")
    [record] = Table(saved(tmp_path, script, "tweets.js"))
    assert ImageSource(tmp_path).read(*record_pictures(record)) == b"mine"


def test_lists_of_targets(tmp_path):
    assert record_targets(*Table(CASES / "target-list.csv")) == ["Nike", "Adidas"]
    rows = ["A beats B;A, B", "A beats B;['A' 'B']", "Earth, Wind & Fire;Earth, Wind", "A;[]"]
    found = map(record_targets, Table(saved(tmp_path, "\n".join(["text;targets", *rows]))))
    assert list(found) == [["A", "B"], ["A", "B"], ["Earth, Wind"], []]


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        ("a.jpg; b.PNG\t\t", ["a.jpg", "b.PNG"]),
        ("me, myself.jpg,b c.jpg d.jpg\t\t", ["me, myself.jpg", "b c.jpg", "d.jpg"]),
        ("['a.jpg', 'b.jpg']\t\tc.jpg", ["a.jpg", "b.jpg", "c.jpg"]),
        ("12|13\t14\t", ["12", "13", "14"]),
    ],
)
def test_several_pictures_in_a_row(tmp_path, cells, names):
    path = saved(tmp_path, f"text\tImage 1\timage_2\tphoto3\nhi\t{cells}\n", "posts.tsv")
    assert record_pictures(*Table(path)) == names
    assert len(Table(path, {"image": "photo3, image 2"}).roles) == 3
    assert "image" not in Table(path, {"image": ""}).roles


def zipped(folder, names):
    with zipfile.ZipFile(folder / "pictures.zip", "w") as archive:
        for name in names:
            archive.writestr(name, name)
    return ImageSource(folder / "pictures.zip")


def test_a_picture_is_found_by_its_id_or_another_machines_path(tmp_path):
    source = zipped(tmp_path, ["export/12.jpg", "export/12.txt", "test/1.jpg", "2.jpg", "2.png"])
    assert source.read("C:\\Users\\me\\pics\\12.JPG") == source.read("12") == b"export/12.jpg"
    for name, cause in [("train/1.jpg", "not found"), ("2", "could mean"), ("http://x/1", "link")]:
        with pytest.raises(InputError, match=cause):
            source.read(name)


def test_pictures_of_one_name_in_many_folders_are_each_found_at_once(tmp_path, monkeypatch):
    names = [f"posts/{number}/photo.jpg" for number in range(200)]
    source, split, calls = zipped(tmp_path, names), images._parts, []
    monkeypatch.setattr(images, "_parts", lambda name: calls.append(name) or split(name))
    assert [source.read(name.removeprefix("posts/")).decode() for name in names] == names
    assert len(calls) <= 2 * len(names)


@pytest.mark.parametrize("name", ["posts.csv", "posts.json"])
def test_a_large_file_is_never_held_whole(tmp_path, name):
    rows = ["café " * 2000] * 1500
    content = json.dumps(rows) if name.endswith("json") else "\n".join(["text", *rows])
    Table(saved(tmp_path, "text\ncafé"))  # imports what it needs
    path = saved(tmp_path, content, name)
    tracemalloc.start()
    count, peak = Table(path).count, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == len(rows) and peak < path.stat().st_size / 4
