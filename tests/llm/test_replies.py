"""Replies that are refusals, thoughts or cut off, and what requests learn from them."""

import json

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.llm.calls import Completion
from midas.llm.responses import without_thinking
from midas.store.journal import Journal
from tests.llm.dispatching import (
    answer_with,
    anthropic_reply,
    bedrock_reply,
    call,
    gemini_reply,
    ollama_reply,
    openai_reply,
    rows,
    send,
)
from tests.provider import error

BLOCKED_PROMPT = {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}, "usageMetadata": {}}


def thinking_cut_off(seen):
    spent = seen.body["max_tokens"]
    usage = {"completion_tokens": spent, "completion_tokens_details": {"reasoning_tokens": spent}}
    return openai_reply("", "length", usage=usage)


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        ("openai/m", lambda: openai_reply("Half of a", "content_filter")),
        ("openai/m", lambda: openai_reply(None, refusal="I cannot help with that.")),
        ("anthropic/m", lambda: anthropic_reply("Half of a", "refusal")),
        ("gemini/m", lambda: gemini_reply("SAFETY")),
        ("gemini/m", lambda: web.json_response(BLOCKED_PROMPT)),
        ("bedrock/converse/m", lambda: bedrock_reply("guardrail_intervened")),
    ],
)
def test_a_refusal_is_paid_for_once_and_is_never_a_text(
    provider, tmp_path, monkeypatch, name, reply
):
    monkeypatch.setenv("HOUSE_PASS", "simulated")
    answer_with(provider, lambda _: reply())
    for _ in range(2):
        (refusal,), status = send(tmp_path, provider.model(name, api_key_env="HOUSE_PASS"), rows(1))
        assert refusal.kind == "refused" and status.usage.tokens and not status.stop
    assert len(provider.seen) == 1


def test_a_reply_that_broke_off_is_asked_for_again(provider, tmp_path):
    answer_with(provider, lambda seen: None if seen.number else openai_reply("Half", "error"))
    assert send(tmp_path, provider.model("openrouter/m"), rows(1))[0][0].text == "OK"


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("<think>Hm.</think>Yes", "Yes"),
        ("\n<thinking>Hm.</thinking>Put <thinking> first.", "Put <thinking> first."),
        ("The template opened it.\n</think>\n\nYes", "\n\nYes"),
        ("Reason in <thinking> tags, then answer.", None),
        ("Write <thinking>why</thinking>, then <answer>.", None),
        ("Open with <think>, and end\n</think>\n\nthere.", None),
        ("End your notes with </think> and go on.", None),
        ("<thinking> is the tag to use.", None),
    ],
)
def test_only_leading_thoughts_are_removed(provider, tmp_path, written, answer):
    provider.reply = lambda _: written
    (reply,), _ = send(tmp_path, provider.model(), rows(1))
    assert reply.text.strip() == (answer or written).strip()


@settings(derandomize=True, max_examples=200)
@given(
    st.lists(st.sampled_from(["<thinking>", "</thinking>", "<think>", "a", " ", "\n"])),
    st.booleans(),
)
def test_a_reply_that_starts_with_its_answer_is_kept_whole(parts, cut_off):
    written = "Answer" + "".join(parts)
    assert without_thinking(written, cut_off=cut_off) == written


def test_one_endless_thought_costs_little_and_leaves_the_limit_alone(provider, tmp_path):
    answer_with(provider, lambda seen: thinking_cut_off(seen) if "Hard" in seen.text else None)
    replies, status = send(tmp_path, provider.model(), rows(1), [call("Hard")], [call("Easy")])
    assert replies[1].cut_off and status.usage.tokens < 11_000
    assert provider.seen[-1].body["max_tokens"] == status.generator_sampling.limit(100) == 100


@pytest.mark.parametrize("told", ["config", "server", "nobody"])
def test_room_to_reason_stays_within_the_context(provider, tmp_path, told):
    def vllm(seen):
        limit = seen.body["max_tokens"]
        if limit + 300 > 2048:
            said = (
                f"'max_tokens' or 'max_completion_tokens' is too large: {limit}. This model's "
                "maximum context length is 2048 tokens and your request has 300 input tokens"
            )
            return error(400, "The request is too long" if told == "nobody" else said)
        return thinking_cut_off(seen) if limit < 900 else None

    answer_with(provider, vllm)
    model = provider.model(context_window=2048 if told == "config" else None)
    (reply,), _ = send(tmp_path, model, [call("word " * 240)])
    assert reply.text == "OK" and len(provider.seen) == (2 if told == "config" else 3)


@pytest.mark.parametrize(
    "params",
    [{"thinking": {"type": "enabled", "budget_tokens": 4000}}, {"reasoning_effort": "high"}],
)
def test_claudes_thinking_budget_comes_on_top_of_the_reply(provider, tmp_path, params):
    _, status = send(tmp_path, provider.model("anthropic/claude-haiku-4-5", params=params), rows(1))
    (body,), sent = [seen.body for seen in provider.seen], status.generator_sampling
    assert body["max_tokens"] == body["thinking"]["budget_tokens"] + 100 == sent.limit(100)
    assert "temperature" not in body and sent.temperature is None


@pytest.mark.parametrize(
    ("name", "reply", "group"),
    [
        ("openai/simulated", openai_reply, None),
        ("openai/o3", openai_reply, None),
        ("openai/gpt-5.2", openai_reply, None),
        ("anthropic/claude-opus-5", anthropic_reply, None),
        ("gemini/gemini-2.5-pro", gemini_reply, "generationConfig"),
        ("ollama/small", ollama_reply, "options"),
    ],
)
def test_the_status_names_the_settings_that_were_sent(provider, tmp_path, name, reply, group):
    answer_with(provider, lambda _: reply())
    sent = send(tmp_path, provider.model(name), rows(1))[1].generator_sampling
    body = provider.seen[0].body[group] if group else provider.seen[0].body
    assert (body[sent.limit_name], body.get("temperature")) == (sent.limit(100), sent.temperature)


@pytest.mark.parametrize(
    ("status", "said"),
    [
        (400, "System role not supported"),
        (400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
        (500, "Conversation roles must alternate user/assistant/user/assistant/..."),
    ],
)
def test_a_model_without_a_system_role_gets_those_words_from_the_user(
    provider, tmp_path, status, said
):
    answer_with(
        provider, lambda seen: error(status, said) if "'system'" in str(seen.body) else None
    )
    calls = rows(5, before=[("system", "Be brief.")])
    replies, _ = send(tmp_path, provider.model(), calls[:3], calls[3:])
    assert all(isinstance(reply, Completion) for reply in replies) and len(provider.seen) <= 8
    assert provider.seen[-1].body["messages"][0]["content"].startswith("Be brief.\n\nRow")


@pytest.mark.parametrize(
    "text",
    ["word " * 5000, "客户报告打印机坏了" * 1000, json.dumps([{"id": 1}] * 2000, separators=",:")],
    ids=["english", "chinese", "json"],
)
def test_a_row_that_cannot_fit_is_not_sent(provider, tmp_path, text):
    calls = [call(text), call(text[: len(text) // 4])]
    (long, short), _ = send(tmp_path, provider.model(context_window=4096), calls)
    assert long.kind == "too_long" and short.text and len(provider.seen) == 1


@pytest.mark.parametrize(("window", "sent"), [(2048, 2048), (None, 8192)])
def test_ollama_gets_the_turns_and_the_window_and_may_drop_nothing(
    provider, tmp_path, window, sent
):
    answer_with(provider, lambda _: ollama_reply())
    asked = call(before=[("user", "An input"), ("assistant", "Its output")])
    send(tmp_path, provider.model("ollama/small", context_window=window), [asked])
    body = provider.seen[0].body
    assert [turn["role"] for turn in body["messages"]] == ["user", "assistant", "user"]
    assert body["options"]["num_ctx"] == sent and body["truncate"] is False


def test_the_journal_keeps_what_every_agent_but_the_generator_was_shown(provider, tmp_path):
    provider.reply = lambda seen: f"On {seen.text.strip()}"
    asked = [call(text, role="critic", sample="step 1") for text in ("this", "that")]
    send(tmp_path, provider.model(), asked[:1], asked, rows(1), critic=provider.model())
    assert Journal(tmp_path / "journal.sqlite", writable=False).exchanges() == {
        "step 1": [
            ("critic", asked[0].messages, "On this"),
            ("critic", asked[1].messages, "On that"),
        ]
    }
