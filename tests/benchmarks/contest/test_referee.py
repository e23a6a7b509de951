import pytest

from benchmarks.contest.records import Entry, Usage
from benchmarks.contest.referee import entries_to_score


@pytest.mark.parametrize(
    ("found_at", "checkpoints", "scored"),
    [
        ([0, 10, 20, 30, 50, 70, 104], (0.25, 0.5), [20, 50, 104]),
        ([0, 10], (0.25, 0.5), [10]),
        ([60, 80], (0.25, 0.5), [80]),
        ([0, 10, 80], (), [80]),
        ([0, 10, 80], None, [0, 10, 80]),
    ],
)
def test_the_incumbent_at_each_checkpoint_is_scored_once(found_at, checkpoints, scored):
    entries = [Entry(usage=Usage(cost=at), requests=[], max_tokens=1) for at in found_at]
    assert [entry.usage.cost for entry in entries_to_score(entries, 100, checkpoints)] == scored
