"""A row's failure against its endpoint's. Long waits run on a clock that skips them."""

import asyncio
import json
import socket

import pytest
from aiohttp import web

from benchmarks.offline import run_skipping_waits
from midas.llm.calls import Completion, ModelInfo
from midas.llm.wire import Describe, Send
from midas.mailbox import Failure, Responder
from midas.runtime.dispatcher import EndSearch, GetStatus
from midas.store.journal import Journal
from tests.llm.dispatching import answer_with, call, dispatching, rows, send
from tests.provider import error
from tests.scripted import failure

MODEL = {"model": "openai/m", "api_base": "http://127.0.0.1:1/v1", "max_concurrency": 4}


class Server(Responder):
    """Takes a second over each request. `fault(seconds, text)` gives a failure's kind, or None."""

    def __init__(self, fault):
        super().__init__({Describe: self._describe, Send: self._send})
        self._fault = fault
        self.arrived = []

    async def _describe(self, _):
        return ModelInfo()

    async def _send(self, request):
        self.now, text = asyncio.get_running_loop().time(), request.messages[-1]["content"]
        if (kind := self._fault(self.now, text)) != "unreachable":
            self.arrived.append((self.now, request.arguments["model"]))
            await asyncio.sleep(1)
        return failure(kind) if kind else Completion(text="OK", input_tokens=5, output_tokens=1)


def simulate(folder, server, *waves, model=MODEL, **options):
    return send(folder, model, *waves, gateway=server, run=run_skipping_waits, **options)


def answered(replies):
    return sum(isinstance(reply, Completion) for reply in replies)


@pytest.mark.parametrize("retries", [1, 6])
@pytest.mark.parametrize(("kind", "most_calls"), [("unreachable", 101), ("transient", 135)])
def test_an_outage_of_nine_minutes_loses_no_row(tmp_path, kind, most_calls, retries):
    server = Server(lambda now, _: kind if 5 < now < 545 else None)
    replies, status = simulate(tmp_path, server, rows(100), model=MODEL | {"retries": retries})
    assert answered(replies) == 100 and not status.waiting
    assert status.usage.calls == len(server.arrived) <= most_calls
    assert Journal(tmp_path / "journal.sqlite", writable=False).usage() == status.usage


@pytest.mark.parametrize(("settings", "seconds"), [({}, 600), ({"outage_minutes": 30}, 1800)])
def test_a_longer_outage_stops_the_job_and_blames_no_row(tmp_path, settings, seconds):
    server = Server(lambda now, _: "unreachable" if now > 5 else None)
    replies, status = simulate(tmp_path, server, rows(40), model=MODEL | settings)
    assert {reply.kind for reply in replies if isinstance(reply, Failure)} == {"fatal"}
    assert seconds < server.now < seconds + 45 and "no answer for" in status.stop.message


def test_the_status_tells_of_the_wait_and_the_end_of_the_search_cuts_it_short(tmp_path):
    async def watch():
        server = Server(lambda now, _: "unreachable" if now > 0.5 else None)
        async with dispatching(tmp_path, MODEL, gateway=server) as dispatcher:
            asking = asyncio.gather(*map(dispatcher.ask, rows(8)))
            await asyncio.sleep(130)
            assert "Waiting up to 8 min" in (await dispatcher.ask(GetStatus())).waiting
            await dispatcher.ask(EndSearch())
            async with asyncio.timeout(1):
                return await asking

    assert [reply.kind for reply in run_skipping_waits(watch())[4:]] == ["budget"] * 4


def test_rows_that_always_fail_are_given_up_however_many_they_are(tmp_path):
    server = Server(lambda _, text: "transient" if "Row" in text else None)
    replies, status = simulate(tmp_path, server, rows(20), [call("Fine")])
    assert [reply.kind for reply in replies[:20]] == ["transient"] * 20
    assert replies[20].text == "OK" and not status.stop


def test_a_row_that_brings_the_server_down_is_given_up(tmp_path):
    crashes = []

    def fault(now, text):
        if crashes and now < crashes[-1] + 60:
            return "unreachable"
        crashes.extend([now] * ("Row" in text))
        return "transient" if "Row" in text else None

    replies, status = simulate(tmp_path, Server(fault), [call("Fine")], rows(1), [call("Also")])
    assert answered(replies) == 2 and not status.stop and len(crashes) <= 21


def test_limits_a_minute_are_each_models_own(tmp_path):
    server = Server(lambda *_: None)
    critic = MODEL | {"model": "openai/large", "requests_per_minute": 2}
    simulate(tmp_path, server, rows(4, role="critic") + rows(40), critic=critic)
    last = {model: at for at, model in server.arrived}
    assert last["openai/m"] < 15 and last["openai/large"] > 60


def test_a_hosted_providers_models_do_not_share_slots(tmp_path):
    server, hosted = Server(lambda *_: None), {"model": "acme/small", "max_concurrency": 20}
    critic = {"model": "acme/large", "max_concurrency": 1}
    simulate(tmp_path, server, rows(20), model=hosted, critic=critic)
    assert server.now < 1


def test_a_refused_connection_costs_nothing(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        model = MODEL | {"api_base": f"http://127.0.0.1:{deaf.getsockname()[1]}", "retries": 0}
        (reply,), status = send(tmp_path, model, rows(1), budget={"calls": 1})
    assert reply.kind == "fatal" and "cannot be reached" in reply.message
    assert not status.usage.calls and not status.usage.failed_calls


def moderated(seen):
    said = 'm requires moderation on OpenAI. Your input was flagged for "violence"'
    details = {"reasons": ["violence"], "flagged_input": f"Invalid API key at {seen.text}"}
    return web.json_response(
        {"error": {"code": 403, "message": said, "metadata": details}}, status=403
    )


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("openrouter/m", moderated),
        ("openai/m", lambda _: web.Response(status=403, text="<html>Blocked by firewall</html>")),
        ("openai/m", lambda seen: error(400, f"Cannot read '{seen.text}: invalid API key'")),
    ],
)
def test_adjacent_refused_rows_stop_nothing_and_are_not_sent_again(
    provider, tmp_path, name, refusal
):
    answer_with(provider, lambda seen: refusal(seen) if "Row" in seen.text else None)
    for _ in range(2):
        replies, status = send(tmp_path, provider.model(name), [*rows(20), call("Fine")])
        assert [reply.kind for reply in replies[:20]] == ["refused"] * 20
        assert replies[20].text == "OK" and not status.stop
    assert sum("Row" in seen.text for seen in provider.seen) == 20


@pytest.mark.parametrize("status", [400, 403])
def test_an_endpoint_that_refuses_everything_stops_the_job_and_blames_no_row(
    provider, tmp_path, status
):
    answer_with(provider, lambda _: error(status, "Not allowed in your region"))
    replies, _ = send(tmp_path, provider.model(max_concurrency=2), rows(30))
    assert {reply.kind for reply in replies} == {"fatal"} and len(provider.seen) <= 6
    provider.intercept = None
    assert answered(send(tmp_path, provider.model(), rows(30))[0]) == 30


def test_retries_are_logged_without_the_providers_words(provider, tmp_path):
    answer_with(provider, lambda seen: None if seen.number else error(500, f"At {seen.text}"))
    send(tmp_path, provider.model(), [call("Ada's address", sample="step 3")])
    log = (tmp_path / "log.jsonl").read_text()
    expected = {"event": "retry", "kind": "transient", "step": "step 3", "run": tmp_path.name}
    assert json.loads(log).items() >= expected.items() and "Ada" not in log
