"""The table tab: its runs and their store, and then the tab itself in a real browser."""

import csv
import datetime
import re
import threading
import time
from unittest.mock import MagicMock

import pytest
from playwright.sync_api import expect

from benchmarks.served import serving
from demo import table_runs
from demo.table_runs import Run, Runs
from demo.table_store import Store
from demo.uploads import ExpiredError
from itmsc.bulk import Findings, Job, Record, Table, parse_brands
from tests.browser import COFFEE, add_file, saved
from tests.post_tab import example

pytest_plugins = ["tests.browser"]

SPANISH = "Me encanta Nike pero los precios son demasiado altos para mí"
POSTS = f"""when;said;file
2026-01-05;nothing to see;
2026-01-05;<b>Café</b> by #BoycottNike;coffee.jpg
2026-01-07;{SPANISH};
2026-01-08;Adidas and Nike;gone.jpg
""".encode("cp1252")
SLOW = b"text,target\n" + (b"my espresso " * 60 + b"," + b"my;" * 30 + b"\n") * 400


def timeline(tmp_path, moments):
    store = Store(tmp_path / "store")
    found = Findings([{"target": "Nike", "label": "negative", "negative": 1}])
    with store.writing() as database:
        for post, text in enumerate(moments):
            moment = text and datetime.datetime.fromisoformat(text)
            store.add(database, post, Record(post, {}, {}), moment, found)
    return store.timeline("NIKE")


@pytest.mark.parametrize(
    ("moments", "unit", "counts"),
    [
        (["2026-01-01 09:59", "2026-01-01 11:00", None], "hour", [1, 0, 1]),
        (["2026-01-01", "2026-01-03", "2026-01-03"], "day", [1, 0, 2]),
        (["2025-12-31", "2026-03-11"], "week", [1, *[0] * 9, 1]),
        (["2024-01-31", "2026-01-01"], "month", [1, *[0] * 23, 1]),
        (["0001-01-01", "9999-12-31"], "year", [1, 1]),
    ],
)
def test_the_periods_suit_the_dates_and_keep_their_gaps(tmp_path, moments, unit, counts):
    chart = timeline(tmp_path, moments)
    assert (chart["unit"], chart["undated"]) == (unit, moments.count(None))
    assert [period["counts"].total() for period in chart["periods"]] == counts


@pytest.fixture
def path(tmp_path, monkeypatch):
    """An uploaded table."""
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    (tmp_path / "upload").mkdir()
    (tmp_path / "upload/posts.csv").write_text("text\nhello\n")
    return tmp_path / "upload/posts.csv"


@pytest.mark.parametrize(("others_wait", "posts"), [(False, 1), (True, 0)])
def test_an_abandoned_run_gives_way_only_to_another(path, monkeypatch, others_wait, posts):
    monkeypatch.setattr(table_runs, "_ABANDONED_SECONDS", -1)
    run = Run(Table(path), Job(brands=parse_brands("Nike")), [])
    run.analyse(MagicMock(), lambda: others_wait)
    run.end("stopped")
    assert run.status()["done"] == posts


def test_runs_wait_in_line_and_a_failure_stops_no_other(path):
    release = threading.Event()

    def fail(*_, **__):
        release.wait(30)
        raise RuntimeError

    runs = Runs(MagicMock(run=fail))
    for name in ("first", "second", "third", "third"):
        runs.start(name, Table(path), Job(), [])
    assert [runs.status(name)["ahead"] for name in ("first", "second", "third")] == [0, 1, 2]
    runs.stop("second")
    assert (runs.status("second")["state"], runs.status("third")["ahead"]) == ("stopped", 1)
    release.set()
    while runs.find("third").active:
        time.sleep(0.01)
    assert runs.status("third")["state"] == "failed"
    path.unlink()
    with pytest.raises(ExpiredError, match="has ended"):
        runs.status("third")


@pytest.fixture(scope="module")
def server(mini_checkpoint):
    with serving(ITMSC_MODEL=str(mini_checkpoint), ITMSC_MAX_ROWS="400") as running:
        yield running


def open_tab(page):
    page.get_by_role("tab", name="A table of posts").click()
    return page.locator("#table-view")


def analyse(page, name, content):
    add_file(page, "table-file", name, content)
    page.get_by_role("button", name="Analyse the table").click()


def pick(page, label, option):
    page.get_by_label(label, exact=True).select_option(option)


def test_columns_are_chosen_and_results_filtered_charted_and_opened(page):
    view = open_tab(page)
    add_file(page, "table-file", "posts.csv", POSTS)
    add_file(page, "table-pictures", "coffee.jpg", COFFEE.read_bytes())
    expect(page.locator("#table-columns")).to_contain_text("Choose the column")
    expect(page.locator("#table-columns .preview")).to_contain_text("<b>Café</b>")
    pick(page, "Text column", "said")
    page.get_by_label("Targets to follow").fill("Nike, Adidas\nPuma")
    page.get_by_role("button", name="Analyse the table").click()
    expect(page.locator("#table-tab")).to_contain_text("Choose the column that names the pictures")
    pick(page, "Picture column", "file")
    pick(page, "Date column", "when")
    page.get_by_role("button", name="Analyse the table").click()

    expect(view).to_contain_text("Results for posts.csv")
    expect(view).to_contain_text("1 missing or unusable picture, 2 of 4 posts not judged")
    expect(view.get_by_label("Puma: 0 negative, 0 neutral, 0 positive")).to_be_attached()
    expect(view.locator(".timeline button")).to_have_count(4)
    rows = view.locator(".rows li")
    expect(rows.first).to_contain_text("<b>Café</b>")
    pick(page, "Sort", "newest")
    expect(rows.first).to_contain_text("Adidas and Nike")
    pick(page, "Show label", "not English")
    expect(rows).to_have_count(1)
    pick(page, "Show label", "")
    pick(page, "Show target", "Nike")
    expect(rows).to_have_count(4)
    with saved(page, "CSV").open(encoding="utf-8-sig") as file:
        assert [row["target"] for row in csv.DictReader(file)] == ["Nike", "Adidas", "Puma"] * 4

    view.get_by_role("button", name="Open Row 3, Nike").click()
    post = page.locator("#post-tab")
    expect(post.locator("textarea").first).to_have_value("<b>Café</b> by #BoycottNike")
    expect(post).to_contain_text("Row 3 of posts.csv")
    expect(post.locator(".heatmap")).to_have_count(1)


def test_results_never_stand_under_another_files_name(page):
    view = open_tab(page)
    analyse(page, "first.csv", b"text,target\nhi Ana,Ana\n")
    expect(view.locator(".rows li")).to_have_count(1)
    page.get_by_label("Targets to follow").fill("Ben")
    expect(page.locator("#table-tab")).to_contain_text("settings have changed")
    add_file(page, "table-file", "second.csv", b"text\n" + b"hi\n" * 401)
    expect(page.locator("#table-columns")).to_contain_text("400 posts at most")
    expect(view).to_be_hidden()
    page.get_by_role("button", name="Back to the results for first.csv").click()
    expect(page.locator("#table-file .zone")).to_have_text("first.csv")
    expect(view.locator(".rows li")).to_be_visible()


def test_a_run_is_found_again_is_waited_for_and_keeps_its_rows_when_stopped(page, phone):
    view, other = open_tab(page), open_tab(phone)
    add_file(phone, "table-file", "next.csv", b"text,target\nhi Ana,Ana\n")
    analyse(page, "slow.csv", SLOW)
    expect(view.locator("progress")).not_to_have_attribute("value", "0")
    phone.get_by_role("button", name="Analyse the table").click()
    expect(other).to_contain_text("number 2 in the queue")
    page.context.set_offline(True)
    expect(view).to_contain_text("No connection")
    page.context.set_offline(False)
    page.reload()
    expect(open_tab(page).locator("progress")).to_be_visible()
    page.get_by_role("button", name="Stop").click()
    expect(view).to_contain_text("Stopped. These results are for the first")
    assert 0 < len(saved(page, "JSONL").read_text().splitlines()) < 400 * 30
    expect(other.locator(".rows li")).to_have_count(1)

    page.evaluate("""() => {
        const kept = JSON.parse(sessionStorage["itmsc-table"]);
        kept.run.name += "0";
        sessionStorage["itmsc-table"] = JSON.stringify(kept);
    }""")
    page.reload()
    expect(open_tab(page)).to_contain_text("This run has ended")


def test_the_sample_fits_a_phone(phone):
    view = open_tab(phone)
    phone.get_by_role("button", name="Try a sample table").click()
    expect(phone.get_by_label("Picture column", exact=True)).to_have_value("image")
    phone.get_by_role("button", name="Analyse the table").click()
    expect(view).to_contain_text("0 errors, 0 missing or unusable pictures")
    view.locator(".timeline button").first.tap()
    expect(view).to_contain_text("2025-03-03: ")
    expect(phone.get_by_text("Add a table to see")).to_be_hidden()
    phone.get_by_text("Columns", exact=True).click()
    tops = [phone.locator(f"#table-{p}").bounding_box()["y"] for p in ("columns", "brands", "view")]
    assert tops == sorted(tops)
    assert phone.evaluate("document.documentElement.scrollWidth") <= 375
    assert view.get_by_role("button", name="Open").first.bounding_box()["height"] >= 44


def test_a_row_far_down_opens_with_its_answer_in_sight(phone):
    example(phone, "Two opinions")  # an earlier answer keeps the page long, so it stays scrolled
    view = open_tab(phone)
    phone.get_by_role("button", name="Try a sample table").click()
    phone.get_by_role("button", name="Analyse the table").click()
    view.get_by_role("button", name="Open Row 17").click()
    expect(phone.locator("#view .status")).to_contain_text("Row 17")
    expect(phone.locator("#view .tweet")).to_be_in_viewport()


def test_a_row_judged_in_another_language_opens_with_its_label(page):
    view = open_tab(page)
    page.get_by_label("Judge posts that are not in English").check()
    analyse(page, "spanish.csv", f"text,target\n{SPANISH},Nike\n".encode())
    label = view.locator(".rows .verdict").inner_text()
    view.get_by_role("button", name="Open Row 2").click()
    expect(page.locator("#view .card header .verdict")).to_have_text(label)


def test_supporting_words_do_not_read_as_a_phrase(page):
    view = open_tab(page)
    page.get_by_role("button", name="Try a sample table").click()
    expect(page.get_by_label("Picture column", exact=True)).to_have_value("image")
    page.get_by_label("Find the words behind each label").check()
    page.get_by_role("button", name="Analyse the table").click()
    expect(view.locator(".rows")).to_contain_text(re.compile(r"Supported by: “\S+”, “\S+”"))


def test_a_reload_returns_to_the_tab_that_was_open(page):
    view = open_tab(page)
    analyse(page, "first.csv", b"text,target\nhi Ana,Ana\n")
    expect(view.locator(".rows li")).to_be_visible()
    page.reload()
    view.get_by_role("button", name="Open Row 2").click()
    expect(page.locator("#view .card")).to_be_visible()
    page.reload()
    expect(page.locator("#view .card")).to_be_visible()
