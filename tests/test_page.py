"""The page in real Chromium, and its API, served by a real `app.py`."""

import http.server
import json
import re
import threading

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image
from playwright.sync_api import expect

from tests.browser import COFFEE, add_file, saved
from tests.miniature import picture_bytes

pytest_plugins = ["tests.browser"]

TWEET = "The espresso was wonderful but the spoon was filthy"
MARKUP = '<img src=x onerror="window.hacked=1"> ${window.hacked=1} {{x}} **bold**'


def add_target(page, name):
    page.fill("#add-target", name)
    page.press("#add-target", "Enter")
    expect(page.locator("#targets").get_by_role("button", name=name, exact=True)).to_have_attribute(
        "aria-pressed", "true"
    )


def analyse(page, text=TWEET, targets=("espresso", "spoon")):
    page.fill("#tweet textarea", text)
    add_file(page, "picture", "coffee.jpg", COFFEE.read_bytes())
    for name in targets:
        add_target(page, name)
    page.click("#analyse")
    expect(page.locator("#view .card").first).to_be_visible()


def assert_same(answer, result):
    expected = result.to_dict()
    assert (answer.keys(), answer["caption"]) == (expected.keys(), expected["caption"])
    assert answer["similarity"] == pytest.approx(expected["similarity"], abs=1e-4)
    for ours, theirs in zip(answer["targets"], expected["targets"], strict=True):
        assert ours["probabilities"] == pytest.approx(theirs["probabilities"], abs=1e-4)
        np.testing.assert_allclose(ours["attention"], theirs["attention"], atol=1e-4)


def canvases(page):
    return page.eval_on_selector_all(
        "#view canvas", "all => all.map(c => c.toDataURL() + c.style.opacity)"
    )


def test_two_targets_show_two_labels_and_two_heatmaps(page, analyzer):
    analyse(page)
    expect(page.locator("#view .card .verdict")).to_have_text(["▲ positive", "▼ negative"])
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


def test_each_mistake_is_named_and_the_input_stays(page):
    alert = page.locator("#view [role=alert]")
    page.click("#analyse")
    expect(alert).to_contain_text("tweet is empty")
    page.fill("#tweet textarea", TWEET)
    add_file(page, "picture", "notes.jpg", b"just words")
    page.click("#analyse")
    expect(alert).to_contain_text("not an image")
    add_target(page, "Nike")
    page.click("#analyse")
    expect(alert).to_contain_text("“Nike” is not in the tweet")
    expect(page.locator("#tweet textarea")).to_have_value(TWEET)
    expect(page.locator("#picture .zone")).to_have_text("notes.jpg")
    page.set_input_files(
        "#picture input", {"name": "big.jpg", "mimeType": "", "buffer": bytes(6 * 2**20)}
    )
    expect(page.locator("#picture [role=alert]")).to_contain_text("limit of 5 MB")


def test_targets_are_suggested_removed_and_picked_by_mention(page):
    page.fill(
        "#tweet textarea", "Last year I loved Delta. Today I hate Delta so much. Thanks Obama"
    )
    expect(page.locator("#targets .chip.on button")).to_have_text(["Delta ×", "Obama ×"])
    page.get_by_role("button", name="Obama").click()
    page.get_by_label("Which mention of Delta").select_option(index=1)
    page.click("#analyse")
    expect(page.locator("#view .tweet")).to_contain_text("loved Delta. Today I hate Delta▼")
    expect(page.locator("#view .card")).to_have_count(1)
    page.get_by_role("button", name="Obama").click()
    page.click("#analyse")
    expect(page.locator("#view .card h3")).to_have_text(["Delta", "Obama"])


def test_an_example_is_one_click_and_its_targets_do_not_outlive_it(page):
    page.get_by_role("button", name="Not in the picture").click()
    expect(page.locator("#view .card h3")).to_have_text(["cat", "Comcast"])
    expect(page.locator("#view .absent")).to_have_count(1)
    page.fill("#tweet textarea", "So proud of Serena Williams")
    page.locator("#picture").get_by_role("button", name="Remove").click()
    page.click("#analyse")
    expect(page.locator("#view .card h3")).to_have_text(["Serena Williams"])
    expect(page.locator("#view canvas")).to_have_count(0)


def test_changing_the_view_never_asks_the_server(page):
    analyse(page)
    page.wait_for_timeout(500)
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


def test_the_page_works_by_keyboard(page):
    page.get_by_role("button", name="Two opinions").press("Enter")
    page.locator(".cells button").first.focus()
    for key in ("ArrowDown", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    view = page.locator("#view")
    expect(view).to_contain_text("The cell at row 2, column 3 looks at (Eq. 8)")
    expect(view).to_contain_text("Cell at row 2, column 3 hidden")
    expect(view).to_contain_text("Without picture or caption")
    expect(view).to_contain_text("5 hottest cells hidden")
    page.keyboard.press("Tab")
    expect(page.locator(".cells").last.locator("button").first).to_be_focused()


def test_an_edited_caption_a_comparison_and_every_download(page):
    analyse(page)
    page.fill("#caption", "a dirty spoon")
    page.press("#caption", "Enter")
    expect(page.locator("#view label[for=caption]")).to_have_text("Caption")
    assert json.loads(saved(page, "JSON").read_text())["caption"] == "a dirty spoon"
    page.click("#compare")
    expect(page.locator("#view canvas")).to_have_count(4)
    for name, start in (("PNG", b"\x89PNG"), ("SVG", b"<?xml"), ("PDF", b"%PDF")):
        assert saved(page, name).read_bytes().startswith(start)
    page.click("#compare")
    expect(page.locator("#view canvas")).to_have_count(2)


def test_markup_shows_as_text_and_no_tweet_is_logged(page, server):
    analyse(page, f"😂 secretword {MARKUP}", ["${window.hacked=1}"])
    page.fill("#caption", MARKUP)
    page.press("#caption", "Enter")
    expect(page.locator("#view label[for=caption]")).to_have_text("Caption")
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
        "phone.heic": picture_bytes(photo, "HEIF", exif=exif.tobytes()),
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
        page.fill("#tweet textarea", f"The espresso, {len(content)}")
        add_file(page, "picture", name, content)
        expect(page.locator("#picture .zone")).to_have_accessible_name(
            f"Picture (optional): {name}"
        )
        expect(page.locator("#picture img")).to_be_visible()
        page.click("#analyse")
        expect(page.locator("#view .tweet")).to_contain_text(str(len(content)))
        shown = json.loads(saved(page, "JSON").read_text())
        assert_same(shown, analyzer.analyze(shown["text"], content))


def test_a_waiting_visitor_sees_their_place(page, server):
    client, crowd = Client(server.url, verbose=False), "Ana and Ben went out again. " * 40
    page.fill("#tweet textarea", TWEET)
    jobs = [client.submit(crowd, None, ["Ben"] * 20, api_name="/analyze") for _ in range(8)]
    jobs[0].result()
    page.click("#analyse")
    expect(page.locator("#view")).to_contain_text(re.compile(r"queue: \d+/\d+"))
    expect(page.locator("#view .card").first).to_be_visible()


def test_the_api_returns_to_dict(server, analyzer):
    client = Client(server.url, verbose=False)
    answer = client.predict(
        text=TWEET, image=handle_file(COFFEE), targets=["spoon", [4, 12]], api_name="/analyze"
    )
    assert_same(answer, analyzer.analyze(TWEET, COFFEE, ["spoon", (4, 12)]))
    assert client.predict(text=TWEET, api_name="/analyze") == analyzer.analyze(TWEET).to_dict()
    with pytest.raises(AppError, match="“Nike” is not in the tweet"):
        client.predict(TWEET, None, ["Nike"], api_name="/analyze")


def test_a_link_is_never_fetched(server):
    asked = []

    class Host(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Host) as host:
        threading.Thread(target=host.serve_forever, daemon=True).start()
        link, client = (
            handle_file(f"http://127.0.0.1:{host.server_port}/a.jpg"),
            Client(server.url, verbose=False),
        )
        for arguments in ((TWEET, link, None), (TWEET, None, [link])):
            with pytest.raises(AppError, match="Links are never fetched"):
                client.predict(*arguments, api_name="/analyze")
        host.shutdown()
    assert asked == []


def test_no_upload_can_be_read_back_and_sizes_are_bounded(server):
    with httpx.Client(base_url=f"{server.url}/gradio_api", trust_env=False) as client:
        [path] = client.post("/upload", files={"files": ("a.jpg", COFFEE.read_bytes())}).json()
        assert client.get(f"/file={path}").status_code == 403
        assert (
            client.post("/upload", files={"files": ("a.jpg", bytes(6 * 2**20))}).status_code == 413
        )
        assert client.post("/queue/join", json={"data": ["a" * 5 * 2**20]}).status_code == 413
        assert client.get("/runs").status_code == 404
    assert server.url.startswith("http://127.0.0.1:")
