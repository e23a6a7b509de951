import asyncio
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from midas.config.metrics import NeuralConfig
from midas.errors import InputError, MidasError
from midas.evaluators.metrics.base import Case, Score
from midas.evaluators.metrics.registry import (
    check_metric,
    load_metric,
    metric_name,
    module_of,
    needs_reference,
    resolve,
    wants_row,
)


def same(output, reference):
    return output == reference


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "house.py").write_text("def brevity(output, reference):\n    return 75\n")
    (tmp_path / "broken.py").write_text("raise RuntimeError('first\\nsecond')\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("house", None)


def test_the_best_reference_counts_and_a_bool_is_0_or_100(score):
    assert score(same, "b", "a", "b") == 100
    assert score(same, "c", "a", "b") == 0


def test_an_async_function_gets_the_fields_it_names(score):
    calls = []

    async def record(output, reference, references, *, input, context):
        await asyncio.sleep(0)
        calls.append((output, reference, references, input, context))
        return 12.5

    assert score(record, "out", "a", "b", input="in", context="around") == 12.5
    assert calls == [("out", "a", ("a", "b"), "in", "around")]


@pytest.mark.parametrize(("value", "expected"), [(np.float32(2.5), 2.5), (np.True_, 100), (1, 1)])
def test_other_kinds_of_number(score, value, expected):
    assert score(lambda output, reference: value, "a", "a") == expected


@pytest.mark.parametrize(
    "value",
    [
        None,
        "80",
        -1,
        100.5,
        float("nan"),
        float("inf"),
        np.eye(2),
        (1, 2),
        {"value": 1},
        ("good", "80"),
    ],
)
def test_anything_else_is_refused_in_one_line(score, value):
    def odd(output, reference):
        return value

    with pytest.raises(MidasError, match=r"^the metric 'odd' returned .*bool$"):
        score(odd, "a", "a")


@pytest.mark.parametrize("kind", [KeyError, SystemExit, StopIteration])
def test_an_exception_names_the_function(score, kind):
    def fragile(output, reference):
        raise kind("first\nsecond")

    with pytest.raises(MidasError, match=r"^the metric 'fragile' raised .*function$"):
        score(fragile, "a", "a")


CASE = Case(input="in", output="out", references=("ref",), row={"tags": ["a"]})


def scored(function):
    return asyncio.run(load_metric(function, NeuralConfig()).score([CASE]))[0]


@pytest.mark.parametrize(
    ("function", "seen"),
    [
        (lambda output: (1, output), "out"),
        (lambda output, row: (1, f"{output} {row['tags']}"), "out ['a']"),
        (lambda row, answer: (1, f"{answer} {row['tags']}"), "out ['a']"),
        (lambda output, row, strict=False: (1, f"{row['tags']} {strict}"), "['a'] False"),
        (lambda output, row, reference=None: (1, f"{row['tags']} {reference}"), "['a'] ref"),
        (lambda a, b, n=2, row=None: (1, f"{a} {b} {n} {row['tags']}"), "out ref 2 ['a']"),
        (lambda *texts, input: (1, f"{' '.join(texts)} {input}"), "out ref in"),
    ],
)
def test_a_function_gets_what_it_names_in_any_order(function, seen):
    assert scored(function).feedback == seen
    assert wants_row(function) == ("['a']" in seen)
    assert needs_reference(function) == ("ref" in seen)


def test_a_function_cannot_change_the_row():
    assert scored(lambda output, row: len(row["tags"].pop())).value == 1
    assert CASE.row == {"tags": ["a"]}


@pytest.mark.parametrize(
    "result",
    [
        (0.5, "Too long."),
        [np.float32(0.5), "Too long."],
        {"score": 0.5, "feedback": "Too long.\n"},
        SimpleNamespace(score=0.5, feedback="Too long."),
    ],
)
def test_a_score_may_come_with_feedback(result):
    assert scored(lambda output: result) == Score(value=0.5, feedback="Too long.")


def test_a_module_in_the_current_folder(score, folder):
    function = resolve("house:brevity")
    assert score("house:brevity", "a", "b") == 75
    assert metric_name("house:brevity") == metric_name(partial(function)) == "brevity"
    assert module_of("house:brevity") is module_of(partial(function)) is sys.modules["house"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("house:brevty", "did you mean 'brevity'"),
        ("absent:brevity", "does not import .*absent"),
        ("broken:brevity", "RuntimeError: first second"),
        (":brevity", "write module:function"),
        (lambda: 1, "cannot be called"),
        (lambda row: 1, "takes no output"),
        (lambda output, reference, trace: 1, "cannot be called"),
    ],
)
def test_mistakes_are_found_before_a_run(folder, spec, message):
    with pytest.raises(InputError, match=message):
        check_metric(spec)
