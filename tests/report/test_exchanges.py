import re

from hypothesis import given, settings
from hypothesis import strategies as st

from midas.prompt.template import Prompt
from midas.report.exchanges import longest_allowed
from midas.report.run_page import render_run
from tests.report import samples
from tests.report.reading import section


def test_a_request_stands_once_under_the_first_candidate_that_it_led_to():
    candidates = section(samples.finished_run(), "candidates")
    assert candidates.count("Here are six errors.") == 1
    shown = "edits/0 Request Here are six errors. Reply Name the fault. #4"
    assert re.search(f"#3 critic .* shown under #2 #2 critic .* {shown}", candidates)


def test_a_request_that_led_to_no_candidate_is_shown_too():
    candidates = section(samples.finished_run(), "candidates")
    assert re.search("Other requests .* DataPattern agent .* Read these rows", candidates)


def test_a_run_stored_without_its_requests_has_no_link_to_them():
    detail = samples.changed(samples.finished_run(), exchanges={})
    assert "was asked" not in section(detail, "candidates")


def test_300_long_proposals_make_a_small_page_with_the_winners_request_whole():
    def prompt(number):
        return Prompt(template="A production prompt. " * 700 + f"Edit {number}.\n\n{{input}}")

    def request(number):
        return f"Start {number}. " + "Here is a failed row. " * 2000 + f"End {number}."

    proposals = [
        samples.candidate(str(n), "0", prompt=prompt(n), steps=(f"step/{n}",)) for n in range(300)
    ]
    exchanges = {f"step/{n}": samples.exchanged(request(n), f"Reply {n}.") for n in range(300)}
    detail = samples.changed(samples.unfinished_run(), exchanges=exchanges)
    detail = samples.with_result(samples.keeping(detail, prompt(7)), candidates=proposals)
    page = render_run(detail)
    assert len(page) < 2_000_000
    assert request(7) in page
    assert re.search(r"Start 299\. .*[\d,]+ characters not shown.*End 299\.", page)
    assert "Reply 299." in page


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 50)), st.integers(0, 200))
def test_the_limit_is_the_highest_that_fits(lengths, room):
    def total(limit):
        return sum(min(length, limit) for length in lengths)

    limit = longest_allowed(lengths, room)
    assert total(limit) <= room
    assert total(limit) == sum(lengths) or total(limit + 1) > room
