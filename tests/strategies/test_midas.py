import re

import pytest

from midas.errors import RunError
from midas.store.folder import StoredRun
from tests.provider import SECRET_RULE
from tests.scripted import MODEL, Models, failure


def suggesting(*prompts):
    """A critic that gives these prompts in turn."""
    waiting = iter(prompts)

    def reply(seen):
        if seen.role == "critic":
            return (
                f"<Critique>Flaw {seen.number}.</Critique><Suggestion>{next(waiting)}</Suggestion>"
            )
        return None

    return Models(reply)


def test_candidates_meet_on_the_subset_and_only_the_winner_goes_to_dev(tmp_path):
    models = suggesting("Be vague.", f"Use Subject: {SECRET_RULE}", "Use Subject:")
    result = models.run(tmp_path, midas={"iterations": 1, "subset": 4})
    rows = {
        each.prompt.template.removesuffix("\n\n{input}"): each.rows for each in result.candidates
    }
    assert rows == {
        "Summarise this text.": 4 + 8,
        "Be vague.": 4,
        f"Use Subject: {SECRET_RULE}": 4 + 8,
        "Use Subject:": 4,
    }
    assert len(models.texts("critic")) == 3


def test_the_best_on_dev_wins_and_the_critic_sees_the_top_of_the_history(tmp_path):
    models = suggesting(f"Use Subject: {SECRET_RULE}", "Use Subject:", "Be vague.", "Be odd.")
    result = models.run(tmp_path, midas={"iterations": 4, "candidates": 1, "history": 2})
    assert SECRET_RULE in result.prompt.template
    last = models.texts("critic")[-1]
    assert "<current_prompt>Be vague." in last
    shown = re.findall(r'<earlier_prompt score="[\d.]+">(.*)', last)
    assert shown == ["Use Subject:", f"Use Subject: {SECRET_RULE}"]
    assert last.count("Critique: Flaw") == 2


def test_the_policy_has_the_users_rules_and_the_sound_learned_ones(tmp_path):
    models = Models()
    models.run(tmp_path, rules=["Never guess."])
    for text in (models.texts("critic")[0], (tmp_path / "policy.md").read_text()):
        assert "Never guess." in text and "Say which thing is affected." in text
        assert "French" not in text
    (read,) = models.texts("patterns")
    assert all(row.input in read for row in StoredRun(tmp_path).setup.splits.holdout)


def test_a_prompt_that_fails_on_many_rows_loses_to_one_that_answers_them(tmp_path):
    def reply(seen):
        unlucky = seen.role == "generator" and re.search(r"Case \d*[0-6]:", seen.text)
        return failure("refused") if unlucky and SECRET_RULE in seen.text else None

    result = Models(reply).run(tmp_path, midas={"iterations": 1, "candidates": 1})
    assert result.candidates[1].score == 100 and result.failures["refused"]
    assert SECRET_RULE not in result.test.prompts["best"].prompt.text


def test_no_critic_is_paid_when_the_inputs_do_not_fit(tmp_path):
    models = Models(lambda seen: failure("too_long"))
    with pytest.raises(RunError, match="no test row could be scored: a scripted too_long"):
        models.run(tmp_path)
    assert {seen.role for seen in models.seen} == {"generator"}


def test_each_role_calls_its_own_model_with_its_own_settings(tmp_path):
    roles = {
        "generator": {"model": "openai/writes", "max_tokens": 77},
        "scorer": {"model": "openai/judges", "params": {"top_p": 0.5}},
        "patterns": {"model": "openai/reads", "api_base": "http://127.0.0.1:2/v1"},
        "critic": {"model": "openai/criticises", "temperature": 0.4},
        "rewriter": "openai/rewrites",
    }
    models = Models()
    result = models.run(tmp_path, models={"default": MODEL, **roles}, objective="judge")
    last = {seen.body["model"].removeprefix("openai/"): seen for seen in models.seen}
    assert {name: (seen.role, seen.body["temperature"]) for name, seen in last.items()} == {
        "writes": ("generator", 0),
        "judges": ("scorer", 0),
        "reads": ("patterns", 0),
        "criticises": ("critic", 0.4),
        "rewrites": ("critic", 1),
    }
    assert (last["writes"].body["max_tokens"], last["judges"].body["top_p"]) == (77, 0.5)
    assert last["reads"].body["api_base"] != last["writes"].body["api_base"] == MODEL["api_base"]
    assert result.usage.by_role["critic"].calls == result.usage.by_role["rewriter"].calls
