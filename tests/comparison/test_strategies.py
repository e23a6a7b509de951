import json

import pytest

import midas
from midas import InputError, RunError
from midas.runtime.backends import in_process
from midas.store.folder import StoredRun
from tests.provider import tickets
from tests.runs import SMALL_SPLITS, refusing

STRATEGIES = ["zero-shot", "few-shot"]


@pytest.fixture
def compare(configure):
    def run(strategies=STRATEGIES, seeds=2, **settings):
        config = configure(splits=SMALL_SPLITS, **settings)
        return midas.compare(config, strategies, seeds, backend=in_process)

    return run


def test_all_runs_meet_on_the_same_rows_and_the_tables_agree(compare, tmp_path):
    comparison = compare()
    runs = [StoredRun(path) for path in (tmp_path / "run").iterdir() if path.is_dir()]
    assert len(runs) == 4
    assert len({run.setup.splits for run in runs}) == 1
    baseline, other = comparison.strategies
    assert (baseline.gain, other.verdict, comparison.test_rows) == (None, "better", 8)
    assert other.gain == pytest.approx(other.scores["rouge1"].mean - baseline.scores["rouge1"].mean)
    stored = json.loads((tmp_path / "run/compare.json").read_text())
    assert stored == comparison.model_dump(mode="json")
    for page in ("compare.md", "compare.html"):
        assert f"{other.scores['rouge1'].mean:.1f}" in (tmp_path / "run" / page).read_text()


def test_it_resumes_without_paying_twice(compare, provider):
    provider.intercept = refusing(lambda seen: len(seen.body["messages"]) > 1, 401, "bad key")
    with pytest.raises(RunError):
        compare(seeds=1)
    provider.intercept = None
    finished = compare(seeds=1)
    assert sum(bool(seen.tokens) for seen in provider.seen) == 8 + 16
    calls = len(provider.seen)
    assert compare(seeds=1) == finished
    assert len(provider.seen) == calls


def test_finished_runs_are_not_mixed_with_runs_on_other_data(compare):
    compare(["zero-shot"], 1)
    with pytest.raises(InputError, match="has changed"):
        compare(data={"rows": tickets(start=500)})


def test_a_misspelt_strategy_is_refused_before_any_run(compare, provider):
    with pytest.raises(InputError, match="did you mean 'crispo'"):
        compare(["zero-shot", "crispy"])
    assert not provider.seen
