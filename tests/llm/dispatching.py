"""A dispatcher by itself, and replies in the forms that providers really send."""

import asyncio
from contextlib import asynccontextmanager

from aiohttp import web

from midas.config.models import ModelConfig
from midas.config.run import BudgetConfig
from midas.llm.calls import Call
from midas.llm.gateway import Gateway
from midas.llm.route import find_routes
from midas.runtime.dispatcher import Close, Dispatcher, GetStatus, Open


def call(text="Row", *, role="generator", max_tokens=100, before=(), **fields):
    """`before` is the turns ahead of the user's text, each a role and its words."""
    messages = [{"role": who, "content": said} for who, said in (*before, ("user", text))]
    return Call(role=role, messages=messages, max_tokens=max_tokens, **fields)


def rows(count, **fields):
    return [call(f"Row {number}.", **fields) for number in range(count)]


@asynccontextmanager
async def dispatching(folder, model, *, gateway=None, budget=None, **roles):
    gateway = gateway or Gateway()
    limits = BudgetConfig(**budget or {})
    dispatcher = Dispatcher(gateway, folder / "journal.sqlite", folder / "log.jsonl", limits)
    models = {role: ModelConfig(**each) for role, each in {"generator": model, **roles}.items()}
    await dispatcher.ask(Open(routes=await find_routes(models, gateway)))
    try:
        yield dispatcher
    finally:
        await dispatcher.ask(Close(wait_seconds=0))


def send(folder, model, *waves, run=asyncio.run, **options):
    """The replies to all calls, and the status after them. A wave is a list asked at once."""

    async def ask_all():
        async with dispatching(folder, model, **options) as dispatcher:
            replies = []
            for wave in waves:
                replies += await asyncio.gather(*map(dispatcher.ask, wave))
            return replies, await dispatcher.ask(GetStatus())

    return run(ask_all())


def answer_with(provider, reply):
    """Let `reply(seen)` give each response, or None for the usual one."""

    async def intercept(seen, _):
        await asyncio.sleep(provider.delay)
        return reply(seen)

    provider.intercept = intercept


def openai_reply(content="OK", finish="stop", *, usage=None, refusal=None, **top):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 10, "completion_tokens": 5} | (usage or {}),
    }
    return web.json_response(body | top)


def anthropic_reply(text="OK", stop="end_turn", **usage):
    body = {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude",
        "content": [{"type": "text", "text": text}],
        "stop_reason": stop,
        "usage": {"input_tokens": 10, "output_tokens": 5} | usage,
    }
    return web.json_response(body)


def gemini_reply(finish="STOP"):
    content = {"role": "model", "parts": [{"text": "OK"}]}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    body = {"candidates": [{"content": content, "finishReason": finish}], "usageMetadata": usage}
    return web.json_response(body)


def bedrock_reply(stop="end_turn"):
    body = {
        "output": {"message": {"role": "assistant", "content": [{"text": "OK"}]}},
        "stopReason": stop,
        "usage": {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15},
    }
    return web.json_response(body)


def ollama_reply():
    message = {"role": "assistant", "content": "OK"}
    counts = {"prompt_eval_count": 10, "eval_count": 5}
    return web.json_response({"message": message, "done": True, "done_reason": "stop"} | counts)
