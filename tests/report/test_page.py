"""The pages in a real browser."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from midas.report.run_page import render_run
from tests.report import samples
from tests.report.samples import HOSTILE

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE = {"width": 375, "height": 700}
PAGES = {
    "finished": lambda: render_run(samples.finished_run()),
    "just started": lambda: render_run(samples.just_started_run()),
    "huge": lambda: render_run(samples.huge_run()),
    "hostile": lambda: render_run(samples.run_with_text(HOSTILE)),
    "unbroken words": lambda: render_run(samples.run_with_text("W" * 200)),
}


# Not for the whole session: Playwright keeps an event loop running, which asyncio.run refuses.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("chromium is not on PATH")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=OFFLINE, chromium_sandbox=not is_root
        )


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page from a file, and fails if it asks for anything else or logs an error."""
    file, requests, errors = tmp_path / "report.html", [], []

    def open_page(markup, **options):
        file.write_text(markup, encoding="utf-8")
        page = contexts.enter_context(browser.new_context(**options)).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error.message))
        page.goto(file.as_uri())
        return page

    with ExitStack() as contexts:
        yield open_page
    assert set(requests) == {file.as_uri()}
    assert errors == []


def row_titles(page):
    return page.locator(".row h3").all_inner_texts()


def open_everything(page):
    page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")


@pytest.mark.parametrize("name", PAGES)
def test_a_page_loads_nothing_and_fits_a_phone(visit, name):
    page = visit(PAGES[name](), viewport=PHONE)
    open_everything(page)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


@pytest.mark.parametrize(("name", "scripts"), [("hostile", 1)])
def test_hostile_text_stays_text(visit, name, scripts):
    page = visit(PAGES[name]())
    assert page.title().startswith("MIDAS")
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == scripts
    assert HOSTILE in page.locator("main").inner_text()


def test_the_security_policy_stops_markup_that_got_in(browser):
    markup = PAGES["finished"]().replace("<main>", '<main><script>document.title="ran"</script>')
    with browser.new_page() as page:
        page.set_content(markup)
        assert page.title().startswith("MIDAS")


def test_search_finds_every_word_in_any_case_and_script(visit):
    page = visit(PAGES["finished"]())
    searches = {"EXPORT prefix": ["Row 2"], "الدخول": ["Row 3"], "未着": ["Row 4"], "before": []}
    for words, titles in searches.items():
        page.get_by_role("searchbox").fill(words)
        assert row_titles(page) == titles
    expect(page.locator("#row-count")).to_have_text("No row has these words")


def test_rows_sort_by_regression_and_back(visit):
    page = visit(PAGES["finished"]())
    page.get_by_label("Sort").select_option(label="Largest regression first")
    assert row_titles(page) == ["Row 2", "Row 4", "Row 3", "Row 1"]
    page.get_by_label("Sort").select_option(label="As tested")
    assert row_titles(page) == ["Row 1", "Row 2", "Row 3", "Row 4"]


def test_many_rows_come_in_parts_but_all_are_searched_to_their_ends(visit):
    page = visit(PAGES["huge"]())
    assert len(row_titles(page)) == 10
    page.locator("#more-rows").press("Enter")
    expect(page.locator("#row-count")).to_have_text("Showing 60 of 500")
    expect(page.locator(".row").nth(10)).to_be_focused()
    page.locator("#row-search").fill("code499z")
    assert row_titles(page) == ["Row 499"]


def test_the_keyboard_copies_the_exact_template(visit):
    page = visit(PAGES["hostile"](), permissions=["clipboard-read", "clipboard-write"])
    button = page.locator("[data-copy=kept-template]")
    button.press("Enter")
    expect(button).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == f"{HOSTILE}\n{{input}}"


def test_without_a_clipboard_the_template_is_selected(visit):
    page = visit(PAGES["finished"]())
    page.evaluate("delete Navigator.prototype.clipboard")
    page.locator("[data-copy=kept-template]").click()
    assert page.evaluate("getSelection().toString()") == samples.BEST.template


def test_without_javascript_all_is_readable_and_no_control_is_dead(visit):
    page = visit(PAGES["finished"](), java_script_enabled=False)
    assert len(row_titles(page)) == 4
    assert page.locator("button, input, select").filter(visible=True).count() == 0
    page.locator("#candidate-2 > .candidate > summary").press("Enter")
    expect(page.get_by_text("outputs run long")).to_be_visible()


def test_the_page_follows_the_colour_scheme(visit):
    page = visit(PAGES["finished"](), color_scheme="light")
    expect(page.locator("body")).to_have_css("background-color", "rgb(250, 249, 246)")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 21, 20)")
