import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.offline import run_skipping_waits
from midas.config.models import ModelConfig
from midas.llm.calls import Completion
from midas.llm.throttle import Throttle
from midas.mailbox import Failure

ANSWER = Completion(text="yes", input_tokens=1, output_tokens=0)


def departures(throttle, requests):
    """When each request left. Each is its tokens, its seconds, and its failure or None."""

    async def send(tokens, seconds, failure):
        ticket = await throttle.acquire(tokens)
        await asyncio.sleep(seconds)
        throttle.answered(ticket, failure or ANSWER.model_copy(update={"input_tokens": tokens}))
        throttle.release(ticket)
        return ticket.issued_at

    async def send_all():
        return await asyncio.gather(*(send(*request) for request in requests))

    return run_skipping_waits(send_all())


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 500), st.integers(1, 90), st.none()), max_size=60))
def test_the_tightest_limits_of_all_sharers_hold_in_every_minute(requests):
    sharers = [
        ModelConfig(max_concurrency=5, requests_per_minute=100),
        ModelConfig(requests_per_minute=8, tokens_per_minute=1500),
    ]
    sent = list(zip(departures(Throttle(sharers), requests), requests, strict=True))
    for now, _ in sent:
        minute = [tokens for at, (tokens, _, _) in sent if now <= at <= now + 60]
        assert len(minute) <= 8 and sum(minute) <= 1500
        assert sum(at <= now < at + seconds for at, (_, seconds, _) in sent) <= 5


def test_a_request_above_the_limit_of_tokens_goes_alone():
    throttle = Throttle([ModelConfig(tokens_per_minute=100)])
    first, second = departures(throttle, [(500, 1, None)] * 2)
    assert first == 0 and 60 <= second < 62


def test_one_burst_of_429s_shrinks_the_slots_once_and_they_grow_back():
    throttle = Throttle([ModelConfig(max_concurrency=10)])
    refusal = Failure(kind="rate_limit", message="", retry_after=30)
    left = departures(throttle, [(1, 1, refusal)] * 10 + [(1, 1, None)] * 60)
    assert left[10] == 31 and left.count(31) == 7 and throttle.slots == 10


def test_a_process_that_wakes_late_loses_no_turns():
    async def seconds_for_100():
        throttle, clock = Throttle([ModelConfig(max_concurrency=200)]), asyncio.get_running_loop()
        first = await throttle.acquire(1)
        await asyncio.sleep(2)
        throttle.answered(first, ANSWER)
        for _ in range(20):
            await asyncio.sleep(0.03)
            for _ in range(5):
                await throttle.acquire(1)
        return clock.time() - 2

    assert 0.7 < run_skipping_waits(seconds_for_100()) < 0.85
