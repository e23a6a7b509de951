"""Requests wait in a gateway that is some way off, on a clock that skips waiting."""

import asyncio

import pytest

from benchmarks.offline import run_skipping_waits
from midas.llm.calls import Completion
from midas.llm.gateway import Gateway
from tests.llm.dispatching import rows, send
from tests.scripted import MODEL, failure

SLOTS, REPLY_SECONDS, HOP_SECONDS = 32, 0.25, 0.02


class DistantGateway(Gateway):
    def __init__(self, replicas, fault=lambda number: None):
        super().__init__()
        self.links = [self] * replicas
        self.left_at = []
        self.in_flight = self.most_in_flight = 0
        self._fault = fault

    async def ask(self, request):
        await asyncio.sleep(HOP_SECONDS)
        reply = await super().ask(request)
        await asyncio.sleep(HOP_SECONDS)
        return reply

    async def _on_litellms_loop(self, request):
        kind = self._fault(len(self.left_at))
        self.left_at.append(asyncio.get_running_loop().time())
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        await asyncio.sleep(REPLY_SECONDS)
        self.in_flight -= 1
        return failure(kind) if kind else Completion(text="OK", input_tokens=5, output_tokens=1)


def simulate(folder, gateway):
    model = MODEL | {"max_concurrency": SLOTS, "retries": 2}
    return send(folder, model, rows(600), gateway=gateway, run=run_skipping_waits)


@pytest.mark.parametrize(("replicas", "busy"), [(1, 1), (2, 0.86)])
def test_a_lone_gateway_keeps_every_slot_busy_and_no_more(tmp_path, replicas, busy):
    simulate(tmp_path, gateway := DistantGateway(replicas))
    seconds = gateway.left_at[14 * SLOTS] - gateway.left_at[4 * SLOTS]
    assert 10 * REPLY_SECONDS / seconds == pytest.approx(busy, abs=0.02)
    assert gateway.most_in_flight == SLOTS


def test_no_waiting_request_leaves_after_a_failure(tmp_path):
    gateway = DistantGateway(1, lambda number: "fatal" if number >= 200 else None)
    _, status = simulate(tmp_path, gateway)
    stop_known_at = gateway.left_at[200] + REPLY_SECONDS
    assert sum(at >= stop_known_at for at in gateway.left_at) < SLOTS // 4
    assert status.usage.calls == len(gateway.left_at)


def test_requests_that_were_held_back_are_answered_and_counted_once(tmp_path):
    gateway = DistantGateway(1, lambda number: "transient" if number == 200 else None)
    replies, status = simulate(tmp_path, gateway)
    assert {reply.text for reply in replies} == {"OK"} and status.usage.calls == 601
