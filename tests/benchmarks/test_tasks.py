import asyncio

import pytest

from benchmarks.contest.contestant import strategy_settings
from benchmarks.contest.grading import Grader
from benchmarks.contest.records import Assignment, CriticTerms, Trial
from benchmarks.tasks import Task
from midas import Config
from midas.config.data import DataConfig
from midas.data.splits import make_splits
from midas.rows import Row

RECORDS = [{"input": f"row {n} {'x' * n}", "reference": f"label {n % 3}"} for n in range(200)]
TASK = Task(name="t", data=DataConfig(rows=RECORDS), prompt="Do.", max_tokens=8, input_chars=120)


def config_of(system):
    rows, test = TASK.split(60, 20, seed=1)
    sizes = {"budget": 400_000, "rows": 60, "test_rows": 20, "critic": CriticTerms(price=20)}
    assignment = Assignment(
        trial=Trial(system=system, task="t", seed=1, models="", **sizes),
        task=TASK,
        url="http://127.0.0.1:1",
        concurrency=1,
        rows=rows,
        test_inputs=[row.input for row in test],
    )
    return Config(**strategy_settings(assignment)), rows


@pytest.mark.parametrize("seed", range(3))
def test_only_short_rows_take_part_and_none_is_in_both_parts(seed):
    rows, test = TASK.split(60, 20, seed)
    assert (len(rows), len(test), len({row.input for row in rows + test})) == (60, 20, 80)
    assert max(len(row.input) for row in rows + test) < 120
    assert TASK.split(60, 20, seed) == (rows, test)


def test_midas_learns_from_the_same_rows_as_the_peers():
    config, rows = config_of("race")
    splits = make_splits(config.data, config.splits, config.seed).splits
    assert {row.input for row in splits.dev + splits.examples} == {row.input for row in rows}


@pytest.mark.parametrize(("system", "scorer_price"), [("race", 1), ("zera", 20)])
def test_midas_gets_the_cost_as_prices_and_a_cap(system, scorer_price):
    config, _ = config_of(system)
    roles = ("generator", "critic", "patterns", "rewriter", "scorer")
    assert [config.models.of(role).price.input for role in roles] == [1, 20, 20, 20, scorer_price]
    planned = config.race.spend if system == "race" else 1
    assert config.models.of("generator").price.of(400_000, 0) == config.budget.usd * planned


def test_a_prompt_with_a_place_for_the_input_keeps_its_messages():
    task = TASK.model_copy(update={"system": "Help."})
    assert [each["content"] for each in task.request("A {input} B", "x")] == ["Help.", "A x B"]
    assert [each["content"] for each in task.request("A B", "x")] == ["A B", "x"]


def test_a_peers_feedback_has_the_metrics_own_and_the_reference():
    row = Row(id=0, input="", references=['{"urgency": "high", "mood": "calm"}'])
    output = '{"urgency": "low", "mood": "calm"}'
    [grade] = asyncio.run(Grader("fields", [row]).grade([output], [row]))
    assert grade.value == 50
    assert "urgency is" in grade.feedback and row.reference in grade.feedback
