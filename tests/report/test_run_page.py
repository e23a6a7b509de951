import html
import re

from midas.report.run_page import render_run
from midas.result import JudgeCheck
from midas.style.policy import Policy
from midas.style.wording_rules import Language
from tests.report import samples
from tests.report.samples import changed, finished_run, with_result


def section(detail, name):
    """The words of one section, as a reader meets them."""
    markup = re.search(rf'<section id="{name}".*?</section>', render_run(detail), re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def with_test(**changes):
    detail = finished_run()
    return with_result(detail, test=changed(detail.result.test, **changes))


def test_the_sections_run_from_the_verdict_to_the_checks():
    sections = re.findall(r'<section id="(\w+)"', render_run(finished_run()))
    assert sections == ["verdict", "prompt", "rules", "search", "family", "rows", "checks"]


def test_the_verdict_comes_with_its_gain_interval_cost_and_notes():
    verdict = section(finished_run(), "verdict")
    assert verdict.startswith("Better than the seed The new prompt is better than the seed.")
    for fact in ("14.1 → 41.5", "+27.4", "+20.1 to +34.0", "$0.41", "The test set is small."):
        assert fact in verdict


def test_an_unclear_verdict_says_what_the_rows_could_show():
    verdict = section(with_test(verdict="unclear", gain=2, interval=(-5.3, 9.3)), "verdict")
    assert "No clear difference" in verdict
    assert "could show a gain of 7.3" in verdict


def test_a_worse_prompt_is_never_called_the_winner_or_offered_for_copying():
    worse = with_test(verdict="worse", gain=-6, interval=(-9, -2))
    detail = with_result(worse, prompt=samples.ready(samples.SEED))
    prompt = section(detail, "prompt")
    assert "Template Copy Summarise the ticket." in prompt
    assert "From the seed to the search's pick" in prompt
    assert "#4 examples Search's pick" in section(detail, "family")
    assert "winner" not in render_run(detail).lower()


def test_a_winner_without_examples_is_shown_once():
    prompts = finished_run().result.test.prompts
    detail = with_test(prompts=prompts | {"without_examples": prompts["best"]})
    assert "without examples" not in section(detail, "prompt")


def test_the_best_prompt_without_examples_stands_beside_the_winner():
    prompt = section(finished_run(), "prompt")
    assert "Seed Winner Best without examples rouge1 objective 14.1 41.5 34.2" in prompt
    assert "Tokens per row 96 388 131" in prompt
    assert "also shows rows of your data: 3 similar examples" in prompt


def test_each_metric_is_shown_before_and_after_suffix_tuning():
    prompts = {
        "best": samples.figures(samples.BEST, 42, 400),
        "before_suffix": samples.figures(samples.PLAIN, 38, 380),
    }
    prompt = section(with_test(prompts=prompts), "prompt")
    assert "Before suffix tuning Winner rouge1 objective 38.0 42.0 rouge2 19.0 21.0" in prompt


def test_an_unknown_price_is_not_shown_as_free():
    detail = with_test(prompts={"best": samples.figures(samples.BEST, 42, 400, usd=None)})
    detail = with_result(detail, usage=changed(detail.result.usage, usd=None))
    assert "315,200 tokens" in section(detail, "verdict")
    assert "$" not in section(detail, "verdict") + section(detail, "prompt")
    assert "Total 812 301,000 14,200 no price" in section(detail, "checks")


def test_rules_show_how_often_references_seed_and_winner_keep_them():
    rules = section(finished_run(), "rules")
    assert 'References Seed Winner Start with "Issue: ". 100% 25% 75%' in rules
    assert "Leave out greetings." in rules


def test_a_rule_that_could_judge_no_output_is_not_shown_as_kept():
    rows = (samples.row(1, "Hello", "1", "2", 0, reference="3"),)
    policy = Policy(measured=(Language(language="English"),))
    assert section(changed(finished_run(), rows=rows, policy=policy), "rules").endswith("– – –")


def test_before_the_test_rules_show_their_support():
    detail = changed(samples.just_started_run(), policy=finished_run().policy)
    assert 'Rule References Start with "Issue: ". 97%' in section(detail, "rules")


def test_a_run_in_progress_shows_estimates_and_no_verdict():
    detail = with_result(changed(finished_run(), rows=()), test=None, finished=False)
    verdict = section(detail, "verdict")
    assert verdict.startswith("Not tested yet Run not finished")
    assert "44.0 A search estimate on train and dev rows, not a test score" in verdict
    assert "not test scores" in section(detail, "search")


def test_a_run_that_has_just_started_has_a_page():
    assert "No prompt has been tried yet." in section(samples.just_started_run(), "family")


def test_candidates_come_with_critiques_reasons_and_aspects():
    family = section(finished_run(), "family")
    assert "The critique of #1 that led to it - Length: outputs run long" in family
    assert "Dropped: behind the leader on 12 rows" in family
    assert family.endswith("Length 1")


def test_rows_come_with_a_tally_and_the_judges_reasons():
    rows = section(finished_run(), "rows")
    assert "2 rows improved, 2 got worse and 0 stayed level" in rows
    assert "After 15.0 Slow export The judge's reasons No prefix." in rows


def test_checks_show_the_judge_failures_and_spending():
    checks = section(with_test(failed_rows=3), "checks")
    for fact in ("lenient on invented facts", "3 test rows failed", "Unparsable 2", "Rate limit 7"):
        assert fact in checks
    assert "Critic 12 21,000 2,200 $0.25" in checks


def test_a_blind_judge_is_called_blind():
    check = JudgeCheck(reference=100, unrelated=100, blind=True)
    assert "judge check Blind" in section(with_result(finished_run(), judge_check=check), "checks")
