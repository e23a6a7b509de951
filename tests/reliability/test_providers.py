"""Providers misbehave, in both wire formats."""

import asyncio
import socket
from collections import Counter
from random import Random

import pytest
from aiohttp import web

from midas import InputError, RunError
from midas.llm import throttle
from tests.provider import Provider, error
from tests.reliability.harness import (
    KEY,
    SLOTS,
    STEADY,
    failing_from,
    files_holding,
    findings,
    resume,
    run,
    steady_reply,
)

both_formats = pytest.mark.parametrize("name", ["openai/simulated", "anthropic/simulated"])


def output_limit(seen):
    return seen.body.get("max_tokens") or seen.body["max_completion_tokens"]


def test_concurrency_is_limited_for_each_endpoint_across_roles(provider, configure):
    with Provider() as other:
        provider.delay = other.delay = 0.03
        models = {
            "default": provider.model(max_concurrency=5),
            "scorer": provider.model("openai/judge"),
            "critic": other.model(max_concurrency=2),
        }
        run(configure(models=models, objective="judge", strategy="midas", midas={"iterations": 1}))
    assert (provider.most_in_flight, other.most_in_flight) == (5, 2)


@pytest.mark.parametrize(
    ("limit", "most"), [("requests_per_minute", 80), ("tokens_per_minute", 8000)]
)
def test_limits_a_minute_hold_across_roles(provider, steady, monkeypatch, limit, most):
    """The minute is shortened here. The throttle's own tests keep its true length."""
    monkeypatch.setattr(throttle, "_WINDOW_SECONDS", 1.5)
    result = run(steady(**{limit: most}))
    windows = [[s for s in provider.seen if 0 <= s.at - first.at < 1] for first in provider.seen]
    used = [sum(s.tokens if "tokens" in limit else 1 for s in window) for window in windows]
    assert most / 4 < max(used) <= most and result.test


@both_formats
def test_concurrency_backs_off_on_429_and_recovers(provider, steady, name):
    crowding = []

    async def three_at_first(seen, _):
        crowding.append(provider.in_flight)
        if seen.number < 70 and provider.in_flight > 3:
            return error(429, "Too many requests")
        return None

    provider.intercept, provider.delay = three_at_first, 0.1
    config = steady(name, max_concurrency=10)
    config.midas.subset = 12
    result = run(config)
    assert max(crowding[:20]) > 3 and max(crowding[45:70]) <= 5 and max(crowding[70:]) >= 9
    assert not result.failures


@both_formats
def test_retry_after_pauses_the_whole_endpoint(provider, steady, name):
    async def refuse_one(seen, _):
        return error(429, "Slow down", retry_after=1) if seen.number == 10 else None

    provider.intercept, provider.delay = refuse_one, 0.01
    run(steady(name))
    refused_at = provider.seen[10].at
    assert all(seen.at >= refused_at + 1 for seen in provider.seen[10 + 2 * SLOTS :])


@both_formats
def test_a_fifth_of_requests_failing_changes_no_score(provider, undisturbed, steady, name):
    tries, caused = Counter(), Counter()

    async def misbehave(seen, request):
        tries[seen.text] += 1
        random = Random(f"{seen.text} {tries[seen.text]}")
        if random.random() >= 0.2:
            return None
        fault = random.choice(["429", "5xx", "drop", "hang", "malformed", "empty"])
        caused[fault] += 1
        if fault == "drop":
            request.transport.close()
        if fault == "hang":
            await asyncio.sleep(30)
        if fault == "empty":
            return provider.respond(seen, random.choice(["", None]))
        if fault == "malformed":
            return web.json_response(text=random.choice(['{"choices": [', "{}", "<html>"]))
        return error(429 if fault == "429" else random.choice([500, 502, 503, 529]), "Try later")

    provider.intercept = misbehave
    result = run(steady(name, timeout=1, max_concurrency=32))
    assert len(caused) == 6 and caused.total() > 0.15 * len(provider.seen)
    assert findings(result) == findings(undisturbed[0]) and not result.failures
    assert result.usage.calls >= len(provider.seen)


def test_a_row_that_always_fails_is_left_out_and_counted(provider, undisturbed, steady):
    expected, requests = undisturbed
    ticket = requests[-1].text[requests[-1].text.index("Case ") :].partition(":")[0] + ":"

    async def fail_one_row(seen, _):
        return error(500, "Internal error") if ticket in seen.text else None

    provider.intercept = fail_one_row
    result = run(steady(retries=1))
    assert (result.test.rows, result.test.failed_rows) == (expected.test.rows - 1, 1)
    assert result.test.best["rouge1"] == 100 and result.failures == {"transient": 2}


@both_formats
@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        ((401, "Incorrect API key provided"), "refused the key"),
        ((429, "Check your plan", "insufficient_quota"), "no quota left"),
        ((400, "Your credit balance is too low"), "no quota left"),
        ((404, "No such model", "model_not_found"), "was not found"),
    ],
    ids=["key", "quota", "credit", "model"],
)
def test_a_lasting_refusal_stops_the_run_at_once(
    provider, undisturbed, steady, name, refusal, cause
):
    provider.intercept, config = failing_from(30, lambda: error(*refusal)), steady(name)
    with pytest.raises(RunError, match=cause) as stop:
        run(config)
    assert len(provider.seen) <= 30 + 2 * SLOTS and "\n" not in str(stop.value)
    provider.intercept = None
    assert findings(resume(config.out)) == findings(undisturbed[0])


@both_formats
def test_a_server_that_is_down_stops_the_run(provider, steady, name):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(RunError, match="cannot be reached"):
            run(steady(name, api_base=f"http://127.0.0.1:{deaf.getsockname()[1]}"))
    assert run(steady(name)).test


def test_a_server_that_only_fails_stops_the_run_and_drops_nothing(provider, undisturbed, steady):
    provider.intercept, config = (
        failing_from(30, lambda: error(500, "Broken")),
        steady(retries=0),
    )
    with pytest.raises(RunError, match="Broken"):
        run(config)
    provider.intercept = None
    assert findings(resume(config.out)) == findings(undisturbed[0])


def test_a_misspelt_model_is_found_first_and_can_be_put_right(provider, configure):
    async def no_such_critic(seen, _):
        return error(404, "No such model") if seen.body["model"] == "critc" else None

    provider.intercept = no_such_critic
    with pytest.raises(RunError, match="openai/critc was not found"):
        run(configure(models={"default": provider.model(), "critic": "openai/critc"}, **STEADY))
    assert sum(seen.tokens for seen in provider.seen) < 20
    assert run(
        configure(models={"default": provider.model(), "critic": "openai/critic"}, **STEADY)
    ).test


@both_formats
def test_a_reasoning_model_gives_the_same_scores(provider, undisturbed, steady, name):
    async def reason(seen, _):
        if "temperature" in seen.body:
            return error(400, "Unsupported value: 'temperature' does not support 0")
        if "max_tokens" in seen.body and name.startswith("openai"):
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if output_limit(seen) < 2200:
            return provider.respond(seen, "<think>Subject: first I should", cut_off=True)
        thought = "<think>Core Meaning: 0 <Suggestion>No.</Suggestion></think>\n"
        return provider.respond(seen, thought + steady_reply(seen))

    provider.intercept = reason
    result = run(steady(name))
    assert findings(result) == findings(undisturbed[0])
    assert result.usage.failed_calls["parameter"] <= 3 * SLOTS
    assert result.generation.temperature is None and result.generation.max_tokens >= 2200


def test_what_a_model_refuses_is_remembered_on_resume(provider, steady):
    async def refuse(seen, _):
        if "temperature" in seen.body:
            return error(400, "Unsupported parameter: 'temperature'")
        return error(402, "Payment required") if seen.number == 30 else None

    provider.intercept, config = refuse, steady()
    with pytest.raises(RunError):
        run(config)
    resume(config.out)
    assert not any("temperature" in seen.body for seen in provider.seen[30:])


def test_one_endless_thought_does_not_spoil_the_other_calls(provider, undisturbed, steady):
    async def reason(seen, _):
        if output_limit(seen) > 16384:
            return error(400, "max_tokens is too large: this model supports at most 16384")
        if seen.text == undisturbed[1][-1].text:
            return provider.respond(seen, "<think>On the other hand", cut_off=True)
        return None

    provider.intercept = reason
    result = run(steady())
    assert result.test.rows >= undisturbed[0].test.rows - 1
    assert result.generation.max_tokens <= 16384


@both_formats
def test_a_key_that_the_server_echoes_is_kept_out_of_errors_and_files(
    provider, steady, monkeypatch, capfd, name
):
    async def echo(seen, _):
        if seen.number in (5, 30):
            return error(500 if seen.number == 5 else 401, f"Bad key: {KEY}")
        return None

    monkeypatch.setenv("HOUSE_PASS", KEY)
    provider.intercept, config = echo, steady(name, api_key_env="HOUSE_PASS")
    with pytest.raises(RunError, match="Bad key") as stop:
        run(config)
    resume(config.out)
    assert KEY in str(provider.seen[0].headers)
    assert "refused the key" in (config.out / "log.jsonl").read_text()
    assert KEY not in f"{stop.value}{capfd.readouterr()}" and not files_holding(KEY, config.out)


@pytest.fixture
def usual_keys(monkeypatch):
    account = ("OPENAI_ORGANIZATION", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID")
    for variable in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", *account):
        monkeypatch.setenv(variable, f"usual-{variable}")


@pytest.mark.parametrize("name", ["openai/critic", "anthropic/critic", "hosted_vllm/critic"])
def test_no_key_reaches_another_endpoint(provider, configure, usual_keys, monkeypatch, name):
    monkeypatch.setenv("HOUSE_PASS", KEY)
    with Provider() as other:
        models = {"default": provider.model(api_key_env="HOUSE_PASS"), "critic": other.model(name)}
        run(configure(models=models, **STEADY))
    here, there = (str([seen.headers for seen in each.seen]) for each in (provider, other))
    assert KEY in here and "usual-" not in here
    assert other.seen and KEY not in there and "usual-" not in there


@pytest.mark.parametrize("own_key", ["", "proxy-key"])
def test_a_compatible_provider_never_borrows_the_openai_key(
    provider, configure, usual_keys, monkeypatch, own_key
):
    monkeypatch.setenv("LITELLM_PROXY_API_BASE", f"{provider.url}/v1")
    monkeypatch.setenv("LITELLM_PROXY_API_KEY", own_key)
    run(configure(models={"default": f"litellm_proxy/{own_key}model"}, strategy="zero-shot"))
    sent = {seen.headers["authorization"] for seen in provider.seen}
    assert sent == {f"Bearer {own_key or 'no-key'}"}
    assert "usual-" not in str([seen.headers for seen in provider.seen])


def test_a_missing_key_or_model_is_found_before_anything_is_spent(provider, configure, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_BASE", provider.url)
    for variable in ("HOUSE_PASS", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.delenv(variable, raising=False)
    critics = {
        "set the environment variable HOUSE_PASS": {"api_key_env": "HOUSE_PASS"},
        "set the environment variable ANTHROPIC_API_KEY": "anthropic/simulated",
        "write it as provider/model": "nameless",
    }
    for remedy, critic in critics.items():
        config = configure(models={"default": provider.model(), "critic": critic})
        with pytest.raises(InputError, match=remedy):
            run(config)
        assert not provider.seen and not config.out.exists()
