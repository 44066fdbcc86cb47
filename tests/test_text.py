import json
import re
import unicodedata
from pathlib import Path

import emoji
import pytest
from hypothesis import given
from hypothesis import strategies as st

import itmsc
from itmsc import InputError, limits
from itmsc.checkpoint.storage import build_tokenizer
from itmsc.config import Backbone, ModelConfig
from itmsc.inference.candidates import by_spelling, choose
from itmsc.inputs.alignment import AlignedText
from itmsc.inputs.cleaning import clean, matching_phrase
from itmsc.inputs.language import detect_language
from itmsc.inputs.mentions import Tweet, find_mentions
from itmsc.inputs.names import Name
from itmsc.inputs.tokenization import PostTokenizer
from tests.miniature import word_tokenizer

AWKWARD = [
    "😂",
    "❤️",
    "e\u0301",
    "&amp;",
    "’",
    "\r\n",
    "http://t.co/x",
    "#",
    "@",
    " ",
    "[",
    "\u200b",
]
tweets = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=6), max_size=12).map("".join)


def cleaned(text):
    return clean(AlignedText.of(text)).text


def reader(**changes):
    config = ModelConfig(text=Backbone(name="x"), picture=Backbone(name="x"), **changes)
    return PostTokenizer(word_tokenizer(), config)


@pytest.mark.parametrize(
    ("text", "target", "found"),
    [
        ("I love C++ more than C", "c++", "C++"),
        ("Sold my $TSLA today", "$tsla", "$TSLA"),
        ("AT&amp;T is down", "AT&T", "AT&amp;T"),
        ("😂😂 the cafe\u0301 rocks", "CAFÉ", "cafe\u0301"),
        ("the café rocks", "cafe\u0301", "café"),
        ("McDonald’s again", "mcdonald's", "McDonald’s"),
        ("New\r\nYork, baby", "new york", "New\r\nYork"),
        ("Saw Earth, Wind & Fire live", "Earth, Wind & Fire", "Earth, Wind & Fire"),
        ("go # Lakers go", "#Lakers", "# Lakers"),
        ("STRASSE closed", "Straße", "STRASSE"),
        ("#GoNikeGo", "nike", "Nike"),
        ("two cats on vacation", "cat", "cat"),
        ("at the NikeStore", "nike", "Nike"),
        (r"Just bought these\nNike is great", "nike", "Nike"),
    ],
)
def test_a_target_is_found_as_people_type_it(text, target, found):
    [mention] = find_mentions(text, [target])
    assert text[slice(*mention.span)] == mention.text == found


def test_whole_words_outside_links_win():
    text = "pineapple http://apple.com/x Apple"
    assert find_mentions(text, ["apple"])[0].span == (29, 34)


@pytest.mark.parametrize(
    ("text", "name", "found"),
    [
        ("#BoycottStarbucks", "Starbucks", ["Starbucks"]),
        ("@StarbucksUK my latte was cold", "Starbucks", ["Starbucks"]),
        ("#boycottstarbucks #DELETEUBER", "Starbucks", ["starbucks"]),
        ("#boycottstarbucks #DELETEUBER", "uber", ["UBER"]),
        ("@uber_support #ubereats #Uber2026", "Uber", ["uber", "uber", "Uber"]),
        ("#ilovenike and Nike's shoes, #NIKEstore", "Nike", ["nike", "Nike", "NIKE"]),
        ("😂 Straße #BurgerKingFail", "Burger King", ["BurgerKing"]),
        ("@McDonaldsUK", "McDonald’s", ["McDonalds"]),
        ("#BoycottNestle", "Nestlé", ["Nestle"]),
        ("@ATTHelp", "AT&T", ["ATT"]),
        ("my iPhone15", "iPhone", ["iPhone"]),
        ("新しいNikeの靴", "Nike", ["Nike"]),
        ("私は任天堂が好き", "任天堂", ["任天堂"]),
        ("#tuberose #youtuber", "Uber", []),
        ("#pineapple #Pineapples pineapple", "Apple", []),
        ("#vacation #category vacation", "cat", []),
        ("#Stanford #afford", "Ford", []),
        ("#metal", "Meta", []),
        ("https://nike.com/#nike", "Nike", []),
        ("@nikestore @nike_fan", "@nike", []),
    ],
)
def test_a_brand_is_found_in_tags_but_not_inside_words(text, name, found):
    assert [text[slice(*span)] for span in Tweet(text).find_all([Name(name)])] == found


def test_overlapping_names_are_one_mention():
    assert Tweet("@NikeStore").find_all([Name("Nike"), Name("@nikestore")]) == [(0, 10)]


@given(tweets, st.text(max_size=4))
def test_any_search_gives_spans_inside_the_text(text, target):
    tweet = Tweet(f"a #{text}")
    for start, end in tweet.find(target) + tweet.find_all([Name(target), Name(text[:2])]):
        assert 0 <= start < end <= len(tweet.text)


def test_a_written_line_break_is_a_space_but_a_path_is_kept():
    assert cleaned(r"one\r\ntwo in C:\new\report") == r"one two in C:\new\report"


def test_joined_emoji_are_searched_a_short_run_at_a_time(monkeypatch):
    sizes, search = [], emoji.emoji_list
    monkeypatch.setattr(emoji, "emoji_list", lambda run: sizes.append(len(run)) or search(run))
    assert cleaned("😀\u200d" * 2000).count("(grinning face)") == 2000
    assert max(sizes) < 300
    assert cleaned("1️⃣ 👩‍🚀🇫🇷") == "(keycap 1) (woman astronaut) (France)"


def test_nine_in_ten_foreign_posts_are_caught():
    posts = (Path(__file__).parent / "cases/foreign-posts.txt").read_text("utf-8").splitlines()
    assert sum(detect_language(post) != "en" for post in posts) >= 0.9 * len(posts)
    assert (detect_language(posts[0]), detect_language(posts[-4])) == ("es", "ja")


def test_at_most_one_english_post_in_a_hundred_is_set_aside():
    lines = (Path(itmsc.__file__).parent / "data/shipped/modern-dev.jsonl").read_text("utf-8")
    posts = [json.loads(line)["text"] for line in lines.splitlines()]
    assert sum(detect_language(post) != "en" for post in posts) <= len(posts) / 100


@pytest.mark.parametrize(
    "text",
    [
        "",
        "😂😂😂 #lol https://t.co/x",
        "Nike ftw",
        "I love 任天堂 games",
        "Paris Saint-Germain vs Borussia Mönchengladbach",
        "𝐛𝐞𝐬𝐭 𝐬𝐡𝐨𝐞𝐬 𝐞𝐯𝐞𝐫 𝐦𝐚𝐝𝐞",
        "Comcast down (ノಠ益ಠ)ノ彡┻━┻",
    ],
)
def test_names_and_symbols_are_not_another_language(text):
    assert detect_language(text) == "en"


def test_a_target_inside_a_link_keeps_that_link():
    [mention] = find_mentions("see https://bbc.com/a or https://x.com/b", ["bbc.com"])
    assert (mention.post.text, mention.cleaned) == ("see https://bbc.com/a or", "bbc.com")


def test_benchmark_text_reads_like_typed_text():
    [tokenised] = find_mentions("RT @ bob : $T$ isn ' t bad , right ? # MCM", ["Chuck Bass"])
    [typed] = find_mentions(
        "RT @bob: Chuck Bass isn’t bad, right? #MCM http://t.co/a", ["chuck bass"]
    )
    assert (tokenised.post.text, tokenised.place) == (typed.post.text, typed.place)
    assert (tokenised.text, tokenised.span) == ("Chuck Bass", (11, 14))


def test_emoji_are_named_once_a_run():
    assert cleaned("so good😂😂😂 👍🏽") == "so good (face with tears of joy) (thumbs up)"


def test_phrases_for_matching_are_bare_words():
    assert matching_phrase("RT @bob: The #GoldenGate_Bridge!") == "golden gate bridge"


@pytest.mark.parametrize(
    ("text", "targets", "cause"),
    [
        (" \n", ["a"], "empty"),
        ("hello", ["Nike"], "“Nike” is not in the tweet"),
        ("our vacation", ["cat"], "“cat” is not in the tweet"),
        ("hello", [" "], "target is empty"),
        ("hello", [(3, 9)], "does not lie inside"),
        ("hello", [7], "string or a"),
        ("a  b", [(1, 3)], "no words"),
        ("a" * (limits.TEXT_CHARACTERS + 1), ["a"], "limit"),
        ("hello", ["hello"] * (limits.TARGETS + 1), "limit"),
    ],
    ids=range(9),
)
def test_bad_input_names_its_cause(text, targets, cause):
    with pytest.raises(InputError, match=cause):
        find_mentions(text, targets)


@given(tweets)
def test_cleaning_maps_back_in_order(text):
    post = clean(AlignedText.of(text))
    assert len(post.text) == len(post.starts) == len(post.ends)
    assert list(post.starts) == sorted(post.starts)
    assert all(0 <= a < b <= len(text) for a, b in zip(post.starts, post.ends, strict=True))


@given(st.text("aeéñüçåệ한 ", max_size=20))
def test_both_unicode_forms_read_the_same(text):
    assert cleaned(unicodedata.normalize("NFD", text)) == cleaned(text)


@given(tweets, tweets)
def test_spans_index_the_text_as_given(before, after):
    text = f"{before} Zxqv {after}"
    [mention] = find_mentions(text, ["zxqv"])
    assert (text[slice(*mention.span)], mention.cleaned) == ("Zxqv", "Zxqv")


@given(st.integers(0, 400), st.integers(1, 400))
def test_the_window_holds_the_target_and_reports_a_cut(before, after):
    [mention] = find_mentions("red " * before + "great" + " blue" * after, ["great"])
    reading = reader().tokenize(mention, None)
    assert [reading.context.words[i].text for i in reading.target_positions[1:]] == ["great"]
    assert reading.truncated == (before + after + 1 > 128)
    assert reading.context.segments.count(0) == min(before + after + 1, 128) + 4


@pytest.mark.parametrize(
    ("typed", "plain"),
    [("#appalled", "appalled"), ("#NeverAgain", "Never Again"), ("DISGUSTED", "disgusted")],
)
def test_hashtags_and_capitals_are_read_as_plain_words(analyzer, typed, plain):
    def read(words, whole_words):
        config = analyzer.config.model_copy(update={"whole_words": whole_words})
        [mention] = find_mentions(f"Ana {words}", ["Ana"])
        return build_tokenizer(config).tokenize(mention).context

    whole = read(typed, True)
    ids = [n for n, word in zip(whole.ids, whole.words, strict=True) if word.text != "#"]
    assert ids == read(plain, False).ids
    assert whole.ids != read(typed, False).ids and whole.places() == read(typed, False).places()


def test_the_papers_four_passes():
    [mention] = find_mentions("red is great", ["red"])
    reading = reader(passes="four").tokenize(mention, "blue")

    def spelt(passage):
        return re.sub(" ?##", "", " ".join(word_tokenizer().convert_ids_to_tokens(passage.ids)))

    assert spelt(reading.sentence) == "[CLS] $ t $ is great [SEP] red [SEP]"
    assert spelt(reading.target) == "[CLS] red [SEP]"
    assert spelt(reading.caption) == "[CLS] blue [SEP]"
    assert spelt(reading.context) == "[CLS] $ t $ is great [SEP] red blue [SEP]"


def test_tags_are_suggested_once_and_a_retweeted_handle_is_not():
    text = "RT @bob: @Delta lost it, #fail #Fail $TSLA mail@example.com #1"
    post = Tweet(text).cleaned
    spans = choose(post, by_spelling(post, names=False))
    assert [text[slice(*span)] for span in spans] == ["@Delta", "#fail", "$TSLA"]
