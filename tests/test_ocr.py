"""Reading the writing in pictures."""

import socket

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont

from benchmarks.writing import card, meme, screenshot, sign
from itmsc.inference import ocr
from itmsc.inputs.pictures import read_picture
from itmsc.inputs.tokenization import WRITING_TOKENS
from itmsc.runtime.caches import MemoryCache
from tests.miniature import ASSETS

PHOTO = Image.open(ASSETS / "cat.jpg")
SENTENCE = "They lost my luggage again"


def read(*images):
    return ocr.read_writing([read_picture(list(images))], MemoryCache(0))[0]


def letters(lines):
    return "".join(line.text for line in lines).replace(" ", "").lower()


@pytest.fixture
def recognised(monkeypatch):
    """Each line that the recogniser is run on."""
    lines, recognise = [], ocr.Reader.recognise
    monkeypatch.setattr(
        ocr.Reader, "recognise", lambda self, line: lines.append(line) or recognise(self, line)
    )
    return lines


@pytest.mark.parametrize("kind", [card, meme, screenshot, sign])
def test_each_kind_of_writing_is_read(kind):
    assert letters(read(kind(PHOTO, SENTENCE))) == "theylostmyluggageagain"


def test_fine_print_in_a_large_screenshot_is_read():
    screen, font = Image.new("RGB", (1920, 1080), "white"), ImageFont.load_default(18)
    ImageDraw.Draw(screen).text((700, 500), SENTENCE, "black", font)
    assert "luggage" in letters(read(screen))


def test_a_picture_with_no_writing_gets_one_small_look(monkeypatch):
    looks, detect = [], ocr.Reader._detect
    monkeypatch.setattr(ocr.Reader, "_detect", lambda *given: looks.append(1) or detect(*given))
    assert read(PHOTO.resize((1152, 864))) == () and len(looks) == 1


def test_reading_stops_just_past_what_the_model_reads(recognised):
    lines = read(screenshot(PHOTO, "The first line. " + f"{SENTENCE} today " * 40))
    words = [len(line.text.split()) for line in lines]
    assert lines[0].text.startswith("The first") and len(recognised) <= 8
    assert sum(words[:-1]) <= WRITING_TOKENS < sum(words) + 2


def test_a_page_of_numbers_is_not_read_to_its_end(recognised):
    assert read(screenshot(PHOTO, "20480 1337 " * 130)) == () and len(recognised) <= 10


@pytest.mark.parametrize(
    ("top", "kept"),
    [
        (["No Service", "9:41", "12%"], ""),
        (["Emergency calls only", "LTE", "17:05"], ""),
        (["Cancelled at 10:30"], "cancelledat10:30"),
    ],
)
def test_a_status_bar_is_left_out_but_a_headline_is_not(top, kept):
    screen, font = Image.new("RGB", (600, 900), "white"), ImageFont.load_default(20)
    for column, words in enumerate(top):
        ImageDraw.Draw(screen).text((10 + 250 * column, 10), words, "black", font)
    ImageDraw.Draw(screen).text((40, 400), "No 5G since 9:30", "black", font)
    assert letters(read(screen)) == letters(read(PHOTO, screen)) == kept + "no5gsince9:30"


def test_a_box_lies_where_its_picture_does_in_the_mosaic():
    [line] = read(PHOTO, card(PHOTO, "Sold out"))
    x0, y0, x1, y1 = line.box
    assert line.text == "Sold out" and 0.5 < x0 < x1 < 0.75 and 0.1 < y0 < y1 < 0.35


@pytest.mark.parametrize("size", [(1, 1), (16, 16), (5000, 40), (17, 3000)])
def test_any_shape_of_picture_can_be_read(size):
    assert read(Image.new("RGB", size, "grey")) == ()


@given(st.lists(st.integers(1, 6), min_size=1, max_size=3), st.booleans(), st.randoms())
def test_columns_are_read_one_after_another(heights, headline, rng):
    boxes = [(0, -80, 330 * len(heights), -40)] if headline else []
    for column, lines in enumerate(heights):
        for line in range(lines):
            x, y = 330 * column, 24 * line + rng.randint(0, 3)
            boxes.append((x, y, x + rng.randint(100, 280), y + 28))
    shuffled = rng.sample(boxes, len(boxes))
    assert [shuffled[n] for n in ocr.reading_order(np.array(shuffled, np.float32))] == boxes


def test_words_of_one_line_are_read_from_left_to_right():
    boxes = [(110, 0, 200, 40), (0, 8, 100, 48), (60, 50, 220, 90), (0, 55, 50, 95)]
    assert ocr.reading_order(np.array(boxes, np.float32)) == [1, 0, 3, 2]


def test_the_reader_needs_no_network(monkeypatch):
    monkeypatch.delattr(socket, "socket")
    monkeypatch.delattr(socket, "getaddrinfo")
    monkeypatch.setattr(ocr, "load_reader", ocr.once(ocr.Reader))
    assert letters(read(card(PHOTO, "Sold out"))) == "soldout"


def test_warm_up_loads_the_reader(analyzer, monkeypatch):
    loads, perception = [], analyzer.perception
    config = analyzer.config.model_copy(update={"reads_writing": True})
    monkeypatch.setattr(perception, "_config", config)
    monkeypatch.setattr("itmsc.inference.perception.load_reader", lambda: loads.append(1))
    analyzer.warm_up()
    assert loads
