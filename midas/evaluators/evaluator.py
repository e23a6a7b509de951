"""Run one prompt on one row, and score what it wrote."""

import asyncio
from collections.abc import Mapping, Sequence

from midas.agents.messages import Generate, Judge
from midas.config.metrics import FieldsConfig, NeuralConfig
from midas.evaluators.messages import Evaluate, Measure, Outcome
from midas.evaluators.metrics.base import Case, Score
from midas.evaluators.metrics.registry import MetricSpec, load_metric, needs_reference
from midas.mailbox import Failure, Mailbox, Responder
from midas.style.policy import Policy

_PASSED_ON = ("budget", "fatal", "lost")
"""The judge's failures that concern the run. Any other leaves a row unjudged, blaming no prompt."""


class Evaluator(Responder):
    """`measurers` holds a mailbox for each metric but `judge` and `format`."""

    def __init__(
        self,
        generator: Mailbox,
        scorer: Mailbox | None,
        measurers: Mapping[str, Mailbox],
        policy: Policy,
    ) -> None:
        super().__init__({Evaluate: self._evaluate})
        self._generator = generator
        self._scorer = scorer
        self._measurers = measurers
        self._policy = policy

    async def _evaluate(self, request: Evaluate) -> Outcome | Failure:
        row = request.row
        generated = await self._generator.ask(
            Generate(prompt=request.prompt, row=row, phase=request.phase, sample=request.sample)
        )
        if isinstance(generated, Failure):
            return generated
        case = Case.of(row, generated.output)
        scores: dict[str, float] = {}
        feedback = []
        for name in request.metrics:
            score = await self._score(name, case, request)
            if isinstance(score, Failure):
                return score
            if score:
                scores |= score.named(name)
                feedback.append(score.feedback)
        explanation = "\n".join(filter(None, feedback))
        return Outcome(row=row.id, scores=scores, explanation=explanation, **dict(generated))

    async def _score(self, name: str, case: Case, request: Evaluate) -> Score | Failure | None:
        if name == "format":
            return Score(value=self._policy.score(case.output, case.input))
        if name != "judge" or not self._scorer:
            return await self._measurers[name].ask(Measure(metric=name, case=case))
        if not case.output:
            return Score(value=0)
        judge = Judge(row=request.row, output=case.output, phase=request.phase)
        reply = await self._scorer.ask(judge)
        if not isinstance(reply, Failure):
            return Score(value=reply.score, feedback=reply.explanation)
        return (
            reply if reply.kind in _PASSED_ON else Failure(kind="unjudged", message=reply.message)
        )


class Measurer(Responder):
    """Holds loaded metrics. With `batched`, the cases that wait for one are scored together."""

    def __init__(
        self,
        specs: Mapping[str, MetricSpec],
        neural: NeuralConfig,
        fields: FieldsConfig | None = None,
        *,
        batched: bool = False,
    ) -> None:
        super().__init__({Measure: self._measure})
        self._metrics = {name: load_metric(spec, neural, fields) for name, spec in specs.items()}
        self._need_reference = {name for name, spec in specs.items() if needs_reference(spec)}
        self._batched = batched
        self._waiting: dict[str, list[Case]] = {name: [] for name in specs}
        self._next_batch: dict[str, asyncio.Task[Sequence[float | Score]]] = {}
        self._busy = asyncio.Lock()

    async def _measure(self, request: Measure) -> Score | None:
        name, case = request.metric, request.case
        if name in self._need_reference and not case.references:
            return None
        # `fields` is asked even so, for the 0 of each of its parts.
        if not case.output and name != "fields":
            return Score(value=0)
        if not self._batched:
            return Score.of((await self._metrics[name].score([case]))[0])
        position = len(self._waiting[name])
        self._waiting[name].append(case)
        if position == 0:
            self._next_batch[name] = asyncio.create_task(self._score_waiting(name))
        return Score.of((await self._next_batch[name])[position])

    async def _score_waiting(self, name: str) -> Sequence[float | Score]:
        async with self._busy:
            cases, self._waiting[name] = self._waiting[name], []
            return await self._metrics[name].score(cases)
