import pytest

from midas.config.strategies import SuffixConfig
from midas.orchestrator.orchestrator import branch_for_suffix
from midas.strategies.suffix import mean_rank_scores
from tests.provider import SECRET_RULE, simulated_reply, tickets
from tests.scripted import Models

FROZEN = f"Use Subject: {SECRET_RULE}\n\n{{input}}"
SUFFIX = {"metrics": [f"{__name__}:calm"], "iterations": 3, "candidates": 1}


def calm(output, reference):
    return 0 if output.endswith("!") else 100


def excitable_models(*proposals):
    """Its generator shouts unless it is told to stay calm."""
    waiting = iter(proposals)

    def reply(seen):
        if "<instruction>" in seen.text:
            return f"<instruction>{next(waiting)}</instruction>"
        if seen.role == "generator" and "Stay calm" not in seen.text:
            return simulated_reply(seen) + "!"
        return None

    return Models(reply)


def assert_calmed(result):
    before, after = (result.test.prompts[name].scores for name in ("before_suffix", "best"))
    assert (before["calm"], after["calm"]) == (0, 100)
    assert before["rouge1"] == after["rouge1"] == 100
    assert any("calm 0.0 to 100.0" in note for note in result.notes)


def test_a_later_better_suffix_wins_and_the_prompt_stays_frozen(tmp_path):
    models = excitable_models("Try harder.", "Stay calm.", "Be nice.")
    result = models.run(tmp_path, strategy="zero-shot", prompt=FROZEN, suffix=SUFFIX)
    assert result.prompt.template == f"{FROZEN}\n\nStay calm."
    assert_calmed(result)
    for text in models.texts("critic"):
        assert f"<frozen_prompt>{FROZEN}" in text and "<target>" not in text


def test_a_suffix_is_tuned_for_the_strategys_winner(tmp_path):
    result = excitable_models("Stay calm.", "A", "B").run(tmp_path, suffix=SUFFIX)
    winner = result.test.prompts["before_suffix"].prompt
    assert result.prompt.template == f"{winner.template}\n\nStay calm."
    assert_calmed(result)


def test_full_tuning_rewrites_the_prompt_too(tmp_path):
    rewritten = f"Stay calm. {FROZEN}"
    models = excitable_models("Stay calm and ramble.", rewritten, "Be nice.")
    suffix = SUFFIX | {"full": True}
    result = models.run(tmp_path, strategy="zero-shot", prompt=FROZEN, suffix=suffix)
    assert result.prompt.template == rewritten
    assert_calmed(result)


def test_a_finished_run_gets_its_suffix_in_a_new_folder(tmp_path):
    models = excitable_models("Try harder.", "Stay calm.", "Be nice.")
    first = models.run(tmp_path / "run")
    written, paid = (tmp_path / "run/result.json").read_text(), len(models.seen)
    folder = branch_for_suffix(tmp_path / "run", tmp_path / "tuned", SuffixConfig(**SUFFIX))
    result = models.resume(folder)
    assert result.prompt.template == f"{first.prompt.template}\n\nStay calm."
    assert_calmed(result)
    assert (tmp_path / "run/result.json").read_text() == written
    assert not any("<Suggestion>" in seen.text for seen in models.seen[paid:])


def test_a_run_without_budget_left_says_that_no_suffix_was_tuned(tmp_path):
    models = excitable_models()
    first = models.run(tmp_path / "run", midas={"iterations": 50}, budget={"calls": 140})
    folder = branch_for_suffix(tmp_path / "run", tmp_path / "tuned", SuffixConfig(**SUFFIX))
    result = models.resume(folder)
    assert result.prompt.id == first.prompt.id
    assert "No suffix was tuned, because the budget was spent." in result.notes


def test_a_budget_is_shared_between_the_strategy_and_the_suffix(tmp_path):
    models = excitable_models("Stay calm.", *map(str, range(50)))
    settings = {"midas": {"iterations": 50}, "suffix": SUFFIX | {"iterations": 50}}
    result = models.run(tmp_path, budget={"calls": 250}, **settings)
    assert result.usage.calls <= 250
    assert_calmed(result)


def test_mean_rank_ignores_the_metrics_scales():
    assert mean_rank_scores([[1, 900], [3, 200], [2, 100]]) == [50, 75, 25]
    assert mean_rank_scores([[5, 1], [5, 2]]) == pytest.approx([25, 75])


def test_a_suffix_that_lowers_the_test_score_is_not_handed_back(tmp_path):
    models, test = excitable_models("Stay calm.", "A", "B"), tickets(12, start=100)
    usual = models.reply
    models.reply = lambda seen: (
        "Hm" if "calm" in seen.text and "Case 100" in seen.text else usual(seen)
    )
    result = models.run(tmp_path, data={"rows": tickets(40), "test": test}, suffix=SUFFIX)
    assert "Stay calm." in result.test.prompts["best"].prompt.text
    assert result.prompt.id == result.test.prompts["before_suffix"].prompt.id
    assert "The suffix lowered a score" in result.summary
