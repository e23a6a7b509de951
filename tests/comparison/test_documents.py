from rich.console import Console

from midas.comparison.documents import as_markdown, as_page, for_terminal
from tests.comparison.samples import comparison, models
from tests.report.samples import changed

CELLS = ["41.5 ± 1.2", "+27.4", "+20.1 to +34.0", "315,200 ± 12,400", "252 ± 31", "47.3", "0.71"]


def printed(table):
    console = Console(width=120, color_system=None)
    with console.capture() as capture:
        console.print(table)
    return capture.get()


def test_all_three_forms_show_the_same_cells():
    compared = comparison()
    table = printed(for_terminal(compared))
    for form in (table, as_markdown(compared), as_page(compared)):
        assert [cell for cell in [*CELLS, "race wins"] if cell not in form] == []


def test_markdown_has_a_line_for_each_strategy_with_the_objective_first():
    heading, _, first, second = as_markdown(comparison()).splitlines()[2:6]
    assert heading.startswith("| Strategy | rouge1 | Gain | Verdict |")
    assert first.startswith("| zero-shot | 14.1 ± 0.4 | – | – | – | – |")
    assert second.startswith("| race | 41.5 ± 1.2 | +27.4 | better |")


def test_a_name_stays_text_in_markdown():
    markdown = as_markdown(comparison("a|b\n<i> [c](d) _e_"))
    assert r"| a\|b \<i\> \[c\](d) \_e\_ |" in markdown


def test_a_name_stays_text_in_a_terminal():
    compared = changed(comparison("[/red]:smile:\x1b[2J"), objective="[/bold]")
    text = printed(for_terminal(compared))
    assert "[/red]:smile:" in text
    assert "[/bold]" in text
    assert "\x1b" not in text


def test_one_strategy_with_one_seed_claims_no_deviation_and_charts_no_gain():
    compared = comparison()
    page = as_page(changed(compared, seeds=(0,), strategies=compared.strategies[:1]))
    assert "1 seed, on 100 test rows" in page
    assert "deviation" not in page
    assert "<svg" not in page


def test_all_three_forms_show_each_models_cost_and_standing():
    compared = models()
    cells = ["$0.40", "$2.50", "43.0", "−1.0 to +7.0", "no worse", "is the cheapest"]
    for form in (printed(for_terminal(compared)), as_markdown(compared), as_page(compared)):
        assert [cell for cell in cells if cell not in form.replace("\\", "")] == []
