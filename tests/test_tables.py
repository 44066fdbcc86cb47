import csv

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from itmsc import InputError
from itmsc.data.examples import read_examples
from itmsc.data.tables import Table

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
