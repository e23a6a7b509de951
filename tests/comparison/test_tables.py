from rich.console import Console

from midas.comparison.tables import comparison_markdown, comparison_table, render_comparison
from tests.comparison.samples import comparison
from tests.report.samples import changed

CELLS = ["41.5 ± 1.2", "+27.4", "+20.1 to +34.0", "315,200 ± 12,400", "252 ± 31", "47.3", "0.71"]


def printed(table):
    console = Console(width=80, color_system=None)
    with console.capture() as capture:
        console.print(table)
    return capture.get()


def test_all_three_forms_show_the_same_cells():
    compared = comparison()
    table = printed(comparison_table(compared))
    for form in (table, comparison_markdown(compared), render_comparison(compared)):
        assert [cell for cell in CELLS if cell not in form] == []


def test_markdown_has_a_line_for_each_strategy_with_the_objective_first():
    heading, _, first, second = comparison_markdown(comparison()).splitlines()[:4]
    assert heading.startswith("| Strategy | rouge1 | exact_match | Gain |")
    assert first.startswith("| zero-shot | 14.1 ± 0.4 | – | – | – | – |")
    assert second.startswith("| race | 41.5 ± 1.2 | 8.0 | +27.4 |")


def test_a_name_stays_text_in_markdown():
    markdown = comparison_markdown(comparison("a|b\n<i> [c](d) _e_"))
    assert r"| a\|b \<i\> \[c\](d) \_e\_ |" in markdown


def test_a_name_stays_text_in_a_terminal():
    compared = changed(comparison("[/red]:smile:\x1b[2J"), objective="[/bold]")
    text = printed(comparison_table(compared))
    assert "[/red]:smile:" in text
    assert "[/bold]" in text
    assert "\x1b" not in text


def test_one_strategy_with_one_seed_claims_no_deviation_and_charts_no_gain():
    compared = comparison()
    page = render_comparison(changed(compared, seeds=(0,), strategies=compared.strategies[:1]))
    assert "1 seed, on 100 test rows" in page
    assert "deviation" not in page
    assert "<svg" not in page
