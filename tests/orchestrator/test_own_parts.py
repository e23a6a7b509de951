"""The user's own strategy and agents' prompts, the dry run's range, and the log."""

import json
from pathlib import Path

import pytest

from midas import Config, InputError, Orchestrator, RunError
from midas.store.folder import StoredRun
from tests.provider import SECRET_RULE, tickets
from tests.scripted import MODEL, Models


async def forgetful(search):
    search.select(search.propose(search.start.draft.but(wording=f"Use Subject: {SECRET_RULE}")))


@pytest.mark.parametrize("strategy", [forgetful, f"{__name__}:forgetful"])
def test_a_strategy_of_ones_own_cannot_lose_the_users_parts(strategy, tmp_path):
    settings = {"prompt": "Sum up. Be kind.", "keep": ["Be kind."], "rules": ["No dates."]}
    result = Models().run(tmp_path, strategy=strategy, **settings)
    assert (result.test.verdict, result.strategy) == ("better", f"{__name__}:forgetful")
    assert all(part in result.prompt.text for part in ("Be kind.", "No dates.", "{input}"))
    assert result.removed == ("Sum up.",)


@pytest.mark.parametrize("strategy", ["race", "midas"])
def test_an_agents_instructions_can_be_replaced(strategy, tmp_path):
    (tmp_path / "critic.md").write_text("Be a {harsh} critic.\n\nReally.")
    own = {"critic": {"file": tmp_path / "critic.md"}, "patterns": "Look closely."}
    own["scorer"] = "Grade a system's output, gently."
    models = Models()
    result = models.run(tmp_path / "run", strategy=strategy, objective="judge", agent_prompts=own)
    assert models.texts("critic")[0].startswith("\nBe a {harsh} critic.\n\nReally.")
    assert models.texts("patterns")[0].startswith("\nLook closely.")
    assert all("gently" in text for text in models.texts("scorer"))
    assert result.test.best["judge"] == 100


@pytest.mark.parametrize("budget", [{}, {"calls": 250}, {"usd": 0.05}])
@pytest.mark.parametrize(
    "settings",
    [
        {"strategy": "race"},
        {"strategy": "race", "race": {"critics": 0, "examples": False}},
        {"strategy": "midas", "midas": {"iterations": 3}},
        {"strategy": "crispo", "crispo": {"iterations": 2}, "objective": "auto"},
        {"strategy": "few-shot"},
    ],
)
def test_a_run_costs_what_the_dry_runs_range_says(settings, budget, tmp_path):
    models = {"default": MODEL | {"price": {"input": 0.5, "output": 2}}}
    settings = {
        "data": {"rows": tickets(60)},
        "models": models,
        "objective": "rouge1",
        "budget": budget,
    } | settings
    estimate = Orchestrator(Config.parse(settings)).estimate()
    usage = Models().run(tmp_path, **settings).usage
    for amount in ("calls", "tokens", "usd"):
        assert (
            getattr(estimate.low, amount)
            <= getattr(usage, amount)
            <= getattr(estimate.high, amount)
        )
    assert all(getattr(estimate.high, amount) <= cap for amount, cap in budget.items())


def test_the_typical_cost_follows_races_settings():
    def calls(**race):
        settings = {"data": {"rows": tickets(60)}, "models": {"default": MODEL}, "race": race}
        return Orchestrator(Config.parse(settings)).estimate().typical.calls

    assert calls(critics=0, examples=False) < calls(critics=0) < calls(patience=4) < calls()


def test_the_log_has_stages_proposals_and_drops_but_no_text_and_the_report_the_requests(tmp_path):
    result = Models().run(tmp_path, strategy="race")
    written = (tmp_path / "log.jsonl").read_text()
    events = list(map(json.loads, written.splitlines()))
    assert [e["stage"] for e in events if e["event"] == "stage"][-3:] == ["search", "dev", "test"]
    assert {e["candidate"] for e in events if e["event"] == "proposal"} == {
        c.id for c in result.candidates
    }
    assert any(e["event"] == "drop" for e in events) and {e["run"] for e in events} == {
        tmp_path.name
    }
    assert "Case" not in written and "Subject" not in written
    edited = next(each for each in result.candidates if each.origin == "critic")
    (exchange,) = StoredRun(tmp_path).detail.exchanges[edited.steps[0]]
    assert "Errors, by kind" in exchange.messages[0]["content"] and SECRET_RULE in exchange.reply


async def raising(search):
    return {}["nothing"]


async def returning_its_winner(search):
    return search.start


@pytest.mark.parametrize(
    ("strategy", "error", "message"),
    [
        (lambda: None, InputError, "give it `search`"),
        (lambda search: None, InputError, "async def"),
        (returning_its_winner, InputError, "`select`"),
        (raising, RunError, r"raised KeyError: 'nothing' \(.*test_own_parts.py, line \d+\)"),
    ],
)
def test_a_mistake_in_a_strategy_is_told_in_one_line(strategy, error, message, tmp_path):
    with pytest.raises(error, match=message):
        Models().run(tmp_path / "run", strategy=strategy)


def test_the_manuals_strategy_takes_under_30_lines():
    page = (Path(__file__).parents[2] / "docs" / "own-code.md").read_text(encoding="utf-8")
    (example,) = (block for block in page.split("```")[1::2] if "search.select" in block)
    assert len(example.splitlines()[1:]) < 30
