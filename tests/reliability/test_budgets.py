"""Budgets are hard, as counted at the server."""

import re

import pytest

from midas import InputError, Orchestrator, RunError
from midas.config.data import SplitSizes
from tests.provider import error, simulated_reply, tickets
from tests.reliability.harness import command, failing_from, resume, run, succeeds, write_project

pytestmark = pytest.mark.direct

DOLLARS_A_TOKEN = 2e-6
PRICE = {"input": 2, "output": 2}
STRATEGIES = ["race", "midas", "crispo", "opro", "zera", "few-shot"]


def billed(provider):
    tokens = sum(seen.tokens for seen in provider.seen)
    return {"calls": len(provider.seen), "tokens": tokens, "usd": tokens * DOLLARS_A_TOKEN}


@pytest.fixture
def priced(provider, configure):
    return lambda **more: configure(models={"default": provider.model(price=PRICE)}, **more)


@pytest.mark.parametrize(
    ("strategy", "cap", "limit"),
    [("race", "calls", 300), ("race", "tokens", 90_000), ("midas", "usd", 0.33)],
)
def test_a_cap_holds_over_all_roles_and_resumes_and_the_test_is_done(
    provider, priced, strategy, cap, limit
):
    config = priced(
        strategy=strategy, objective="judge", race={"patience": 500}, budget={cap: limit}
    )
    # With an error in every output and many rows, a search always has more to do.
    config.data.rows = [row | {"reference": row["reference"] + " now"} for row in tickets(400)]
    config.splits = SplitSizes(train=20, dev=16, test=28)
    provider.delay = 0.02
    provider.intercept = failing_from(70, lambda: error(402, "Payment required"))
    with pytest.raises(RunError):
        run(config)
    provider.intercept = None
    result = resume(config.out)
    assert 0.5 * limit < billed(provider)[cap] <= limit
    assert billed(provider)[cap] <= getattr(result.usage, cap) + 1e-9
    assert {"generator", "scorer"} <= {seen.role for seen in provider.seen}
    assert result.test.rows >= 10 and not result.test.failed_rows
    larger = resume(config.out, budget={cap: 2 * limit})
    assert limit < billed(provider)[cap] <= 2 * limit
    assert not larger.test.failed_rows


def test_a_cap_holds_when_every_reply_is_as_long_as_it_may_be(provider, configure):
    provider.reply = lambda seen: simulated_reply(seen).ljust(4 * seen.body["max_tokens"] - 4)
    result = run(configure(budget={"tokens": 40_000}))
    assert billed(provider)["tokens"] <= 40_000
    assert result.test.rows >= 10 and not result.test.failed_rows


def test_a_time_cap_ends_the_search_and_the_test_is_done(provider, configure):
    provider.delay = 0.05
    result = run(configure(strategy="midas", midas={"iterations": 9999}, budget={"minutes": 0.02}))
    assert "time" in result.stopped_because and not result.test.failed_rows


def test_a_dollar_cap_needs_a_price(provider, configure):
    config = configure(budget={"usd": 5})
    with pytest.raises(InputError, match="price of openai/simulated is unknown"):
        run(config)
    assert not provider.seen and not config.out.exists()


@pytest.mark.parametrize("name", ["openai/simulated", "anthropic/simulated"])
def test_missing_usage_is_estimated(provider, configure, name):
    async def without_usage(seen, _):
        return provider.respond(seen, simulated_reply(seen), usage=False)

    provider.intercept = without_usage
    result = run(configure(models={"default": provider.model(name)}, budget={"tokens": 25_000}))
    # The estimate allows for a chat template, which this server does not bill.
    assert 1 <= result.usage.tokens / billed(provider)["tokens"] <= 1.5
    assert billed(provider)["tokens"] <= 25_000 and result.usage.usd is None


def test_a_dry_run_calls_nothing_and_writes_nothing(provider, tmp_path):
    write_project(tmp_path, provider.model(price=PRICE))
    with command(tmp_path, "optimize", "--config", "midas.yaml", "--dry-run") as process:
        assert re.search(r"\d calls, [\d,]+ tokens, \$\d", succeeds(process))
    assert not provider.seen and not (tmp_path / "run").exists()


@pytest.mark.parametrize("strategy", ["midas", "crispo", "opro"])
def test_a_dry_run_is_near_what_the_run_spends(provider, priced, strategy):
    config = priced(strategy=strategy, **{strategy: {"iterations": 3}})
    typical = Orchestrator(config).estimate().typical
    run(config)
    assert billed(provider)["calls"] == pytest.approx(typical.calls, rel=0.3)
    assert billed(provider)["tokens"] <= typical.tokens


@pytest.mark.parametrize(
    ("strategy", "cap", "objective"),
    [
        *(("race", cap, "auto") for cap in ("tokens", "usd")),
        *(("race", cap, "judge") for cap in ("calls", "tokens")),
        *((strategy, "calls", "auto") for strategy in STRATEGIES),
        ("midas", "tokens", "judge"),
    ],
)
def test_the_stated_minimum_finds_and_tests_a_prompt(provider, priced, strategy, cap, objective):
    settings = {"strategy": strategy, "objective": objective}
    with pytest.raises(InputError, match=f"budget.{cap} .* too small") as refusal:
        run(priced(budget={cap: 1e-5 if cap == "usd" else 5}, **settings))
    assert not provider.seen
    minimum = float(re.search(r"minimum is ([\d.]+)", str(refusal.value))[1])
    result = run(priced(budget={cap: minimum}, **settings))
    assert billed(provider)[cap] <= minimum
    assert result.test.rows >= 10 and not result.test.failed_rows
    assert result.test.verdict == "better"


@pytest.mark.parametrize("said", ["<Suggestion>Summarise this text.</Suggestion>", "No idea."])
@pytest.mark.parametrize("strategy", STRATEGIES[:-1])
def test_a_search_that_gets_nowhere_ends(provider, configure, strategy, said):
    provider.reply = lambda seen: said if seen.role == "critic" else simulated_reply(seen)
    short = {name: {"iterations": 8} for name in STRATEGIES[1:-1]}
    result = run(configure(strategy=strategy, budget={"calls": 10**9}, **short))
    assert result.finished and len(provider.seen) < 1000
