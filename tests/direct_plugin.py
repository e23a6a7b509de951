"""Tests marked `direct` reach the simulated provider without litellm's call, most of their time."""

import json
from contextlib import nullcontext
from unittest.mock import patch

import pytest

from midas.llm.gateway import _import_litellm
from tests.provider import Provider

_SENT = ("messages", "max_tokens", "max_completion_tokens", "temperature")


def _without_http():
    litellm = _import_litellm()
    over_http = litellm.acompletion

    async def acompletion(**arguments):
        provider = Provider.serving.get((arguments["api_base"] or "").removesuffix("/v1"))
        kind, _, model = arguments["model"].partition("/")
        # A fault is real only if litellm has read it.
        if not provider or provider.intercept or kind != "openai":
            return await over_http(**arguments)
        body = {name: arguments[name] for name in _SENT if name in arguments} | {"model": model}
        response = await provider.answer(body, {})
        return litellm.ModelResponse(**json.loads(response.body))

    return patch.object(litellm, "acompletion", acompletion)


def pytest_configure(config):
    config.addinivalue_line("markers", "direct: the test is not about what litellm sends or reads")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with _without_http() if item.get_closest_marker("direct") else nullcontext():
        return (yield)
