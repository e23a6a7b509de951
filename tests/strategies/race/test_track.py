import asyncio

import pytest

from benchmarks.race_simulated import run
from benchmarks.simulation import SimulatedTask
from midas import Orchestrator
from midas.runtime.backends import in_process
from tests.provider import SECRET_RULE, simulated_reply, write_output


def search(config):
    return Orchestrator(config, backend=in_process).run()


def with_critic_saying(provider, suggestion):
    def reply(seen):
        if seen.role != "critic":
            return simulated_reply(seen)
        return f"<Critique>- Style: off.</Critique><Suggestion>{suggestion(seen)}</Suggestion>"

    provider.reply = reply


def test_counted_rules_win_without_a_critic(configure, provider):
    result = search(configure(race={"critics": 0, "examples": False}))
    assert "Subject:" in result.prompt.template
    assert result.test.verdict == "better"
    assert not any(seen.role == "critic" for seen in provider.seen)


def test_a_seed_sentence_that_the_references_refute_is_left_out(configure):
    seed = 'Summarise the case. Start with "Topic:".'
    result = search(configure(prompt=seed, race={"critics": 0, "examples": False}))
    assert result.prompt.template.startswith("Summarise the case.")
    assert "Topic:" not in result.prompt.template


def test_examples_win_without_rules_and_the_best_plain_prompt_is_tested_beside(configure):
    result = search(configure(race={"critics": 0, "rules": False}))
    assert result.prompt.examples.k
    tested = result.test.prompts
    assert tested["without_examples"].tokens_per_row < tested["best"].tokens_per_row


def test_the_critic_finds_the_rest_and_the_cheaper_of_equals_wins(configure):
    result = search(configure())
    assert SECRET_RULE in result.prompt.template
    assert result.test.best["rouge1"] == 100
    assert not result.prompt.examples.k
    assert result.stopped_because == "progress had stopped"


def test_poor_candidates_get_fewer_rows_only_when_racing(configure, tmp_path):
    def seed_rows(racing):
        result = search(
            configure(race={"racing": racing, "patience": 2}, out=tmp_path / str(racing))
        )
        return result.candidates[0].rows, result.split_sizes["train"]

    raced, train = seed_rows(True)
    assert raced < train == seed_rows(False)[0]


def test_rows_are_evaluated_while_a_critic_writes(configure, provider):
    during = []

    async def slow_critic(seen, _):
        if seen.role == "critic":
            await asyncio.sleep(0.5)
            during.extend(later.role for later in provider.seen[seen.number :])

    provider.intercept = slow_critic
    search(configure(race={"critics": 1, "patience": 1}))
    assert "generator" in during


def test_no_deterministic_request_is_sent_twice(configure, provider):
    search(configure(objective="judge"))
    asked = [seen.text for seen in provider.seen if seen.body["temperature"] == 0]
    assert len(asked) == len(set(asked))


@pytest.mark.parametrize(
    ("suggestion", "reason"),
    [
        ("Write what the reference summary says.", "reference"),
        ("Okay, so the outputs are long. Let me think", "reasoning"),
        ("Be very brief. " * 400, "longer than"),
    ],
)
def test_an_unsound_proposal_is_never_run(configure, provider, suggestion, reason):
    with_critic_saying(provider, lambda _: suggestion)
    proposed = [each for each in search(configure()).candidates if each.origin == "critic"]
    assert proposed
    assert all(reason in each.dropped and not each.rows for each in proposed)


def test_a_critics_wording_does_not_win_by_a_lucky_row(configure, provider):
    lucky = iter([True])

    def reply(seen):
        if seen.role == "critic":
            return f"<Suggestion>Subject: purple elephants, act {seen.number}.</Suggestion>"
        if "elephants" in seen.text and next(lucky, False):
            return write_output(seen.text + SECRET_RULE)
        return simulated_reply(seen)

    provider.reply = reply
    result = search(configure(race={"examples": False, "patience": 2}, prompt="Subject: it is."))
    assert any(each.origin == "critic" and each.rows for each in result.candidates)
    assert "elephants" not in result.prompt.template


def test_a_critic_that_repeats_itself_ends_the_search(configure, provider):
    with_critic_saying(provider, lambda _: "Summarise this text.")
    result = search(configure(race={"patience": 3}))
    assert sum(seen.role == "critic" for seen in provider.seen) == 2 * 3
    assert result.stopped_because == "progress had stopped"


def test_a_critic_that_cannot_keep_the_form_is_soon_given_up(configure, provider):
    provider.reply = lambda seen: "Nice!" if seen.role == "critic" else simulated_reply(seen)
    result = search(configure(race={"patience": 12, "critics": 1}))
    assert result.failures == {"unparsable": 3}
    assert result.test.verdict == "better"


def test_a_free_metric_that_agrees_spares_the_judge(configure, provider):
    def reply(seen):
        if seen.role == "generator" and "Be useless" in seen.text:
            return f"zzz {seen.number}"
        if seen.role == "critic":
            return f"<Suggestion>Be useless, take {seen.number}.</Suggestion>"
        return simulated_reply(seen)

    provider.reply = reply
    result = search(configure(objective="judge", race={"patience": 6, "critics": 1}))
    screened = [each for each in result.candidates if "not judged" in each.dropped]
    assert screened
    judged = sum("zzz" in seen.text for seen in provider.seen if seen.role == "scorer")
    assert judged < sum(each.rows for each in result.candidates if each.origin == "critic")


def test_an_output_that_borrows_from_an_example_counts_against_its_prompt(configure, provider):
    def reply(seen):
        said = simulated_reply(seen)
        first, *rest = seen.text.split("Case ")[1:] or [""]
        if seen.role == "generator" and rest:
            site = rest[-1].split("site ")[1].split(",")[0]
            return f"{said} {site} {first.split(':')[0]}"
        return said

    provider.reply = reply
    result = search(configure(race={"critics": 0}))
    scores = {bool(each.prompt.examples.k): each.score for each in result.candidates if each.rows}
    assert scores[True] > max(c.score for c in result.candidates if not c.prompt.examples.k)
    assert not result.prompt.examples.k


def test_helpful_sentences_of_different_prompts_are_recombined():
    task = SimulatedTask(0, size=400)
    result = run(task, 0, budget={"tokens": 300_000}, final_test=False)
    assert any(each.origin == "recombined" for each in result.candidates)
    seed = result.candidates[0].prompt.template
    assert task.true_score(result.prompt.template) > task.true_score(seed) + 5
