import asyncio

import pytest

from midas.agents.generator import Generator
from midas.agents.scorer import Scorer
from midas.config.metrics import FieldsConfig, JudgeConfig, NeuralConfig
from midas.config.models import ModelsConfig
from midas.evaluators.evaluator import Evaluator, Measurer
from midas.evaluators.messages import Evaluate, Measure
from midas.evaluators.metrics.base import Case
from midas.evaluators.metrics.field_kinds import settle_fields
from midas.prompt.pool import ExamplePool
from midas.prompt.template import Examples, Prompt
from midas.rows import Row
from midas.style.policy import Policy
from tests.scripted import MODEL, Calls, ask, cut_off, failure, row

SCORES = "Core Meaning: 80\nUnsupported Additions: 80\nFormat & Style Fidelity: 80\nExplanation: OK"
METRICS = ("rouge1", "format", "judge")


def writing(text):
    return Generator(Calls(text), {Examples().pool: ExamplePool(())}, max_tokens=50, temperature=0)


def evaluate(written, judge=None):
    evaluator = Evaluator(
        writing(written),
        Scorer(judge or Calls(SCORES), ModelsConfig(default=MODEL), JudgeConfig()),
        {"rouge1": Measurer({"rouge1": "rouge1"}, NeuralConfig())},
        Policy(),
    )
    return ask(evaluator, Evaluate(prompt=Prompt(template="{input}"), row=row(), metrics=METRICS))


def test_an_output_is_scored_on_each_metric():
    outcome = evaluate("Subject: printer")
    assert outcome.scores == pytest.approx({"rouge1": 100, "format": 100, "judge": 80})
    assert outcome.explanation == "OK"


def test_an_empty_output_scores_0_without_paying_the_judge():
    judge = Calls(SCORES)
    assert evaluate(" \n", judge).scores == dict.fromkeys(METRICS, 0)
    assert judge.made == []


def test_a_cut_off_output_is_marked_and_keeps_its_scores():
    outcome = evaluate(cut_off("Subject: printer"))
    assert outcome.cut_off
    assert outcome.scores == pytest.approx({"rouge1": 100, "format": 100, "judge": 80})


def test_a_failed_generator_or_judge_gives_no_score():
    assert evaluate(failure("transient")).kind == "transient"
    assert evaluate("Subject: printer", Calls(failure("rate_limit"))).kind == "unjudged"
    assert evaluate("Subject: printer", Calls("Nice.")).kind == "unjudged"


@pytest.mark.parametrize("kind", ["budget", "fatal", "lost"])
def test_a_judges_failure_that_concerns_the_run_keeps_its_kind(kind):
    assert evaluate("Subject: printer", Calls(failure(kind))).kind == kind


def outcome_of(written, on, specs, fields=None):
    measurer = Measurer(specs, NeuralConfig(), fields)
    evaluator = Evaluator(writing(written), None, dict.fromkeys(specs, measurer), Policy())
    return ask(evaluator, Evaluate(prompt=Prompt(template="{input}"), row=on, metrics=(*specs,)))


def test_each_field_has_its_score_and_all_feedback_is_joined():
    def polite(output, row):
        return 40, f"Greet {row['name']}."

    on = Row(id=0, input="Help", references=('{"a": 1, "b": 2}',), record={"name": "Ada"})
    specs, fields = (
        {"fields": "fields", "polite": polite},
        settle_fields(FieldsConfig(), on.references),
    )
    outcome = outcome_of('{"a": 1, "b": 3}', on, specs, fields)
    assert outcome.scores == {"fields": 50, "fields.a": 100, "fields.b": 0, "polite": 40}
    assert outcome.explanation == "Wrong fields: b is 3, not 2.\nGreet Ada."
    assert outcome_of(" ", on, specs, fields).scores == dict.fromkeys(outcome.scores, 0)


def test_a_row_without_a_reference_has_no_reference_metrics():
    specs = {"rouge1": "rouge1", "short": lambda output: True, "same": lambda output, target: True}
    assert outcome_of("Hi", Row(id=0, input="Help"), specs).scores == {"short": 100}


def test_batched_cases_each_get_their_own_score():
    measurer = Measurer({"n": lambda output, _: int(output)}, NeuralConfig(), batched=True)

    async def measure(number):
        await asyncio.sleep(number // 10 / 1000)
        case = Case(input="", output=str(number), references=("",))
        return await measurer.ask(Measure(metric="n", case=case))

    async def measure_all():
        return await asyncio.gather(*map(measure, range(40)))

    assert [score.value for score in asyncio.run(measure_all())] == list(range(40))
