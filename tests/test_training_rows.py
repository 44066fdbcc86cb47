"""The rows that training makes: their text, their labels and which picture each one sees."""

import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from itmsc.checkpoint.storage import build_tokenizer
from itmsc.data import SHIPPED_DATA
from itmsc.data.examples import Example, read_examples
from itmsc.data.images import ImageRef, ImageSource
from itmsc.data.shipped_posts import photo_sentences, word_lists, written_posts
from itmsc.data.tables import read_json_lines
from itmsc.inference.queries import Query
from itmsc.inputs.writing import TextLine, Writing
from itmsc.training.augmentation import joined, with_other_name
from itmsc.training.context import TrainingContext
from itmsc.training.corpus import read_corpus
from itmsc.training.losses import clause_loss
from itmsc.training.picture_rows import NEUTRAL, PictureRowSource, plain_rows
from itmsc.training.rated_pictures import PicturePool, RatedPicture
from itmsc.training.recipe import PictureRows, make_recipe
from itmsc.training.sampling import Sampler, TrainingRow
from tests.miniature import write_lines

WRITTEN = written_posts("written-train")
IMAGES = ImageSource(Path(__file__).parent)
RATED = [
    RatedPicture(ImageRef(IMAGES, f"{kind} {label}"), valence, True, kind, nouns[0])
    for kind, nouns in word_lists("nouns").items()
    for label, valence in enumerate((2, 4.2, 6))
]
rows, rngs = st.sampled_from(WRITTEN), st.integers(0, 99).map(random.Random)


@given(rows, rngs)
def test_a_joined_post_keeps_its_target_and_knows_its_clause(row, rng):
    longer = joined(row, WRITTEN, rng)
    assert (longer.mention.cleaned, longer.label) == (row.mention.cleaned, row.label)
    if longer is not row:
        assert longer.text[slice(*longer.clause)] == row.mention.post.text != longer.text
        assert longer.clause[0] <= longer.target[0] < longer.target[1] <= longer.clause[1]


def test_a_swap_changes_the_name_or_the_group_and_moves_the_offsets():
    rng, text = random.Random(1), "Tea is bad, but @Ana is great"
    swapped = with_other_name(Example(text, (16, 20), 2, entity="person", clause=(12, 29)), rng)
    name = swapped.mention.text
    assert re.fullmatch(r"@\w+", name) and name != "@Ana"
    assert swapped.text[slice(*swapped.clause)] == f"but {name} is great"
    grouped = with_other_name(Example("Our Polish dentist is kind", "dentist", 2), rng)
    assert grouped.mention.text == "dentist" and "Polish" not in grouped.text
    assert grouped.text.split()[1] in word_lists("names")["group"]


@given(st.sampled_from(read_examples(SHIPPED_DATA / "written-groups.jsonl")[0]), rngs)
def test_a_group_word_fills_its_slot_inside_the_target_or_outside(row, rng):
    filled = with_other_name(row, rng)
    [word] = [
        w for w in word_lists("names")["group"] if row.text.replace("GROUP", w) == filled.text
    ]
    assert filled.mention.text == row.mention.text.replace("GROUP", word)


@given(st.sampled_from([each for each in photo_sentences() if len(each.kinds) == 1]), rngs)
def test_only_a_shown_target_takes_the_pictures_label(sentence, rng):
    made = plain_rows(sentence, PicturePool(RATED), rng)
    assert len(made) == len(sentence.targets)
    for row in made:
        assert row.label == (int(row.photo.name[-1]) if row.boxes else NEUTRAL)
        assert row.text_label == NEUTRAL and "NOUN" not in row.text and row.mention.text


def test_each_target_of_a_pair_takes_its_own_halfs_label():
    source = PictureRowSource(PictureRows(train="", pictures="", mosaics=20), RATED)
    made = source.pairs(30, random.Random(0))
    assert len(made) == 60
    for row in made:
        half = row.photo.others[0] if row.boxes[0][0] == 0.5 else row.photo
        assert row.label == int(half.name[-1])


def test_no_written_post_shares_five_words_with_a_shipped_dev_post():
    def runs(posts):
        words = (re.findall(r"\w+(?:'\w+)?", post.text.lower()) for post in posts)
        return {tuple(each[i : i + 5]) for each in words for i in range(len(each) - 4)}

    assert len({post.text for post in WRITTEN}) >= 5000
    names = "hard", "sarcasm", "groups", "tweets", "for-pictures", "oblique"
    others = (written_posts(f"written-{name}") for name in names)
    assert not runs(sum(others, WRITTEN)) & runs(
        written_posts("modern-dev") + written_posts("contrast-dev")
    )


@pytest.mark.parametrize("posts", ["written-for-pictures", "written-oblique"])
def test_further_labels_are_for_training_pictures_only(posts):
    def ids(name):
        return {str(row["id"]) for row in read_json_lines(SHIPPED_DATA / f"mvsa-{name}.jsonl")}

    written, problems = read_examples(SHIPPED_DATA / f"{posts}.jsonl")
    assert not problems and any(row.text_label != row.label for row in written)
    assert all(row.text_label is not None and row.boxes is not None for row in written)
    assert {Path(row.image).stem for row in written} | ids("further-targets") <= ids("labels-train")


def test_a_text_label_is_spelt_as_a_label_is(tmp_path):
    row = {"text": "Ana today", "span": [0, 3], "label": "positive"}
    spelt = [row | {"text_label": each} for each in ("Neutral", "neg", None, "meh")]
    found, [problem] = read_examples(write_lines(tmp_path / "rows.jsonl", spelt))
    assert [each.text_label for each in found] == [1, 0, None] and "“meh”" in problem


@pytest.fixture
def sampler(mini, tmp_path):
    def make(**mixing):
        backbones = {
            part: {"name": str(mini.root / name)}
            for part, name in (("text", "bert"), ("picture", "siglip"))
        }
        source = {"train": "mvsa/posts-train.jsonl", "pictures": "mvsa/images.zip"}
        settings = {"model": backbones, "sentiment": [source], "mixing": mixing, "bfloat16": False}
        context = TrainingContext(make_recipe(settings), mini.data, tmp_path, mini.root / "cache")
        tokenizer = build_tokenizer(context.recipe.model)
        return Sampler(context, tokenizer, read_corpus(context), lambda some: ["red"] * len(some))

    return make


def test_a_dropped_picture_takes_its_caption_and_its_label_with_it(sampler):
    for drop, label, words in ((0, 2, {"tweet", "caption"}), (1, 1, {"tweet"})):
        made = sampler(drop_picture=drop)
        row, query = made.donors[0]
        mixed = made.mixed(replace(row, label=2, text_label=1), query, random.Random(0))
        assert (mixed.label, mixed.query.picture is None) == (label, bool(drop))
        assert {word.source for word in mixed.query.tokens.context.words} == words


def test_only_a_box_around_part_of_the_picture_is_a_place_to_learn(sampler):
    made, rng = sampler(target_boxes=1), random.Random(0)
    row, query = made.donors[0]
    corner, whole, absent = (
        made.mixed(replace(row, boxes=boxes), query, rng).heat
        for boxes in ([[6 / 7, 0, 1, 1 / 7]], [[0, 0, 1, 1]], [])
    )
    assert corner[6] == pytest.approx(1) and whole is None and absent is None


def test_a_borrowed_picture_never_changes_the_label_or_shows_the_target(sampler):
    made, row, rng = (
        sampler(borrow_picture=0.5),
        Example("Ana is awful", "Ana", 0),
        random.Random(0),
    )
    mixed = [made.mixed(row, made.queries([row])[0], rng) for _ in range(200)]
    assert 80 < sum(each.query.picture is not None for each in mixed) < 120
    assert {each.label for each in mixed} == {0} and {each.shown for each in mixed} == {None, False}


def test_the_clause_loss_is_the_log_share_on_the_own_clauses_other_words(sampler):
    [query] = sampler().queries([Example("red great, blue awful", "red")])
    words = [word.text for word in query.tokens.context.words]
    attention = torch.ones(1, 2, len(words))
    attention[..., words.index("great")] = 5
    rows = [TrainingRow(query, clause=(0, 10)), TrainingRow(Query(query.tokens))]
    losses = clause_loss(attention.repeat(2, 1, 1), rows)
    assert (-losses).exp().tolist() == pytest.approx([6 / 8, 1])


@pytest.mark.parametrize(
    ("target", "cells"),
    [
        ("FooAir", [0, 1, 2]),
        ("#fooair", [0, 1, 2]),
        ("Air France", [42, 43]),
        ("oo", None),
        ("ran", None),
    ],
)
def test_a_written_name_is_placed_however_it_is_spaced(target, cells):
    lines = (
        TextLine("FOO AIR is not Air", (0, 0, 1, 1 / 7)),
        TextLine("France", (0, 6 / 7, 2 / 7, 1)),
    )
    found = Writing.of(lines).locate(target)
    expected = cells and ([5, 6, *cells] if target == "Air France" else cells)
    assert (None if found is None else (found > 1e-3).nonzero()[0].tolist()) == expected
    assert Writing("edited away", lines).locate(target) is None
