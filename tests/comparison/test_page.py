"""The comparison's pages in a real browser."""

from itertools import pairwise

import pytest
from playwright.sync_api import expect

from midas.comparison.documents import as_page
from tests.comparison.samples import comparison, models
from tests.report.samples import HOSTILE
from tests.report.test_page import PHONE, browser, visit  # noqa: F401

PAGES = {"strategies": comparison, "models": models}


@pytest.fixture
def show(visit):  # noqa: F811
    return lambda compared: visit(as_page(compared), viewport=PHONE)


@pytest.mark.parametrize("name", [HOSTILE, "W" * 200, "نموذج صغير"], ids=["markup", "long", "rtl"])
@pytest.mark.parametrize("kind", PAGES)
def test_a_name_stays_text_and_the_page_fits_a_phone(show, kind, name):
    page = show(PAGES[kind](name))
    assert page.title().startswith("MIDAS")
    assert page.locator("script, img").count() == 0
    assert name in page.locator("h1").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_phone_shows_winner_gain_and_verdict_without_scrolling(show):
    page = show(comparison())
    line = page.locator("li", has_text="race")
    for shown in (page.get_by_text("race wins"), line.get_by_text("+27.4"), line.locator(".badge")):
        expect(shown).to_be_in_viewport(ratio=1)
    assert line.locator(".badge").inner_text() == "better"


def test_each_run_is_linked_beside_the_page(show, tmp_path):
    compared = comparison("my:strategy #1")
    links = show(compared).locator("main a").evaluate_all("all => all.map(link => link.href)")
    runs = [run for line in compared.strategies for run in line.runs]
    assert links == [(tmp_path / run / "report.html").as_uri() for run in runs]


@pytest.mark.parametrize("costs", [(0.02, 0.06, 0.4, 2.5), (0, 0.001, 0.002, 0.004)])
def test_the_chart_sets_quality_against_cost(show, costs):
    page = show(models(costs=costs))
    present, *options = (each.bounding_box() for each in page.locator(".plot circle").all())
    across = [box["x"] for box in (*options, present)]
    assert all(right - left > 20 for left, right in pairwise(across))
    assert options[0]["y"] > options[1]["y"] > present["y"] > options[2]["y"]
    badge = page.locator("li", has_text="openai/medium").locator(".badge")
    assert badge.inner_text() == "cheapest that is no worse"
