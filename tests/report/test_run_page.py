import re

import pytest

from midas.prompt.template import Examples, Prompt
from midas.report.run_page import render_run
from midas.result import Conflict, Corrections, JudgeCheck, RuleWorth
from midas.style.policy import Policy
from midas.style.wording_rules import Language
from tests.report import samples
from tests.report.reading import section
from tests.report.samples import changed, finished_run, with_result


def with_test(**changes):
    return samples.with_test(finished_run(), **changes)


def test_the_sections_run_from_the_verdict_to_the_checks():
    sections = re.findall(r'<section id="(\w+)"', render_run(samples.structured_run()))
    assert " ".join(sections) == "verdict prompt scores fields rules search candidates rows checks"


def test_the_verdict_comes_with_its_gain_interval_costs_and_notes():
    verdict = section(finished_run(), "verdict")
    assert verdict.startswith(
        "Better than the seed The new prompt is better, and costs 4.0 times as much to run."
    )
    for fact in ("14.1 → 41.5", "+27.4", "+20.1 to +34.0", "for $0.41", "The test set is small."):
        assert fact in verdict


def test_groups_and_corrections_stand_beside_the_verdict():
    corrections = Corrections(rows=12, right_before=1, right_after=9)
    verdict = section(with_result(with_test(groups=3), corrections=corrections), "verdict")
    assert "Score on 4 unseen rows in 3 groups" in verdict
    assert "Corrected rows right Learned from 1 → 9 of 12" in verdict
    assert "group" not in section(with_test(groups=4), "verdict")


def test_an_unclear_verdict_promises_nothing():
    verdict = section(with_test(verdict="unclear", gain=2, interval=(-5.3, 9.3)), "verdict")
    assert verdict.startswith("No clear difference The new prompt is not clearly better")
    assert "It includes zero, so the difference may be chance." in verdict


@pytest.mark.parametrize("verdict", ["worse", "unclear"])
def test_a_prompt_that_was_turned_down_is_never_called_the_winner_or_offered(verdict):
    detail = samples.turned_down(verdict)
    assert "The seed prompt is kept" in section(detail, "verdict")
    assert "The search's pick would cost 4.0 times as much" in section(detail, "verdict")
    prompt = section(detail, "prompt")
    assert "Copy Test score 14.1 · 96 tokens a row Summarise the ticket." in prompt
    assert "From the seed to the search's pick" in prompt
    assert "Seed (kept) Search's pick" in section(detail, "scores")
    assert "#4 examples Search's pick" in section(detail, "candidates")
    assert "winner" not in render_run(detail).lower()


def test_a_rejected_suffix_lends_no_figure_to_the_prompt_that_is_kept():
    detail = samples.suffix_rejected()
    verdict = section(detail, "verdict")
    assert verdict.startswith("With the suffix: better than the seed The suffix lowered a score")
    for fact in ("14.1 → 43.0", "96 → 131 tokens", "Gain with the suffix, which scored 41.5 +27.4"):
        assert fact in verdict
    assert "Copy Test score 43.0" in section(detail, "prompt")
    assert "Be faithful" not in section(detail, "prompt")
    assert "Search's pick Prompt before the suffix (kept) rouge1" in section(detail, "scores")


def test_a_seed_that_stayed_in_the_lead_is_not_compared_with_itself():
    seed = samples.figures(samples.SEED, 14.1, 96)
    detail = samples.keeping(with_test(prompts={"seed": seed, "best": seed}), samples.SEED)
    assert section(detail, "verdict").startswith("No change The seed prompt is kept")
    assert "→" not in section(detail, "verdict")
    assert "Measure Seed rouge1 objective 14.1 rouge2" in section(detail, "scores")
    assert "Before" not in section(detail, "rows")


def test_under_a_winner_that_retrieves_copy_offers_the_static_prompt_with_its_own_score():
    prompt = section(finished_run(), "prompt")
    assert "The winner cannot be pasted Test score 41.5" in prompt
    assert "3 similar examples, from 40 of your rows" in prompt
    assert "midas export RUN --format python" in prompt
    assert prompt.count("Copy") == 1
    assert "ready to paste Copy Test score 34.2 · 131 tokens a row Name the fault" in prompt
    assert "can be pasted scores 34.2" in section(finished_run(), "verdict")


def test_fixed_examples_are_part_of_the_text_to_copy():
    fixed = samples.PLAIN.but(examples=Examples(mode="fixed", k=2))
    prompt = section(samples.keeping(samples.unfinished_run(), fixed), "prompt")
    assert prompt.count("[assistant] Issue: ") == 2
    assert "It holds 2 of your rows as examples." in prompt


def test_changes_in_every_message_are_shown_with_removals_and_conflicts():
    def chat(middle):
        turns = [("user", "Hello"), ("assistant", middle), ("user", "{input}")]
        return Prompt(messages=[{"role": role, "content": text} for role, text in turns])

    seed, best = (samples.figures(chat(word), 10, 100) for word in ("Howdy", "Welcome"))
    detail = with_result(
        samples.keeping(with_test(prompts={"seed": seed, "best": best}), best.prompt),
        removed=("Never joke.",),
        conflicts=(Conflict(rule="Use 9 words.", sentence="Use 5 words."),),
    )
    assert "<del>Howdy</del><ins>Welcome</ins>" in render_run(detail)
    prompt = section(detail, "prompt")
    assert re.search("Removed or reworded from your prompt .* Never joke.", prompt)
    assert "You wrote: Use 5 words. The references' rule: Use 9 words." in prompt


def test_each_tested_prompt_has_one_column():
    scores = section(finished_run(), "scores")
    assert "Seed Winner Best static prompt rouge1 objective 14.1 41.5 34.2 rouge2" in scores
    assert "Tokens a row 96 388 131" in scores


def test_failed_and_cut_off_outputs_are_counted_beside_the_scores():
    scores = section(samples.with_failed_rows(), "scores")
    assert "Rows without an output 0 1 0 Outputs cut off 0 2 0" in scores


def test_the_counts_of_test_rows_add_up():
    checks = section(samples.with_failed_rows(), "checks")
    assert re.search(r"Test 12 .* in the verdict 4 Left out: \D+ 2 Not run: \D+ 6", checks)
    assert "The winner gave no output on 1 test row, scored as 0." in checks


def test_a_failed_row_is_not_held_against_a_rule():
    assert 'Start with "Issue: ". 100% 25% 67%' in section(samples.with_failed_rows(), "rules")


def test_a_run_too_small_for_a_test_says_that_it_has_no_verdict():
    detail = with_result(samples.unfinished_run(), finished=True, split_sizes={"train": 8})
    assert section(detail, "verdict").startswith("No verdict There is no verdict: too few rows")
    assert "there are no test rows" in section(detail, "rows")


def test_rules_come_with_their_worth_and_whether_they_stayed():
    worth = [
        RuleWorth(rule=rule, gain=gain, error=1.25, rows=24)
        for rule, gain in {"Be warm.": -0.5, "Name the site.": 8}.items()
    ]
    kept = samples.keeping(samples.unfinished_run(), samples.PLAIN.but(guidance=(worth[1].rule,)))
    rules = section(with_result(kept, rule_worth=worth), "rules")
    assert "Name the site. +8.0 ± 1.2 24 yes Be warm. −0.5 ± 1.2 24 no" in rules


def test_each_field_is_shown_before_and_after_with_its_confusions():
    fields = section(samples.structured_run(), "fields")
    assert "Field Seed Winner Change priority 40.0 90.0 +50.0 topics 50.0 100.0 +50.0" in fields
    assert "priority wrong rows: 2 → 0" in fields
    assert "Seed Reference high low high 0 2 low 0 2 Winner" in fields


def test_true_or_false_fields_take_one_line_each():
    fields = section(samples.structured_run(), "fields")
    assert "topics.topic_9 2 2 → 0 0 → 0" in fields
    assert fields.count("Reference") == 2


def test_many_labels_get_their_commonest_mistakes_in_place_of_a_table():
    fields = section(samples.structured_run([f"c{n:02}" for n in range(77)], 0), "fields")
    assert "among 77 labels Reference → output Seed Winner c01 → c00 2 0" in fields
    assert fields.count("→ c00") == 15


def test_an_unknown_price_is_not_shown_as_free():
    tested = finished_run().result.test.prompts
    detail = with_test(prompts={name: each.but(usd_per_row=None) for name, each in tested.items()})
    detail = with_result(detail, usage=changed(detail.result.usage, usd=None))
    assert "Cost to run 96 → 388 tokens a row" in section(detail, "verdict")
    assert "315,200 tokens" in section(detail, "verdict")
    assert "$" not in section(detail, "verdict") + section(detail, "scores")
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
    detail = samples.unfinished_run()
    verdict = section(detail, "verdict")
    assert verdict.startswith("Run not finished")
    assert "Search score on 12 rows 44.0 Not a test score" in verdict
    assert "not a test score" in section(detail, "search")


def test_a_run_that_has_just_started_has_a_page():
    assert "No prompt has been tried yet." in section(samples.just_started_run(), "candidates")


def test_candidates_come_with_critiques_reasons_and_aspects():
    candidates = section(finished_run(), "candidates")
    assert "The critique of #1 that led to it - Length: outputs run long" in candidates
    assert "30.0 on 12 search rows Behind: -4 ± 2 on 12 rows" in candidates
    assert "#1 seed 15.0 on 12 search rows Lost the lead to #4, which has 44.0" in candidates
    assert "each aspect. Length 1" in candidates


def test_a_candidate_without_a_reason_is_set_against_the_winner():
    said = "30.0 on 12 search rows Not chosen over #4, which has 44.0 on 12 search rows"
    assert said in section(finished_run(), "candidates")


def test_rows_come_with_a_tally_and_the_judges_reasons():
    rows = section(finished_run(), "rows")
    assert "2 rows improved, 2 got worse and 0 stayed level" in rows
    assert "After 15.0 Slow export Why this score No prefix." in rows


def test_checks_show_the_judge_failures_and_spending():
    checks = section(with_test(failed_rows=3), "checks")
    for fact in (
        "hardly notices an invented fact",
        "3 test rows failed",
        "Unparsable 2",
        "Rate limit 7",
    ):
        assert fact in checks
    assert "Critic 12 21,000 2,200 $0.25" in checks


def test_a_blind_judge_is_said_to_have_failed():
    check = JudgeCheck(reference=100, unrelated=100, blind=True)
    checks = section(with_result(finished_run(), judge_check=check), "checks")
    assert re.search("judge check Failed .* cannot tell a reference from an unrelated text", checks)
