"""The case-study view in a real browser: labels, explanations, comparisons and downloads."""

import re

import numpy as np
import pytest
from gradio_client import Client
from PIL import Image
from playwright.sync_api import expect

from itmsc import Analyzer, with_cells_hidden
from tests.browser import COFFEE, saved
from tests.miniature import ASSETS, picture_bytes
from tests.post_tab import (
    TWEET,
    Held,
    add_target,
    analyse,
    analyse_coffee,
    answered,
    assert_same,
    choose_picture,
    example,
    exported,
    write,
)
from tests.test_pictures import encoded

pytest_plugins = ["tests.browser"]

MARKUP = '<img src=x onerror="window.hacked=1"> ${window.hacked=1} {{x}} **bold**'


def restored_with(page, change):
    """Reload the page after `change` has run on the answer that it keeps."""
    expect(page.locator(".why").last).to_contain_text("Without the picture")
    page.evaluate(
        """() => {
          const answer = JSON.parse(sessionStorage["itmsc-answer"]);
          const [first, second] = answer.result.targets;
          const explained = Object.values(answer.details)[0].value;
          CHANGE;
          sessionStorage["itmsc-answer"] = JSON.stringify(answer);
        }""".replace("CHANGE", change)
    )
    page.reload()
    answered(page)


def canvases(page):
    return page.eval_on_selector_all(
        "#view canvas", "all => all.map(c => c.toDataURL() + c.style.opacity)"
    )


def test_two_targets_show_two_labels_and_two_heatmaps(page, analyzer):
    analyse_coffee(page)
    expect(page.locator("#view .card header .verdict")).to_have_text(["▲ positive", "▼ negative"])
    assert len(set(canvases(page))) == 2
    box = page.locator("#view canvas").first.bounding_box()
    assert box["width"] / box["height"] == pytest.approx(600 / 400, abs=0.02)

    expected = analyzer.analyze(TWEET, COFFEE, ["espresso", "spoon"])
    expect(page.locator("#caption")).to_have_value(expected.caption)
    expect(page.locator(".similarity strong")).to_have_text(f"{expected.similarity:.2f}")
    page.get_by_label("Heatmap style").select_option("7×7 cells")
    pixels = page.locator("#view canvas").last.evaluate(
        "c => [...c.getContext('2d').getImageData(0, 0, 7, 7).data]"
    )
    brightness = np.reshape(pixels, (49, 4))[:, :3] @ [0.3, 0.6, 0.1]
    assert brightness.argmax() == expected.targets[1].attention.argmax()


def test_changing_the_view_never_asks_the_server(page):
    analyse_coffee(page)
    expect(page.locator(".summary")).to_have_count(2)
    requests, seen = [], [canvases(page)]
    page.on("request", lambda request: "queue/join" in request.url and requests.append(request))
    page.get_by_label("Heatmap style").select_option("7×7 cells")
    seen.append(canvases(page))
    page.get_by_label("Attention head").select_option("Head 2")
    seen.append(canvases(page))
    page.get_by_label("Opacity").fill("0.9")
    seen.append(canvases(page))
    cell = page.locator(".cells button").nth(24)
    cell.hover()
    assert cell.evaluate("c => getComputedStyle(c, '::after').content").startswith('"0.')
    assert len({tuple(each) for each in seen}) == 4 and requests == []


def test_words_are_coloured_by_their_effect_after_the_answer_has_painted(page, analyzer):
    held = Held(page, "explanation")
    analyse_coffee(page)
    card = page.locator(".card").last
    expect(card).to_contain_text("Measuring each word's effect")
    held.release()
    expect(card.locator(".summary")).to_contain_text("For negative: ")
    [target] = analyzer.analyze(TWEET, COFFEE, ["spoon"], explain=True).targets
    words = card.locator(".read .effect")
    expect(words).to_have_text([word.text for word in target.words])
    shares = words.evaluate_all("all => all.map(w => Number(w.style.getPropertyValue('--share')))")
    effects = np.abs(target.word_effects)
    assert shares == pytest.approx(effects / max(0.1, effects.max()), abs=0.02)
    expect(card).to_contain_text(f"Without the picture: still {target.label_without_picture}")
    page.get_by_label("Word colours").select_option("Words: attention")
    expect(card.locator(".read")).to_contain_text("The target's attention (Eq. 7)")
    expect(card.locator(".read .effect")).to_have_count(0)


def test_targets_past_the_sixth_are_explained_on_request(page):
    analyse(page, "a b c d e f g", ["a, b, c, d, e, f, g"])
    expect(page.locator(".summary")).to_have_count(6)
    page.get_by_role("button", name="Explain this label").click()
    expect(page.locator(".summary")).to_have_count(7)


def test_the_view_says_when_the_picture_decided_and_when_heads_or_similarities_differ(page):
    example(page, "Two opinions")
    restored_with(page, "for (const t of [first, second]) t.head_attention.fill(t.attention)")
    expect(page.locator("#view")).to_contain_text("The heads hardly differ")
    expect(page.locator(".decided")).to_have_count(0)
    restored_with(
        page,
        """first.head_attention[0] = first.attention.map((row) => row.map(() => 0));
        [first.similarity, second.similarity] = [0.25, 0.75];
        explained.label_without_picture = "neutral";
        explained.picture_verdict = "The picture decided.";""",
    )
    expect(page.locator(".decided")).to_contain_text("The picture decided.")
    expect(page.locator(".card")).to_contain_text(["Similarity 0.25", "Similarity 0.75"])
    expect(page.locator(".alike")).to_have_count(0)


def test_a_cell_answers_beside_itself_by_keyboard_and_escape_unpicks_it(page):
    page.get_by_role("button", name="Two opinions").press("Enter")
    answered(page)
    held = Held(page, "hidden")
    page.locator(".cells button").first.focus()
    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    answer, cell = page.locator(".cell-answer"), page.locator(".cells [aria-pressed=true]")
    expect(answer).to_contain_text(re.compile(r"Row 2, column 3.*attention \(Eq. 8\).*Hiding it"))
    faded = "node => { for (; node; node = node.parentElement) if (getComputedStyle(node).opacity < 1) return true }"  # noqa: E501
    assert not cell.evaluate(faded)
    held.release()
    expect(answer).to_contain_text("With it hidden: ▲ positive")
    above, below = cell.bounding_box(), answer.bounding_box()
    assert 0 <= below["y"] - above["y"] - above["height"] < 10
    assert below["x"] <= above["x"] <= below["x"] + below["width"]
    page.keyboard.press("Escape")
    expect(answer).to_have_count(0)
    expect(cell).to_have_count(0)
    page.keyboard.press("Tab")
    expect(page.locator(".cells").last.locator("button").first).to_be_focused()
    page.get_by_text("What the picture changed").click()
    expect(page.locator(".effects .verdict")).to_have_count(6)


def test_a_comparison_names_each_checkpoint_and_a_cell_asks_its_own(page, mini_checkpoint):
    analyse_coffee(page)
    page.fill("#caption", "a dirty spoon")
    page.click("#compare")
    expect(page.locator("#view canvas")).to_have_count(4)
    expect(page.locator("#caption")).to_have_value("a dirty spoon")
    rival, section = Analyzer.load(mini_checkpoint), page.locator(".answer").last
    expect(section.locator("h2")).to_have_text(rival.info.name)
    expect(page.locator(".tweet")).to_have_count(page.locator(".answer .tweet").count())

    result = rival.analyze(TWEET, COFFEE, ["espresso", "spoon"], "a dirty spoon")
    effect = with_cells_hidden(rival, result, result.targets[0], COFFEE, [(3, 3)])
    section.locator(".cells button").nth(24).click()
    answer = section.locator(".cell-answer")
    expect(answer).to_contain_text(rival.info.name)
    expect(answer).to_contain_text(f"{effect.label} {effect.probabilities[effect.label]:.1%}")

    assert [each["caption"] for each in exported(page)] == ["a dirty spoon"] * 2
    for name, start in (("PNG", b"\x89PNG"), ("SVG", b"<?xml"), ("PDF", b"%PDF")):
        assert saved(page, name).read_bytes().startswith(start)
    page.click("#compare")
    expect(page.locator("#view canvas")).to_have_count(2)
    expect(page.locator(".cell-answer")).to_have_count(0)


def test_the_writing_is_shown_and_can_be_edited(page, analyzer):
    if not analyzer.config.reads_writing:
        pytest.skip("These weights read no writing.")
    example(page, "Its writing decides")
    expect(page.locator("#writing")).to_have_value(re.compile("worst"))
    page.fill("#writing", "Quillo Air is superb")
    page.press("#writing", "Enter")
    expect(page.locator(".read")).to_contain_text("Writing: Quillo Air is superb")
    page.fill("#writing", "")
    analyse(page)
    expect(page.locator(".read")).not_to_contain_text("Writing")
    page.get_by_role("button", name="Reset the writing").click()
    expect(page.locator("#writing")).to_have_value(re.compile("worst"))


def test_several_pictures_are_one_mosaic(page, analyzer):
    cat = ASSETS / "cat.jpg"
    page.set_input_files("#picture input", [COFFEE] * 5)
    expect(page.locator("#picture [role=alert]")).to_contain_text("4 pictures at most")
    page.set_input_files("#picture input", COFFEE)
    with page.expect_file_chooser() as dialogue:
        page.get_by_role("button", name="Add another picture").click()
    dialogue.value.set_files(cat)
    analyse(page, "My cat", ["cat"])
    expect(page.locator("#picture img")).to_have_count(2)
    assert_same(exported(page), analyzer.analyze("My cat", [COFFEE, cat], ["cat"]))


def test_a_post_in_another_language_has_no_label_until_one_is_asked_for(page):
    analyse(
        page, "El servicio de Iberia fue horrible y nunca volveré a volar con ellos", ["Iberia"]
    )
    expect(page.locator(".card .verdict").first).to_have_text("not English")
    expect(page.locator("#view")).to_contain_text("Spanish")
    expect(page.locator("#view .bars, #view .sign")).to_have_count(0)
    page.get_by_role("button", name="Judge it anyway").click()
    expect(page.locator("#view .bars").first).to_be_visible()
    analyse(page, "Der Kaffee bei Starbucks war heute wirklich sehr schlecht und viel zu teuer")
    expect(page.locator(".card .verdict").first).to_have_text("not English")


def test_a_placeholder_stands_for_the_first_target_in_every_question(page):
    write(page, "$T$ beat Ben badly")
    page.click("#analyse")
    expect(page.locator("#view [role=alert]")).to_contain_text("Name the target it stands for")
    analyse(page, targets=["Ana, Ben"], picture=COFFEE)
    expect(page.locator(".card h3")).to_have_text(["Ana", "Ben"])
    expect(page.locator(".summary")).to_have_count(2)
    expect(page.locator(".read").last).to_contain_text("Ana beat Ben badly")
    page.get_by_text("What the picture changed").click()
    expect(page.locator(".effects .verdict")).to_have_count(6)


def test_markup_shows_as_text_and_no_tweet_is_logged(page, server):
    analyse(page, f"😂 secretword {MARKUP}", ["${window.hacked=1}"])
    page.fill("#caption", MARKUP)
    page.press("#caption", "Enter")
    expect(page.locator(".read").first).to_contain_text("Caption:")
    expect(page.locator("#caption")).to_have_value(MARKUP)
    shown = page.inner_text("#view .tweet").translate(dict.fromkeys(map(ord, "▲●▼")))
    assert shown == f"😂 secretword {MARKUP}"
    add_target(page, "<b>secretword</b>")
    page.click("#analyse")
    expect(page.locator("#view [role=alert]")).to_contain_text("<b>secretword</b>")
    assert page.evaluate("window.hacked") is None
    assert "secretword" not in server.log.read_text()


def test_pictures_that_a_browser_cannot_show_read_as_in_the_api(page, analyzer):
    photo, exif = Image.open(COFFEE), Image.Exif()
    exif[0x0112] = 6
    files = {
        "phone.heic": encoded(photo, "HEIF", exif=exif.tobytes()),
        "deep.tiff": picture_bytes(
            Image.fromarray(np.asarray(photo.convert("L")) * np.uint16(257)), "TIFF"
        ),
        "clear.png": picture_bytes(Image.merge("RGBA", [*photo.split(), photo.split()[0]])),
        "palette.gif": picture_bytes(photo, "GIF"),
        "print.jpeg": picture_bytes(photo.convert("CMYK"), "JPEG", exif=b"Exif\0\0MM\0*junk"),
        "wrong.txt": picture_bytes(photo, "AVIF"),
        "dot.bmp": picture_bytes(Image.new("RGB", (1, 1)), "BMP"),
    }
    for name, content in files.items():
        write(page, f"The espresso, {len(content)}")
        choose_picture(page, name, content)
        expect(page.locator("#picture img")).to_have_attribute("alt", name)
        page.click("#analyse")
        expect(page.locator("#view .tweet")).to_contain_text(str(len(content)))
        page.get_by_label("Word colours").select_option("Words: attention")
        shown = exported(page)
        assert_same(shown, analyzer.analyze(shown["text"], content))


def test_a_waiting_visitor_sees_their_place(page, server):
    client, crowd = Client(server.url, verbose=False), "Ana and Ben went out again. " * 40
    write(page, TWEET)
    add_target(page, "spoon")
    jobs = [client.submit(crowd, None, ["Ben"] * 10, api_name="/analyze") for _ in range(8)]
    jobs[0].result()
    page.click("#analyse")
    expect(page.locator("#view")).to_contain_text(re.compile(r"number \d+ in the queue"))
    answered(page)


def test_on_a_phone_everything_fits_and_is_large_enough_to_touch(phone):
    phone.get_by_role("button", name="Two opinions").tap()
    answered(phone)
    expect(phone.locator("#view .tweet")).to_be_in_viewport()
    phone.locator(".cells button").nth(6).tap()
    expect(phone.locator(".cell-answer")).to_be_in_viewport(ratio=1)
    sizes = phone.locator("#post :is(button, select, input, summary):visible").evaluate_all(
        """all => all.map(node => {
          const { width, height } = node.getBoundingClientRect();
          return [node.outerHTML, Math.min(width, height), node.closest(".cells") ? 28 : 44];
        })"""
    )
    assert [name for name, size, least in sizes if size < least - 0.5] == []
    assert phone.evaluate("document.documentElement.scrollWidth <= innerWidth")
    phone.get_by_role("button", name="Unpick the cell").tap()
    expect(phone.locator(".cell-answer")).to_have_count(0)


def test_the_picture_gets_no_credit_for_a_typed_caption(page):
    example(page, "Two opinions")
    page.fill("#caption", "a cup")
    analyse(page)
    expect(page.locator(".why").first).to_contain_text("Without the picture and the given caption")
    example(page, "The picture decides")
    expect(page.locator(".decided")).to_contain_text("The picture decided. Without it: neutral")
    page.fill("#caption", "a flower in a field")
    analyse(page)
    expect(page.locator(".decided")).to_contain_text("The picture or the given caption decided")


def test_no_download_holds_half_a_comparison(page):
    example(page, "Two opinions")
    held = Held(page, "load_rival")
    page.click("#compare")
    held.first()
    expect(page.locator("#save-json")).to_be_disabled()
    held.release()
    assert len(exported(page)) == 2


def test_a_word_worth_one_point_is_not_given_as_the_reason(page):
    example(page, "Two opinions")
    restored_with(page, "explained.word_effects.fill(0)[0] = 0.012")
    expect(page.locator(".summary").first).to_contain_text("No single word moves this label")


def test_a_card_spaces_a_caption_as_it_was_written(page):
    example(page, "Two opinions")
    caption = 'a "half-price" cup (50% off) for $2.99 at 9:30'
    page.fill("#caption", caption)
    analyse(page)
    expect(page.locator(".read p").last).to_have_text(f"Caption: {caption}")
