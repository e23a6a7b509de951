"""What holds for each of the papers' strategies and baselines."""

from collections import Counter

import pytest

from midas.errors import RunError
from midas.store.folder import StoredRun
from tests.provider import SECRET_RULE
from tests.scripted import Models, failure

SEARCHES = ["midas", "crispo", "opro", "zera"]
ALL = [*SEARCHES, "zero-shot", "few-shot"]
KEPT, RULE = "Never promise a refund.", "Say no dates."


def endless(strategy, **budget):
    never_content = {"good_enough": 101} if strategy == "zera" else {}
    return {strategy: {"iterations": 500} | never_content, "budget": budget}


def mentions(seen, rows):
    return any(row.input in seen.text for row in rows)


@pytest.mark.parametrize("strategy", SEARCHES)
def test_it_finds_the_hidden_rule(strategy, tmp_path):
    result = Models().run(tmp_path, strategy=strategy)
    assert (result.strategy, result.test.verdict) == (strategy, "better")
    assert result.test.best["rouge1"] == 100
    assert SECRET_RULE in result.prompt.template


@pytest.mark.parametrize("strategy", [*ALL, "race"])
def test_test_rows_reach_no_request_before_the_final_test(strategy, tmp_path):
    models = Models()
    suffix = {"metrics": ["rouge2"], "iterations": 1, "candidates": 1}
    models.run(tmp_path, strategy=strategy, objective="auto", suffix=suffix, race={"patience": 1})
    splits = StoredRun(tmp_path).setup.splits
    tested = [mentions(seen, splits.test) for seen in models.seen]
    assert tested.index(True) > 0 and all(tested[tested.index(True) :])
    for seen in models.seen:
        assert sum(row.input in seen.text for row in splits.test) <= 1
        if seen.role == "generator":
            *earlier_turns, asked = (message["content"] for message in seen.body["messages"])
            assert not any(row.input in "".join(earlier_turns) for row in splits.dev + splits.test)
            assert strategy == "race" or not any(row.input in asked for row in splits.holdout)


@pytest.mark.parametrize("strategy", SEARCHES)
def test_a_budget_ends_it_early_with_its_best_so_far_tested(strategy, tmp_path):
    models = Models()
    settings = endless(strategy, calls=240)
    result = models.run(tmp_path, strategy=strategy, **settings)
    assert result.stopped_because == "the budget was spent"
    assert result.usage.calls == len(models.seen) <= 240
    assert (result.test.rows, result.test.verdict) == (14, "better")


@pytest.mark.parametrize("strategy", SEARCHES)
def test_time_ends_it_early(strategy, tmp_path):
    settings = endless(strategy, minutes=0.015)
    result = Models().run(tmp_path, strategy=strategy, **settings)
    assert (result.stopped_because, result.test.verdict) == ("the time was up", "better")


@pytest.mark.parametrize("strategy", [*ALL, "race"])
def test_a_stopped_run_goes_on_to_the_same_result_and_pays_for_nothing_twice(strategy, tmp_path):
    whole = Models()
    expected = whole.run(tmp_path / "whole", strategy=strategy)
    halfway = len(whole.seen) // 2
    broken = Models(lambda seen: failure("fatal") if seen.number >= halfway else None)
    with pytest.raises(RunError):
        broken.run(tmp_path / "run", strategy=strategy)
    mended = Models()
    result = mended.resume(tmp_path / "run")
    assert (result.test.best, result.test.seed) == (expected.test.best, expected.test.seed)
    assert len(result.milestones) == len(expected.milestones)
    answered = Counter(seen.role for seen in broken.seen[:halfway] + mended.seen)
    assert answered == Counter(seen.role for seen in whole.seen)


@pytest.mark.parametrize("strategy", SEARCHES)
def test_more_budget_takes_a_finished_search_further(strategy, tmp_path):
    models, settings = Models(), endless(strategy, calls=240)
    first = models.run(tmp_path, strategy=strategy, **settings)
    second = models.resume(tmp_path, budget={"calls": 320})
    assert first.usage.calls < second.usage.calls <= 320
    assert second.candidates[: len(first.candidates)][-1].id == first.candidates[-1].id
    assert second.test.best["rouge1"] == 100


@pytest.mark.parametrize("strategy", SEARCHES)
def test_a_critic_that_never_keeps_the_form_is_counted_and_leaves_the_seed(strategy, tmp_path):
    models = Models(lambda seen: "It looks fine." if seen.role == "critic" else None)
    result = models.run(tmp_path, strategy=strategy)
    assert result.failures == {"unparsable": 1 if strategy == "zera" else 6}
    assert (len(result.candidates), result.test.verdict) == (1, "unclear")


@pytest.mark.parametrize("strategy", [*ALL, "race"])
def test_kept_passages_and_rules_are_in_every_request_but_the_baselines(strategy, tmp_path):
    models, prompt = Models(), f"Summarise the case. {KEPT}"
    suffix = {"metrics": ["rouge2"], "iterations": 1, "candidates": 1, "full": True}
    result = models.run(
        tmp_path, strategy=strategy, prompt=prompt, keep=[KEPT], rules=[RULE], suffix=suffix
    )
    test = StoredRun(tmp_path).setup.splits.test
    baseline = {f"\n{prompt}\n\n{row.input}" for row in test}
    assert baseline <= set(models.texts("generator"))
    assert all(KEPT in text and RULE in text for text in set(models.texts("generator")) - baseline)
    assert KEPT in result.prompt.text and RULE in result.prompt.text
    lost = "Summarise the case." not in result.prompt.text
    assert result.removed == ("Summarise the case.",) * lost
    assert ('"Summarise the case."' in result.summary) == lost


@pytest.mark.parametrize("strategy", [*SEARCHES, "race"])
def test_a_long_prompt_reaches_the_critic_whole(strategy, tmp_path):
    prompt = " ".join(f"Policy {n} says be kind." for n in range(400))
    models = Models()
    models.run(tmp_path, strategy=strategy, prompt=prompt)
    assert prompt in models.texts("critic")[0]


@pytest.mark.parametrize("strategy", [*SEARCHES, "race"])
def test_no_decision_depends_on_a_metrics_scale(strategy, tmp_path):
    def chosen(scale):
        def overlap(output, reference):
            return scale * len(set(output.split()) & set(reference.split())) / 16

        result = Models().run(tmp_path / str(scale), strategy=strategy, objective=overlap)
        return (
            result.test.best["rouge1"],
            len(result.candidates),
            result.test.verdict,
            result.usage.calls,
        )

    assert chosen(1) == chosen(64)


def test_zero_shot_only_tests_the_seed(tmp_path):
    result = Models().run(tmp_path, strategy="zero-shot")
    assert result.usage.calls == result.test.rows == 14
    assert (result.test.gain, result.test.interval) == (0, (0, 0))


def test_few_shot_renders_the_requests_that_were_tested(tmp_path):
    models = Models()
    result = models.run(tmp_path, strategy="few-shot", few_shot={"k": 2})
    messages = result.prompt.render(StoredRun(tmp_path).setup.splits.test[0].input)
    assert [message["role"] for message in messages].count("assistant") == 2
    assert messages in [seen.body["messages"] for seen in models.seen]
    assert result.test.verdict == "better"
