"""Stored folders of each format: release c24a175 wrote format 1, against the simulated provider."""

import json
import shutil
from pathlib import Path

import pytest

from midas import Run
from midas.store.folder import StoredRun
from tests.provider import tickets
from tests.scripted import Models

FIXTURES = Path(__file__).parent.parent / "fixtures"


def copied(name, tmp_path):
    return shutil.copytree(FIXTURES / name, tmp_path / name)


@pytest.mark.parametrize("name", ["format-1", "format-1-retrieving"])
def test_a_finished_run_opens_as_it_was_reported_and_is_left_unchanged(name, tmp_path):
    folder = copied(name, tmp_path)
    then, journal = (
        json.loads((folder / "result.json").read_text()),
        (folder / "journal.sqlite").read_bytes(),
    )
    models = Models()
    now = models.resume(folder).model_dump(mode="json")
    for key in ("summary", "notes", "stopped_because", "objective", "milestones", "seconds"):
        assert now[key] == then[key]
    for key in ("rows", "seed", "best", "gain", "interval", "verdict"):
        assert now["test"][key] == then["test"][key]
    assert [each["id"] for each in now["candidates"]] == [each["id"] for each in then["candidates"]]
    assert now["prompt"]["template"] == then["prompt"]["template"]
    assert "<html" in Run(folder).report().read_text()
    assert not models.seen and (folder / "journal.sqlite").read_bytes() == journal


def test_its_winner_renders_the_same_messages_and_has_its_rules_apart():
    folder = FIXTURES / "format-1-retrieving"
    prompt = Run(folder).result.prompt
    for text, messages in json.loads((folder / "rendered.json").read_text()).items():
        assert prompt.render(text) == messages
    assert prompt.rules == ("Never guess.",) and 'Start with "Subject:".' in prompt.guidance


def test_a_stopped_run_goes_on_without_paying_again(tmp_path):
    folder, whole, rest = copied("format-1-stopped", tmp_path), Models(), Models()
    answered = StoredRun(folder).usage.calls - StoredRun(folder).usage.failed_calls["fatal"]
    expected, result = whole.run(tmp_path / "whole"), rest.resume(folder)
    assert (result.format, result.test.best) == (2, expected.test.best)
    assert answered + len(rest.seen) == len(whole.seen)


def test_more_budget_gives_cut_off_outputs_their_whole_score(tmp_path):
    folder, models = copied("format-1-retrieving", tmp_path), Models()
    halved = Run(folder).result.test.seed["rouge1"]
    result = models.resume(folder, budget={"calls": 600})
    assert result.test.seed["rouge1"] == pytest.approx(2 * halved)
    assert Run(folder).result.test.seed == result.test.seed


def test_a_new_run_starts_from_it(tmp_path):
    earlier = Run(FIXTURES / "format-1-retrieving").result.prompt
    models = Models()
    result = models.run(
        tmp_path, start_from=FIXTURES / "format-1-retrieving", data={"rows": tickets(90)}
    )
    row = StoredRun(tmp_path).setup.splits.test[0]
    assert earlier.render(row.input) in [seen.body["messages"] for seen in models.seen]
    assert "Never guess." in result.prompt.text


@pytest.mark.parametrize("name", ["format-1", "format-1-retrieving"])
def test_a_finished_run_that_lost_its_result_file_is_still_finished(name, tmp_path):
    folder, then = copied(name, tmp_path), Run(FIXTURES / name).result
    (folder / "result.json").unlink()
    now = Run(folder).result
    assert now.finished and now.generation == then.generation
    assert (now.prompt.id, now.static_prompt.id) == (then.prompt.id, then.static_prompt.id)
    assert (now.test.rows, now.test.verdict) == (then.test.rows, then.test.verdict)
    assert now.test.best["rouge1"] == pytest.approx(then.test.best["rouge1"])


def test_a_stored_run_of_format_2_opens_as_it_was_reported(tmp_path):
    folder = copied("format-2", tmp_path)
    then = json.loads((folder / "result.json").read_text())
    now = StoredRun(folder).result.model_dump(mode="json")
    assert then["format"] == 2 and then["test"]["verdict"] == "better"
    for key in ("summary", "prompt", "test", "usage"):
        assert now[key] == then[key]
