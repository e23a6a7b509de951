"""Caps hold against what providers really bill."""

import pytest

from midas.config.models import ModelConfig
from midas.llm.calls import Completion
from midas.llm.catalog import known_info
from midas.store.journal import Journal
from tests.llm.dispatching import answer_with, anthropic_reply, call, openai_reply, rows, send
from tests.provider import error

PRICE = {"input": 1, "output": 10}
CLAUDE = "anthropic/claude-haiku-4-5"
EXAMPLES = [("system", "Be brief. " * 900), ("user", "An input"), ("assistant", "Its output")]


def listed(name, **params):
    return known_info(ModelConfig(model=name, params=params)).price


def test_thinking_that_only_the_total_shows_is_counted_and_capped(provider, tmp_path):
    provider.delay = 0.01
    answer_with(provider, lambda _: openai_reply(usage={"total_tokens": 1015}))
    _, status = send(tmp_path, provider.model(price=PRICE), rows(40), budget={"usd": 0.1})
    billed = len(provider.seen) * (10 * 1 + 1005 * 10) / 1e6
    assert status.usage.usd == pytest.approx(billed) and 0.05 < billed <= 0.1


def test_a_listed_model_is_billed_for_that_thinking_too(provider, tmp_path):
    usage = {"total_tokens": 1015, "completion_tokens_details": {"text_tokens": 5}}
    answer_with(provider, lambda _: openai_reply(usage=usage))
    _, status = send(tmp_path, provider.model("openai/gpt-5.2"), rows(1))
    assert status.usage.usd == pytest.approx(listed("gpt-5.2").of(10, 1005))


def test_max_completion_tokens_is_the_limit_that_is_reserved(provider, tmp_path):
    answer_with(provider, lambda _: openai_reply(usage={"completion_tokens": 800}))
    model = provider.model(price=PRICE, params={"max_completion_tokens": 800})
    _, status = send(tmp_path, model, rows(8), budget={"usd": 0.02})
    assert [seen.body.get("max_tokens") for seen in provider.seen] == [None] * 2
    assert provider.seen[0].body["max_completion_tokens"] == 800
    sent = status.generator_sampling
    assert (sent.limit_name, sent.limit(100)) == ("max_completion_tokens", 800)


@pytest.mark.parametrize("name", ["num_retries", "max_retries"])
def test_litellm_repeats_no_request_by_itself(provider, tmp_path, name):
    answer_with(provider, lambda seen: error(500, "Broken") if "Row" in seen.text else None)
    _, status = send(tmp_path, provider.model(retries=0, params={name: 4}), rows(1))
    assert status.usage.calls == len(provider.seen) == 2


@pytest.mark.parametrize("params", [{"service_tier": "priority"}, {}], ids=["asked", "account"])
def test_a_service_tier_is_priced_and_capped_at_its_own_rate(provider, tmp_path, params):
    usage = {"prompt_tokens": 50, "completion_tokens": 100}
    answer_with(provider, lambda _: openai_reply(usage=usage, service_tier="priority"))
    model = provider.model("openai/gpt-5.2", params=params)
    _, status = send(tmp_path, model, rows(20), budget={"usd": 0.02})
    each = listed("gpt-5.2", service_tier="priority").of(50, 100)
    assert each > 1.5 * listed("gpt-5.2").of(50, 100)
    assert status.usage.usd == pytest.approx(each * len(provider.seen))
    assert 0.015 < status.usage.usd <= 0.02


def test_openrouters_own_bill_is_taken(provider, tmp_path):
    answer_with(provider, lambda _: openai_reply(usage={"cost": 0.25}))
    model = provider.model("openrouter/anthropic/claude-haiku-4.5")
    assert send(tmp_path, model, rows(1))[1].usage.usd == 0.25


def marks_in(seen):
    return [turn for turn in seen.body["messages"] if "cache_control" in str(turn)]


def test_the_fixed_prefix_is_written_once_then_read_and_the_saving_is_counted(provider, tmp_path):
    def cache(seen):
        if not marks_in(seen):
            return anthropic_reply(input_tokens=2010)
        written = seen.number < 4
        return anthropic_reply(**{f"cache_{'creation' if written else 'read'}_input_tokens": 2000})

    provider.delay = 0.05
    answer_with(provider, cache)
    calls = rows(10, before=EXAMPLES, fixed_messages=3)
    _, status = send(tmp_path, provider.model(CLAUDE), calls[:4], calls[4:])
    marked = [len(marks_in(seen)) for seen in provider.seen]
    assert sorted(marked[:4]) == [0, 0, 0, 1] and marked[4:] == [1] * 6
    assert "Its output" in str(marks_in(provider.seen[-1]))
    price, usage = listed(CLAUDE), status.usage
    saved = price.of(2000, 0) * (6 * 0.9 - 0.25)
    assert (usage.cached_tokens, usage.cache_saved_usd) == (12_000, pytest.approx(saved))
    assert usage.usd == pytest.approx(10 * price.of(2010, 5) - saved)
    stored = Journal(tmp_path / "journal.sqlite", writable=False).usage()
    assert (stored.cached_tokens, stored.cache_saved_usd) == (12_000, pytest.approx(saved))


def test_a_cache_write_costs_extra_under_ones_own_price_too(provider, tmp_path):
    answer_with(provider, lambda _: anthropic_reply(cache_creation_input_tokens=2000))
    _, status = send(tmp_path, provider.model("anthropic/private", price=PRICE), rows(1))
    assert status.usage.usd == pytest.approx((10 + 2500 + 50) / 1e6)


def test_a_server_that_knows_no_marks_gets_none(provider, tmp_path):
    fixed = call(before=EXAMPLES, fixed_messages=3)
    (reply,), _ = send(tmp_path, provider.model("openai/claude-haiku-4-5"), [fixed])
    assert isinstance(reply, Completion) and provider.seen[0].body["messages"] == fixed.messages


def test_marks_are_no_part_of_a_calls_identity(provider, tmp_path):
    plain, fixed = call(before=EXAMPLES), call(before=EXAMPLES, fixed_messages=3)
    send(tmp_path, provider.model(CLAUDE), [plain], [fixed])
    assert len(provider.seen) == 1
