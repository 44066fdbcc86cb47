"""Fixtures and steps for tests in a real browser, against one real `app.py`."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmarks.served import chromium, firefox, serving
from tests.miniature import ASSETS

FIREFOX = os.environ.get("ITMSC_TEST_BROWSER") == "firefox"
COFFEE = ASSETS / "coffee.jpg"
DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def server(mini_checkpoint):
    limits = {"ITMSC_MAX_UPLOAD_MB": "5", "ITMSC_MAX_ROWS": "400"}
    with serving(ITMSC_COMPARE=str(mini_checkpoint), **limits) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with firefox() if FIREFOX else chromium() as running:
        yield running


def _visit(browser, server, device):
    """The page, which must raise no error and ask nothing of another site."""
    context, faults = browser.new_context(**device), []
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "request",
        lambda r: r.url.startswith((server.url, "data:", "blob:")) or faults.append(r.url),
    )
    page.goto(server.url)
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def page(browser, server):
    yield from _visit(browser, server, DESKTOP)


@pytest.fixture
def phone(browser, server):
    yield from _visit(browser, server, PHONE)


def add_file(page, widget, name, content):
    page.set_input_files(f"#{widget} input", {"name": name, "mimeType": "", "buffer": content})
    expect(page.locator(f"#{widget} .field-head button").last).to_be_visible()


def saved(page, name):
    if FIREFOX:
        pytest.skip("Playwright sees no download in a stock Firefox.")
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Download {name}", exact=True).click()
    return Path(download.value.path())
