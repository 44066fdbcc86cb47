"""In a real browser: the answer belongs to the input, choices to one tweet, and work survives."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from tests.browser import COFFEE
from tests.miniature import ASSETS
from tests.post_tab import (
    REVERSED,
    TWEET,
    Held,
    add_target,
    analyse,
    analyse_coffee,
    answered,
    choose_picture,
    example,
    exported,
    write,
)

pytest_plugins = ["tests.browser"]

CAT = ASSETS / "cat.jpg"
DELTA = "Last year I loved Delta. Today I hate Delta so much."

# Sends a drop or a paste that carries a picture, and any text. Says whether the page claimed it.
TRANSFER = """(node, [kind, bytes, texts]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], "cat.jpg", { type: "image/jpeg" }));
  for (const [type, text] of Object.entries(texts)) data.setData(type, text);
  const event = new Event(kind, { bubbles: true, cancelable: true });
  event[kind === "drop" ? "dataTransfer" : "clipboardData"] = data;
  return !node.dispatchEvent(event);
}"""


def transfer(page, selector, kind, texts=None):
    return page.locator(selector).evaluate(TRANSFER, [kind, [*CAT.read_bytes()], texts or {}])


def labels(page):
    return page.locator(".card header .verdict")


def chips(page):
    return page.locator("#targets .chip.on button")


def expect_out_of_date(page):
    expect(page.locator("#view .status")).to_contain_text("Out of date")
    expect(page.locator(".answered:has(.card)")).to_have_css("opacity", "0.35")
    expect(page.get_by_role("button", name="Download PNG")).to_be_disabled()


def test_any_change_marks_the_answer_out_of_date(page):
    example(page, "Two opinions")
    for change in (
        lambda: write(page, REVERSED),
        lambda: choose_picture(page, "cat.jpg", CAT.read_bytes()),
        lambda: page.get_by_role("button", name="Remove cat.jpg").click(),
        lambda: page.fill("#caption", "a cup"),
        lambda: page.fill("#add-target", "was"),
        lambda: page.get_by_role("button", name="was", exact=True).click(),
    ):
        change()
        expect_out_of_date(page)
        page.click("#refresh")
        answered(page)
    expect(labels(page)).to_have_text(["▼ negative", "▲ positive"])
    add_target(page, "Nike")
    page.click("#analyse")
    expect(page.locator("#view [role=alert]")).to_contain_text("“Nike” is not in the tweet")
    expect_out_of_date(page)
    page.get_by_role("button", name="Nike").click()
    answered(page)
    expect(page.locator("#view [role=alert]")).to_have_count(0)


def test_an_answer_that_arrives_after_an_edit_is_out_of_date(page):
    held = Held(page, "analysis")
    write(page, TWEET)
    page.click("#analyse")
    held.first()
    write(page, REVERSED)
    held.release()
    expect_out_of_date(page)


def test_a_second_analyse_takes_over_from_the_first(page):
    held = Held(page, "analysis")
    write(page, TWEET)
    page.click("#analyse")
    held.first()
    analyse(page, "I hate Delta")
    held.release()
    expect(page.locator(".summary").first).to_be_visible()
    expect(page.locator("#view .tweet")).to_contain_text("I hate Delta")


@pytest.mark.parametrize("late", ["analysis", "load_rival", "upload", "targets", "explanation"])
def test_nothing_late_overwrites_an_example(page, late):
    held = Held(page, late)
    write(page, TWEET)
    choose_picture(page, "coffee.jpg", COFFEE.read_bytes())
    page.click("#analyse")
    if late == "load_rival":
        page.click("#compare")
    held.first()
    example(page, "Not in the picture")
    held.release()
    expect(page.locator(".summary")).to_have_count(4 if late == "load_rival" else 2)
    expect(page.locator("#view")).not_to_contain_text("espresso")
    expect(page.locator("#picture img")).to_have_attribute("alt", "cat.jpg")
    expect(chips(page)).to_have_text(["cat ×", "Comcast ×"])
    answered(page)


def test_shift_enter_waits_for_the_upload(page, analyzer):
    example(page, "Two opinions")
    held = Held(page, "upload")
    choose_picture(page, "cat.jpg", CAT.read_bytes())
    page.press("#tweet textarea", "Shift+Enter")
    expect(page.locator("#view .status")).to_contain_text("Waiting for the upload")
    held.first()
    held.release()
    answered(page)
    expect(page.locator("#caption")).to_have_value(analyzer.analyze("cat", CAT).caption)


def test_an_edited_caption_stays_until_its_picture_goes_and_a_cut_is_noted(page):
    analyse_coffee(page)
    caption = "a dirty spoon" + " and a cup" * 20
    page.fill("#caption", caption)
    analyse(page, REVERSED)
    assert exported(page)["caption"] == caption
    expect(page.locator("#view .note")).to_contain_text("only its first 48 tokens")
    analyse(page, picture=CAT)
    expect(page.locator("label[for=caption]")).to_have_text("Generated caption")


def test_each_mistake_is_named_and_the_input_stays(page):
    alert = page.locator("#view [role=alert]")
    for text, message in (
        ("", "tweet is empty"),
        ("https://x.com/someone/status/1234567890", "only a link"),
        ("a " * 13_000, "the limit is 25,000"),
    ):
        write(page, text)
        page.click("#analyse")
        expect(alert).to_contain_text(message)
    write(page, TWEET)
    choose_picture(page, "notes.jpg", b"just words")
    page.click("#analyse")
    expect(alert).to_contain_text("not an image")
    choose_picture(page, "big.jpg", bytes(6 * 2**20))
    expect(page.locator("#picture [role=alert]")).to_contain_text("limit of 5 MB")
    expect(page.locator("#tweet textarea")).to_have_value(TWEET)
    expect(page.locator("#picture .tile")).to_contain_text("notes.jpg")


def test_no_choice_carries_into_the_next_tweet(page):
    example(page, "Not in the picture")
    analyse(page, "Our vacation in Spain was wonderful")
    expect(page.locator(".card h3")).to_contain_text(["Spain"])
    expect(page.get_by_role("button", name="cat", exact=True)).to_have_count(0)
    page.get_by_role("button", name="Spain", exact=True).click()
    add_target(page, "wonderful")
    analyse(page, "A wonderful goal takes the cup to Spain")
    expect(chips(page)).to_contain_text(["Spain"])
    expect(page.get_by_role("button", name="wonderful", exact=True)).to_have_count(0)


def test_a_picked_mention_stays_put_and_both_can_be_judged(page):
    write(page, DELTA)
    page.get_by_label("Which mention of Delta").select_option(index=1)
    analyse(page, f"😂 Delta! {DELTA}")
    expect(page.locator("#view .tweet")).to_contain_text("Delta! Last year I loved Delta. Today")
    expect(page.locator("#view .tweet")).to_contain_text("hate Delta▼")
    page.get_by_label("Which mention of Delta").select_option("All 3 mentions")
    chips(page).first.click()
    analyse(page)
    expect(page.locator("#view .tweet")).to_contain_text(re.compile(r"Delta! .*Delta\W\. .*Delta▼"))


def test_a_list_of_targets_the_limit_and_a_button_that_stays_put(page):
    place = page.locator("#analyse").bounding_box()
    names = [f"w{number}" for number in range(51)]
    write(page, " ".join(names))
    add_target(page, ", ".join(names[:50]))
    add_target(page, "nowhere")
    expect(page.locator("#targets [role=alert]")).to_contain_text("50 targets at most")
    expect(chips(page)).to_have_count(50)
    choose_picture(page, "notes.jpg", b"just words")
    expect(page.locator("#picture [role=alert]")).to_be_visible()
    assert page.locator("#analyse").bounding_box() == place
    page.get_by_role("button", name="Remove notes.jpg").click()
    write(page, "Loved the screen, hated the signal")
    page.fill("#add-target", "screen, signal")
    page.click("#analyse", delay=300)
    expect(page.locator(".card h3")).to_contain_text(["screen", "signal"])


def test_work_survives_a_lost_connection(page):
    analyse_coffee(page)
    page.evaluate("window.sameLoad = true")
    page.route("**/*", lambda route: route.abort())
    write(page, REVERSED)
    choose_picture(page, "again.jpg", COFFEE.read_bytes())
    page.click("#analyse")
    expect(page.locator("#view .status")).to_contain_text("No connection")
    page.wait_for_timeout(2500)
    page.unroute("**/*")
    expect(labels(page)).to_have_text(["▼ negative", "▲ positive"])
    answered(page)
    assert page.evaluate("window.sameLoad")


def test_work_survives_a_reload_in_that_tab_only(page, server):
    analyse_coffee(page)
    page.fill("#caption", "a dirty spoon")
    analyse(page)
    page.reload()
    expect(page.locator("#tweet textarea")).to_have_value(TWEET)
    expect(page.locator("#picture img")).to_be_visible()
    expect(page.locator("#view canvas")).to_have_count(2)
    assert exported(page)["caption"] == "a dirty spoon"

    held = Held(page, "analysis")
    write(page, REVERSED)
    page.click("#analyse")
    held.first()
    page.reload()
    expect(labels(page)).to_have_text(["▼ negative", "▲ positive"])

    other = page.context.new_page()
    other.goto(server.url)
    expect(other.locator("#tweet textarea")).to_have_value("")
    assert other.evaluate("JSON.stringify(localStorage) + document.cookie").count("espresso") == 0


def test_a_picture_that_the_server_has_dropped_is_sent_again(page, server):
    analyse_coffee(page)
    expect(page.locator(".summary")).to_have_count(2)
    for file in list(server.uploads.rglob("coffee.jpg")):
        shutil.rmtree(file.parent)
    analyse(page, REVERSED)
    expect(page.locator("#view canvas")).to_have_count(2)


def test_a_picture_is_taken_wherever_it_is_dropped_or_pasted(page):
    picture, remove = page.locator("#picture img"), page.get_by_label("Remove cat.jpg")
    for place in ("#header", "#tweet textarea", "#view"):
        assert transfer(page, place, "drop")
        expect(picture).to_be_visible()
        remove.click()
    assert not transfer(page, "#tweet textarea", "paste", {"text/plain": "left to the browser"})
    remove.click()
    office = {
        "text/plain": "a cell",
        "text/html": '<html xmlns:o="urn:schemas-microsoft-com:office">',
    }
    transfer(page, "#tweet textarea", "paste", office)
    expect(remove).to_have_count(0)
    transfer(page, "body", "paste", {"text/plain": "My cat"})
    expect(picture).to_be_visible()
    expect(page.locator("#tweet textarea")).to_have_value("My cat")


def test_the_caret_stays_in_place_when_an_answer_arrives(page):
    example(page, "Two opinions")
    held = Held(page, "analysis")
    page.fill("#caption", "cup")
    page.press("#caption", "Enter")
    held.first()
    page.keyboard.press("Home")
    page.keyboard.type("a ")
    held.release()
    expect_out_of_date(page)
    page.keyboard.type("red ")
    expect(page.locator("#caption")).to_have_value("a red cup")


def test_a_picture_not_yet_analysed_is_not_said_to_have_no_caption(page):
    example(page, "Two opinions")
    choose_picture(page, "cat.jpg", CAT.read_bytes())
    expect(page.locator("#caption")).to_have_attribute("placeholder", "Comes with the next answer")
    analyse(page)
    page.fill("#caption", "")
    expect(page.locator("#caption")).to_have_attribute("placeholder", "None. Describe the picture")
