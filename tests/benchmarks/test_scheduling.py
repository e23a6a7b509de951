import pytest

from benchmarks.scheduling import run
from benchmarks.simulation import SEED_PROMPT, SimulatedTask


def test_gepa_pays_a_latency_for_each_batch_and_the_critics_price():
    pytest.importorskip("gepa")
    peer = run('gepa:{"width": 1, "validation_rows": 40}', "clear", 0, 200_000, critic_price=20)
    usage = peer.usage()
    assert usage.cost == usage.tokens + 19 * usage.critic_tokens
    # Two batches validate the seed; a proposal takes 1 + 7 + 1 seconds, and 2 more if it passes.
    assert 2 + 9 * usage.critic_calls <= usage.seconds <= 2 + 11 * usage.critic_calls


def test_a_strategy_is_held_to_the_cost_on_the_simulated_clock():
    race = run("race", "clear", 0, 60_000, critic_price=1)
    assert 0 < race.usage().cost <= 60_000 and race.usage().seconds > 7
    assert race.score_within(0) == SimulatedTask(0).true_score(SEED_PROMPT)
