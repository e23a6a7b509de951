"""The pages in a real browser."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from midas.prompt.template import Prompt
from midas.report.run_page import render_run
from tests.report import samples
from tests.report.samples import HOSTILE

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
PHONE = {"width": 375, "height": 700}
LAPTOP = {"width": 1280, "height": 650}
ARABIC = "لا أستطيع تسجيل الدخول (خطأ 403)."
PAGES = {
    "finished": lambda: render_run(samples.finished_run()),
    "just started": lambda: render_run(samples.just_started_run()),
    "unfinished": lambda: render_run(samples.unfinished_run()),
    "worse": lambda: render_run(samples.turned_down()),
    "failed rows": lambda: render_run(samples.with_failed_rows()),
    "judged": lambda: render_run(samples.judged_without_references()),
    "structured": lambda: render_run(samples.structured_run()),
    "right to left": lambda: render_run(samples.run_with_text(ARABIC)),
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
    expect(page.locator("#row-count")).to_have_text("No row matches")


def test_matches_are_unfolded_and_marked_until_the_search_changes(visit):
    long = "Filler text. " * 50 + "Ｃafé <b>Straße</b> 😀 cafe\u0301"
    rows = (samples.row(1, long, "a", "b", 0), samples.row(2, "Other", "a", "b", 0))
    page = visit(render_run(samples.changed(samples.finished_run(), rows=rows)))
    page.get_by_role("searchbox").fill("café <b>strasse")
    marks = page.locator("mark").filter(visible=True)
    assert marks.all_inner_texts() == ["Ｃafé", "<b>Straße", "cafe\u0301"]
    page.get_by_role("searchbox").fill("")
    assert page.locator("mark, .fold[open], .text b").count() == 0
    assert page.locator(".fold .text").text_content() == long


def test_a_rows_number_finds_it_ahead_of_rows_that_hold_the_number(visit):
    rows = (samples.row(1, "Order 27", "a", "b", 0), samples.row(27, "Hello", "a", "b", 0))
    page = visit(render_run(samples.changed(samples.finished_run(), rows=rows)))
    searches = {"27": ["Row 27", "Row 1"], "row 27": ["Row 27"], "#1": ["Row 1"]}
    for words, titles in searches.items():
        page.get_by_role("searchbox").fill(words)
        assert row_titles(page) == titles


def test_filters_find_rows_that_got_worse_or_failed(visit):
    page = visit(PAGES["failed rows"]())
    page.get_by_label("Show").select_option(label="Got worse")
    assert row_titles(page) == ["Row 1", "Row 2", "Row 4"]
    page.get_by_label("Show").select_option(label="Failed or flagged")
    assert row_titles(page) == ["Row 1"]
    expect(page.get_by_text("Failed: too long")).to_be_visible()
    page.get_by_role("link", name="8 of 12 test rows").click()
    expect(page.get_by_text("Not run: the budget did not pay")).to_be_in_viewport()


@pytest.mark.parametrize("viewport", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_the_cost_to_run_shows_without_scrolling_however_long_the_summary(visit, viewport):
    detail = samples.with_result(samples.finished_run(), summary="A long summary. " * 200)
    cost = visit(render_run(detail), viewport=viewport).locator("#running-cost")
    expect(cost).to_be_in_viewport(ratio=1)
    expect(cost).to_contain_text("$0.19 → $0.78 96 → 388 tokens a row", use_inner_text=True)


def test_after_a_loss_the_first_screen_says_to_keep_the_seed_and_copy_gives_it(visit):
    page = visit(PAGES["worse"](), viewport=PHONE)
    expect(page.get_by_text("Worse than the seed")).to_be_in_viewport()
    assert page.title() == "MIDAS report: " + page.locator("h1").inner_text()
    assert "The seed prompt is kept" in page.title()
    assert page.locator("#pasted-text").text_content() == samples.SEED.template


def test_an_unfinished_run_shows_no_test_figure_and_no_dead_link(visit):
    page = visit(PAGES["unfinished"]())
    expect(page.get_by_text("Run not finished")).to_be_in_viewport()
    expect(page.locator("#pasted .own-figures")).to_have_text("Not tested")
    targets = page.locator("a").evaluate_all("all => all.map(link => link.hash)")
    assert {page.locator(target).count() for target in targets} == {1}


def test_a_verdict_that_rests_on_the_judge_leads_to_its_check(visit):
    page = visit(PAGES["judged"]())
    page.get_by_role("link", name="Rests on the judge alone").click()
    expect(page.get_by_text("hardly notices a single broken rule")).to_be_in_viewport()
    assert page.locator(".row dt", has_text="Reference").count() == 0


def test_right_to_left_text_keeps_its_direction_when_marked(visit):
    page = visit(PAGES["right to left"]())
    page.get_by_role("searchbox").fill(ARABIC.split()[0])
    output = page.locator(".row dl > :last-child .text").first
    expect(output).to_have_css("direction", "rtl")
    box, first_word = output.bounding_box(), output.locator("mark").first.bounding_box()
    assert first_word["x"] + first_word["width"] == pytest.approx(box["x"] + box["width"], abs=2)
    expect(page.locator("#removed li bdi")).to_have_css("direction", "rtl")


def test_a_shared_request_is_folded_and_its_link_opens_it(visit):
    page = visit(PAGES["finished"]())
    request = page.get_by_text("Here are six errors.")
    expect(request).to_be_hidden()
    page.locator("#candidate-3 summary").click()
    page.locator("#candidate-3").get_by_role("link").click()
    expect(request).to_be_in_viewport()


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


def test_the_keyboard_copies_the_exact_prompt(visit):
    prompt = Prompt(template=f"\n  {HOSTILE}\r\n{{input}}", system="Be brief.")
    markup = render_run(samples.keeping(samples.unfinished_run(), prompt))
    page = visit(markup, permissions=["clipboard-read", "clipboard-write"])
    button = page.locator("[data-copy=pasted-text]")
    button.press("Enter")
    expect(button).to_have_text("Copied")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == f"[system]\nBe brief.\n\n[user]\n{prompt.template}"


def test_without_a_clipboard_the_static_prompt_is_selected(visit):
    page = visit(PAGES["finished"]())
    page.evaluate("delete Navigator.prototype.clipboard")
    page.locator("[data-copy=pasted-text]").click()
    assert page.evaluate("getSelection().toString()") == samples.PLAIN.template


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
