import json
from itertools import count

import pytest

import midas
from midas import InputError, RunError
from midas.runtime.backends import in_process
from midas.store.folder import StoredRun
from tests.provider import simulated_reply, tickets
from tests.runs import SMALL_SPLITS, refusing

pytestmark = pytest.mark.direct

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


def test_it_resumes_without_paying_twice(compare, provider, tmp_path, monkeypatch):
    compare(seeds=1, out=tmp_path / "whole")
    uninterrupted = len(provider.seen)

    def expired(seen):
        """Told by the key, since a request of the failed run may arrive after it has ended."""
        return (tmp_path / "run/few-shot-0").exists() and "renewed" not in str(seen.headers)

    provider.intercept = refusing(expired, 401, "bad key")
    with pytest.raises(RunError):
        compare(seeds=1)
    monkeypatch.setenv("NEW_KEY", "renewed")
    models = {"default": provider.model(api_key_env="NEW_KEY")}
    finished = compare(seeds=1, models=models)
    assert compare(seeds=1, models=models) == finished
    assert sum(bool(seen.tokens) for seen in provider.seen) == 2 * uninterrupted


def test_finished_runs_are_not_mixed_with_runs_on_other_data(compare):
    compare(["zero-shot"], 1)
    with pytest.raises(InputError, match="has changed"):
        compare(data={"rows": tickets(start=500)})


def test_a_misspelt_strategy_is_refused_before_any_run(compare, provider):
    with pytest.raises(InputError, match="did you mean 'crispo'"):
        compare(["zero-shot", "crispy"])
    assert not provider.seen


def test_the_winner_is_named_only_if_it_beats_each_of_the_others(compare, provider, tmp_path):
    comparison = compare()
    assert comparison.winner == "few-shot"
    assert comparison.summary.startswith("few-shot wins: ")
    for run in comparison.strategies[1].runs:
        assert (tmp_path / "run" / run / "report.html").exists()
    provider.reply = lambda seen: "Subject: the same"
    tied = compare(out=tmp_path / "tied")
    assert tied.winner is None
    assert tied.summary.startswith("No clear winner")


def test_one_seed_says_what_it_cannot_show(compare):
    assert "One seed cannot show" in compare(seeds=1).notes[0]
    assert compare(seeds=2).notes == ()


def test_a_gain_that_only_one_seed_has_is_unclear(compare, provider):
    with_examples = count()

    def reply(seen):
        lucky = len(seen.body["messages"]) > 1 and next(with_examples) < 16
        return simulated_reply(seen) if lucky else "Subject:"

    provider.reply = reply
    assert compare(seeds=1).strategies[1].verdict == "better"
    line = compare(seeds=3).strategies[1]
    assert (line.gain > 10, line.verdict) == (True, "unclear")


def test_groups_are_the_unit(compare):
    rows = [row | {"team": f"t{number % 20}"} for number, row in enumerate(tickets())]
    comparison = compare(seeds=1, data={"rows": rows, "group": "team"})
    assert comparison.test_groups < 5 < comparison.test_rows
    assert comparison.strategies[1].verdict == "unclear"


def test_a_row_that_one_strategy_fails_counts_against_it(compare, provider, tmp_path):
    whole = compare(seeds=1)
    row = StoredRun(tmp_path / "run/few-shot-0").setup.splits.test[0]
    provider.intercept = refusing(lambda seen: "Subject:" in seen.text and row.input in seen.text)
    partial = compare(seeds=1, out=tmp_path / "partial")
    baseline, line = partial.strategies
    assert (partial.test_rows, baseline.failed_rows, line.failed_rows) == (8, 0, 1)
    assert line.gain < whole.strategies[1].gain - 5
    assert line.gain == pytest.approx(line.scores["rouge1"].mean - baseline.scores["rouge1"].mean)


def test_the_first_run_settles_the_objective_for_all(compare, provider, tmp_path):
    def reply(seen):
        """A judge that works in the second run alone, which would then choose it."""
        broken = seen.role == "scorer" and not (tmp_path / "run/zero-shot-0/result.json").exists()
        return "I cannot say." if broken else simulated_reply(seen)

    provider.reply = reply
    assert compare(seeds=1, objective="auto").objective == "rouge1"
    calls = len(provider.seen)
    assert compare(STRATEGIES[::-1], seeds=1, objective="auto").objective == "rouge1"
    assert len(provider.seen) == calls
    assert compare(STRATEGIES[::-1], seeds=2, objective="auto").objective == "rouge1"
    assert "scorer" not in {seen.role for seen in provider.seen[calls:]}


def test_runs_that_each_chose_their_objective_are_kept(compare, configure, provider, tmp_path):
    for strategy in STRATEGIES:
        own = {"strategy": strategy, "split_seed": 0, "out": tmp_path / "run" / f"{strategy}-0"}
        config = configure(splits=SMALL_SPLITS, objective="auto", **own)
        midas.Orchestrator(config, backend=in_process).run()
    calls = len(provider.seen)
    assert "judge" in compare(seeds=1, objective="auto").objective
    assert len(provider.seen) == calls


async def polite(search):
    search.select(search.propose(search.start.draft.but(guidance=("Be polite.",))))


def test_a_strategy_of_ones_own_is_compared_under_its_name(compare, provider):
    comparison = compare(["few-shot", polite], seeds=1)
    assert [line.runs for line in comparison.strategies] == [("few-shot-0",), ("polite-0",)]
    calls = len(provider.seen)
    with pytest.raises(InputError, match="no_such_module"):
        compare(["midas", "no_such_module:search"])
    assert len(provider.seen) == calls
