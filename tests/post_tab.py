"""Steps on the One post tab."""

import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.browser import COFFEE, FIREFOX, saved

TWEET = "The espresso was wonderful but the spoon was filthy"
REVERSED = "The espresso was filthy but the spoon was wonderful"


def write(page, text):
    page.fill("#tweet textarea", text)


def add_target(page, name):
    page.fill("#add-target", name)
    page.press("#add-target", "Enter")
    expect(page.locator("#add-target")).to_have_value("")


def choose_picture(page, name, content):
    page.set_input_files("#picture input", {"name": name, "mimeType": "", "buffer": content})


def example(page, title):
    page.get_by_role("button", name=title).click()
    answered(page)


def answered(page):
    expect(page.locator("#view:not(.stale)[aria-busy=false] .card").first).to_be_visible()


def analyse(page, text=None, targets=(), picture=None):
    if text:
        write(page, text)
    if picture:
        choose_picture(page, picture.name, picture.read_bytes())
    for name in targets:
        add_target(page, name)
    page.click("#analyse")
    answered(page)


def analyse_coffee(page):
    analyse(page, TWEET, ["espresso, spoon"], COFFEE)


def exported(page):
    return json.loads(saved(page, "JSON").read_text())


class Held:
    """Keeps the page's uploads, or its questions of one name, from the server until `release`."""

    def __init__(self, page, name):
        if FIREFOX and name != "upload":
            pytest.skip("Playwright sees no request's body in a stock Firefox.")
        self.page, self.routes, self.holding = page, [], True
        questions = page.evaluate(
            "gradio_config.dependencies.map(each => [each.api_name, each.id])"
        )
        self.number = dict(questions).get(f"page_{name}")
        page.route("**/upload" if name == "upload" else "**/queue/join", self._take)

    def _take(self, route):
        ours = self.number is None or route.request.post_data_json["fn_index"] == self.number
        if self.holding and ours:
            self.routes.append(route)
        else:
            route.fallback()

    def first(self):
        """Wait until one is held, and let the later ones through."""
        while not self.routes:
            self.page.wait_for_timeout(20)
        self.holding = False

    def release(self):
        self.holding = False
        for route in self.routes:
            route.continue_()


def assert_same(answer, result):
    expected = result.to_dict()
    assert (answer.keys(), answer["caption"]) == (expected.keys(), expected["caption"])
    assert answer["similarity"] == pytest.approx(expected["similarity"], abs=1e-4)
    for ours, theirs in zip(answer["targets"], expected["targets"], strict=True):
        assert ours["probabilities"] == pytest.approx(theirs["probabilities"], abs=1e-4)
        np.testing.assert_allclose(ours["attention"], theirs["attention"], atol=1e-4)
