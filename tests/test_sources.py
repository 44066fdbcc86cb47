"""Each converter, on a tiny invented original, read back as training and evaluation read it."""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itmsc.cli import main
from itmsc.cli.convert import SOURCES
from itmsc.config import LABELS
from itmsc.data.captions import read_caption_file, read_groups
from itmsc.data.entities import read_entities
from itmsc.data.examples import read_examples
from itmsc.data.phrases import phrase_text
from itmsc.data.tables import read_json_lines
from itmsc.evaluation.sets import Sets
from itmsc.inputs.pictures import open_picture
from itmsc.training.recipe import read_settings
from tests.originals import (
    AIRLINES,
    BOXES,
    COMMANDS,
    MVSA,
    TEXTS,
    THREE_LINES,
    coco_instances,
    lay_out,
    write,
)


def convert(folder, source, originals=None):
    paths = [str(folder / name) for name in (originals or COMMANDS[source]).split()]
    return main(["convert", source, *paths, "--data", str(folder / "data")])


def convert_all(folder):
    assert [convert(folder, source) for source in SOURCES] == [0] * len(SOURCES)
    return folder / "data"


def contents(folder):
    found = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder): path.read_bytes() for path in found}


def sentiment(path):
    rows, problems = read_examples(path)
    assert not problems
    return [(row.text, row.target, LABELS[row.label]) for row in rows]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return convert_all(lay_out(tmp_path_factory.mktemp("originals")))


@pytest.fixture
def originals(tmp_path):
    return lay_out(tmp_path)


@pytest.mark.parametrize("name", ["default", "refine"])
def test_every_file_of_the_shipped_recipe_is_converted_or_copied(data, name):
    preset = read_settings(name)
    named = set(re.findall(r'"([\w-]+/[\w-]+\.(?:jsonl?|txt|tsv|zip))"', json.dumps(preset)))
    copied = {f"twitter{y}/{n}" for y in (2015, 2017) for n in ("train.tsv", "captions-multi.json")}
    assert {name for name in named if not (data / name).exists()} == copied


def test_topics_fold_five_points_to_three(data):
    assert sentiment(data / "targeted-text/semeval2016-topics-train.jsonl") == [
        ("Acmeville hates ACME & me", (16, 20), "negative"),
        ('Acme, the "best" one', (0, 4), "negative"),
        ('"Unclosed #go', (10, 13), "neutral"),
        ("acme ok", (0, 4), "positive"),
        ("acme 🎉", (0, 4), "positive"),
    ]


def test_the_semeval2017_sample_is_fixed(data):
    rows = Sets(data).rows("targeted-text/semeval2017-topics-dev.jsonl")
    assert [int(row.text.split()[-1]) for row in rows] == [14]


def test_a_news_sentence_gives_a_row_for_each_target(data):
    assert sentiment(data / "targeted-text/newsmtsc-train.jsonl") == [
        ("“Ann” beat Bo.", (1, 4), "positive"),
        ("“Ann” beat Bo.", (11, 13), "negative"),
    ]


@pytest.mark.parametrize("name", ["dong2014", "laptops", "restaurants"])
def test_every_placeholder_is_filled_and_the_first_is_the_target(data, name):
    assert sentiment(data / f"targeted-text/{name}-train.jsonl") == [
        ("the disk drive is bad , a poor disk drive", (4, 14), "negative"),
        (" it wins", (1, 3), "positive"),
    ]


WORDS = st.text("abZİßé,'", min_size=1, max_size=5)


@given(before=st.lists(WORDS, max_size=3), word=WORDS, after=st.lists(WORDS, max_size=3))
def test_the_span_survives_lower_casing(tmp_path, before, word, after):
    write(tmp_path / "three.raw", " ".join([*before, "$T$", *after]) + f"\nX{word}\n0\n")
    assert convert(tmp_path, "laptops") == 0
    (row,), _ = read_examples(tmp_path / "data/targeted-text/laptops-train.jsonl")
    assert phrase_text(row) == f"X{word}".lower()
    assert row.text[: row.target[0]].split() == [part.lower() for part in before]


def test_semeval2015_has_words_for_labels(data):
    rows = sentiment(data / "targeted-text/semeval2015-topics-train.jsonl")
    assert rows == [('"Go, #GO & win"', (5, 8), "positive")]


def test_an_airline_s_own_handle_is_the_target_if_the_labellers_agreed(data):
    assert sentiment(data / "targeted-text/airlines-train.jsonl")[:3] == [
        ('@JetBlue is free; @United & "co" are\nnot', (18, 25), "negative"),
        ("@JetBlue thanks", (0, 8), "positive"),
        ("@USAirways flight 6", (0, 10), "neutral"),
    ]


def test_a_headline_gives_a_row_for_each_name(data):
    assert sentiment(data / "targeted-text/sentfin-train.jsonl")[:2] == [
        ("Golden day for gold; Tin dull", (21, 24), "negative"),
        ("Golden day for gold; Tin dull", (15, 19), "positive"),
    ]


@pytest.mark.parametrize(("name", "numbers"), [("airlines", [9, 54, 56]), ("sentfin", [15, 54])])
def test_the_dev_rows_of_a_domain_are_fixed(data, name, numbers):
    rows = sentiment(data / f"targeted-text/{name}-dev.jsonl")
    assert [int(text.split()[-1]) for text, _, _ in rows] == numbers


def test_mams_keeps_its_letter_case_and_spacing(data):
    train, dev = (sentiment(data / f"targeted-text/mams-{s}.jsonl") for s in ("train", "dev"))
    assert train == [("The Soup, sadly, was Cold.", (4, 8), "negative")]
    assert dev == [("Fine wine list!", (5, 14), "positive")]


def test_oasis_is_split_by_theme_and_holds_no_nudity(data):
    train, dev = (read_json_lines(data / f"oasis/pictures-{s}.jsonl") for s in ("train", "dev"))
    assert [tuple(row.values()) for row in train] == [("Acorns 1.webp", "acorns", "object", 4.69)]
    assert list(dev) == [
        {"image": "Dog attack 12.webp", "theme": "dog attack", "kind": "animal", "valence": 2}
    ]
    with zipfile.ZipFile(data / "oasis/images.zip") as pictures:
        assert pictures.namelist() == ["Acorns 1.webp", "Dog attack 12.webp"]


def test_only_labelled_posts_are_kept_each_in_its_label_file_s_split(data):
    usable = MVSA | {"train": MVSA["train"][2:]}
    for split, labels in usable.items():
        assert list(read_json_lines(data / f"mvsa/labels-{split}.jsonl")) == labels
        posts = read_json_lines(data / f"mvsa/posts-{split}.jsonl")
        assert [(post["text"].split()[1], post["image"], post["label"]) for post in posts] == [
            (str(row["id"]), f"{row['id']}.webp", LABELS[row["id"] % 3]) for row in labels
        ]
    with zipfile.ZipFile(data / "mvsa/images.zip") as pictures:
        kept = {f"{row['id']}.webp" for labels in usable.values() for row in labels}
        assert set(pictures.namelist()) == kept


def test_no_tagged_tweet_is_in_the_benchmark_s_dev_or_test(data):
    train, dev = (read_entities(data / f"tweet-entities/{split}.txt") for split in ("train", "dev"))
    assert {tweet.text for tweet in train + dev} == {f"Ann Lee {n}" for n in range(3, 40)}
    assert len(train + dev) == 37
    assert dev[0].entities == {(0, 7): "PER"}


def test_flickr_phrases_have_their_chain_s_boxes(data):
    rows = Sets(data, "dev").phrases("flickr8k")[:2]
    assert [(phrase_text(row), row.kind, row.boxes) for row in rows] == [
        ("A man", "people", [[0.1, 0.1, 0.5, 1]]),
        ("a rider", "animals/people", [[0.1, 0.1, 0.5, 1]]),
    ]
    assert rows[1].text == "Here is a rider ."
    assert open_picture(rows[0].photo.read(), 224).size == (224, 224)


def test_the_flickr_split_is_fixed_and_caption_text_is_of_other_pictures(data):
    def numbers(name):
        return sorted(int(group.captions[0].split()[3]) for group in read_groups(data / name))

    train, dev, test = (numbers(f"flickr8k/captions-{s}.jsonl") for s in ("train", "dev", "test"))
    assert (dev, test) == ([53], [79])
    assert sorted(train + dev + test) == list(range(80))
    assert numbers("caption-text/flickr30k.jsonl") == [80, 81]


def test_coco_asks_for_large_objects_and_keeps_its_captions_out_of_training(data):
    sets = Sets(data)
    boxes = [[0.1, 0.1, 0.5, 0.5], [0, 0, 0.01, 0.01]]
    assert [(row.image, phrase_text(row), row.boxes) for row in sets.phrases("coco")] == [
        ("7.webp", "teddy bear", boxes),
        ("8.webp", "teddy bear", boxes),
    ]
    assert [group.captions for group in sets.captioned("coco")] == [["Café 7."] * 2, ["Café 8."]]
    others = read_groups(data / "caption-text/coco.jsonl")
    assert [group.captions for group in others] == [["Café 9."] * 2]


def test_captions_without_pictures(data):
    (group,) = read_groups(data / "caption-text/conceptual.jsonl")
    assert group.captions == ["a quiet lake ."]
    years = [read_caption_file(data / f"twitter{y}/captions-blip2.json") for y in (2015, 2017)]
    assert years == [{"12.jpg": ["a sign : open"], "17_06_1.jpg": [""]}, {"O_5.jpg": ["two dogs"]}]


def test_each_invented_target_keeps_its_clause_s_label(data):
    rows = sentiment(data / "targeted-text/invented-train.jsonl")
    for text, (start, end), label in rows:
        ending = {"negative": (" fell", " is cold"), "neutral": " sat", "positive": ""}[label]
        assert text[end:].startswith(ending) and (text[start:end] == "view") == (not ending)
    assert {text[slice(*span)] for text, span, _ in rows} == {"Ann Lee", "@AnnLee", "soup", "view"}


def test_byte_order_marks_and_crlf_change_nothing(data, tmp_path):
    windows = convert_all(lay_out(tmp_path, encoding="utf-8-sig", newline="\r\n"))
    assert contents(windows) == contents(data)


@pytest.mark.parametrize(
    ("source", "counts"),
    [
        ("semeval2016", ["Wrote 5 ", "Skipped 1: the topic is not in the tweet"]),
        ("mvsa", ["1: the picture is missing", "1: the text is not", "1: the post has no target"]),
        ("semeval2015", ["Skipped 1: it is labelled off topic", "Skipped 1: the topic is not"]),
        ("airlines", ["1: the labellers disagreed", "1: it repeats", "1: the target is not"]),
        ("sentfin", ["Skipped 1: the Decisions are not", "Skipped 1: the target is not"]),
        ("oasis", ["Skipped 1: the theme is left out", "Skipped 1: the picture is missing"]),
        ("gmner", ["Skipped 4: the picture is in the benchmark's dev or test"]),
        ("flickr", ["Skipped 1: the picture has no captions"]),
        ("coco", ["Skipped 2: the captions describe a picture of the check set"]),
    ],
)
def test_skipped_rows_are_counted(originals, capsys, source, counts):
    assert convert(originals, source) == 0
    printed = capsys.readouterr().out
    assert [count for count in counts if count not in printed] == []


@pytest.mark.parametrize(
    ("source", "name", "text", "cause"),
    [
        ("semeval2016", "more.tsv", "\n5\tacme\t1\n", "line 2: Expected an id"),
        ("semeval2017", "gold.txt", "5\tacme\tpositive\tacme\n", "'positive' is missing or not"),
        ("semeval2017", "gold.txt", "5\tacme\t1\tother\n", "Skipped 1: the topic"),
        ("newsmtsc", "news.jsonl", '{"sentence": "a"}', "row 1: Expected a NewsMTSC"),
        ("newsmtsc", "news.jsonl", TEXTS["news.jsonl"].replace("13", "99"), "not inside the text"),
        ("laptops", "three.raw", THREE_LINES + "A $T$\nb\n", "line 7: Expected three lines"),
        ("laptops", "three.raw", "", "no usable row"),
        ("mvsa", "labels.txt", "guid,tag\n8,null\n", "line 2: Expected a number"),
        ("semeval2015", "words.tsv", "5\tacme\t2\tacme\n", "'2' is missing or not"),
        (
            "airlines",
            "air.csv",
            AIRLINES + "1,neutral,1,Acme,@Acme hi,\n",
            "row 2: Expected an air",
        ),
        ("sentfin", "fin.csv", "Title,Words\nAcme rises,2\n", "'Decisions' is missing"),
        ("mams", "mams.inference", "A $T$\nb\nNeutral\n", "line 1: Expected a text with [ASP]"),
        ("oasis", "oasis.csv", TEXTS["oasis.csv"].replace("4.68", "46.8"), "from 1 to 7"),
        ("gmner", "tags.txt", "Ann\tB-PER\n", "line 1: Expected IMGID"),
        ("flickr", "entities/Annotations/9.xml", BOXES[:90], "Expected the XML"),
        ("coco", "captions.json", coco_instances(1), "'caption' is missing"),
        ("conceptual", "web.tsv", "http://example.com\ta lake\n", "line 1: Expected a caption"),
        ("blip2", "blip.txt", '{"1.jpg": "a dog"}', "line 1: Expected a picture's name"),
    ],
)
def test_a_bad_original_is_named_and_nothing_is_written(
    originals, capsys, source, name, text, cause
):
    write(originals / name, text)
    before = contents(originals / "data")
    assert convert(originals, source) == 2
    message = capsys.readouterr().err
    assert str(originals / name) in message
    assert cause in message
    assert contents(originals / "data") == before


@pytest.mark.parametrize(
    ("source", "names", "cause"),
    [
        ("mvsa", "labels.txt", "itmsc convert mvsa LABELS POSTS/"),
        ("laptops", "absent.seg", "absent.seg” was not found"),
        ("laptops", "posts", "Cannot read"),
        ("flickr", "entities photos", "no Sentences folder"),
        ("flickr", "tiny entities", "has no .jpg file"),
        ("coco", "posts captions.json", "captions_train2017.json"),
    ],
)
def test_wrong_arguments_are_explained(originals, capsys, source, names, cause):
    assert convert(originals, source, names) == 2
    assert cause in capsys.readouterr().err


def test_tags_need_the_benchmark_first(originals, capsys):
    (originals / "data/twitter2017/test.tsv").unlink()
    assert convert(originals, "gmner") == 2
    assert "Copy twitter2017/test.tsv" in capsys.readouterr().err


def test_an_original_is_never_overwritten(originals, capsys):
    write(originals / "data/tweet-entities/dev.txt", TEXTS["tags.txt"])
    before = contents(originals / "data")
    assert convert(originals, "gmner", "posts/../data/tweet-entities/dev.txt") == 2
    assert "would be overwritten" in capsys.readouterr().err
    assert contents(originals / "data") == before


def test_converting_needs_no_torch(originals):
    script = "import sys, itmsc.cli as c; sys.exit(c.main() or 'torch' in sys.modules)"
    arguments = ["convert", "gmner", originals / "tags.txt", "--data", originals / "data"]
    root = Path(__file__).parents[1]
    assert subprocess.run([sys.executable, "-c", script, *arguments], cwd=root).returncode == 0
