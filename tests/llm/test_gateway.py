import asyncio
import subprocess
import sys

import pytest
from aiohttp import web

from midas.config.models import ModelConfig
from midas.llm.credentials import read_credentials
from midas.llm.gateway import Gateway
from midas.llm.wire import Send
from tests.llm.dispatching import answer_with, rows
from tests.provider import error


def gemini_429(quota):
    details = [
        {
            "@type": "type.googleapis.com/google.rpc.QuotaFailure",
            "violations": [{"quotaId": quota}],
        },
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "23s"},
    ]
    said = "You exceeded your current quota, please check your plan and billing details."
    body = {"code": 429, "message": said, "status": "RESOURCE_EXHAUSTED", "details": details}
    return web.json_response({"error": body}, status=429)


@pytest.mark.parametrize(
    ("name", "response", "kind", "seconds"),
    [
        (
            "openai/m",
            lambda: error(429, "Slow", retry_after_ms=1500, retry_after=2),
            "rate_limit",
            1.5,
        ),
        (
            "gemini/m",
            lambda: gemini_429("GenerateRequestsPerMinutePerProjectPerModel"),
            "rate_limit",
            23,
        ),
        ("gemini/m", lambda: gemini_429("GenerateRequestsPerDayPerProjectPerModel"), "fatal", 23),
    ],
)
def test_delays_and_daily_quotas_are_read(provider, name, response, kind, seconds):
    answer_with(provider, lambda _: response())
    arguments = provider.model(name, timeout=30, max_tokens=5)
    credentials = read_credentials(ModelConfig(**provider.model(name)))
    request = Send(messages=rows(1)[0].messages, arguments=arguments, credentials=credentials)
    reply = asyncio.run(Gateway().ask(request))
    assert (reply.kind, reply.retry_after) == (kind, seconds)


THREADS = """
import sys, tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tests.llm.dispatching import rows, send

def write(_):
    with tempfile.TemporaryDirectory() as folder:
        model = {"model": "openai/m", "api_base": sys.argv[1]}
        return send(Path(folder), model, rows(1))[0][0].text

print(*set(ThreadPoolExecutor(8).map(write, range(40))))
"""


def test_threads_with_event_loops_of_their_own_print_nothing(provider):
    done = subprocess.run(
        [sys.executable, "-c", THREADS, provider.url], capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("OK\n", "")
