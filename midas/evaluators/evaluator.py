"""Run one prompt on one row, and score what it wrote."""

import asyncio
from collections.abc import Mapping

from midas.agents.messages import Generate, Judge, Judgement
from midas.config.metrics import NeuralConfig
from midas.evaluators.messages import Evaluate, Measure, Outcome
from midas.evaluators.metrics.base import Case
from midas.evaluators.metrics.registry import MetricSpec, load_metric
from midas.mailbox import Failure, Mailbox, Responder
from midas.style.policy import Policy

CUT_OFF_SHARE = 0.5
"""What an unfinished output keeps of its scores. Zero would hide which of two such is better."""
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
            Generate(prompt=request.prompt, row=row, phase=request.phase)
        )
        if isinstance(generated, Failure):
            return generated
        case = Case(
            input=row.input, output=generated.output, references=row.references, context=row.context
        )
        scores, explanation = dict.fromkeys(request.metrics, 0.0), ""
        for name in request.metrics if case.output else ():
            score = await self._score(name, case, request)
            if isinstance(score, Failure):
                return score
            if isinstance(score, Judgement):
                explanation, score = score.explanation, score.score
            scores[name] = score
        return Outcome(row=row.id, scores=scores, explanation=explanation, **dict(generated))

    async def _score(self, name: str, case: Case, request: Evaluate) -> float | Judgement | Failure:
        if name == "format":
            return self._policy.score(case.output, case.input)
        if name == "judge" and self._scorer:
            judge = Judge(row=request.row, output=case.output, phase=request.phase)
            reply = await self._scorer.ask(judge)
            if isinstance(reply, Failure) and reply.kind not in _PASSED_ON:
                return Failure(kind="unjudged", message=reply.message)
            return reply
        return await self._measurers[name].ask(Measure(metric=name, case=case))


class Measurer(Responder):
    """Holds loaded metrics. With `batched`, the cases that wait for one are scored together."""

    def __init__(
        self, specs: Mapping[str, MetricSpec], neural: NeuralConfig, *, batched: bool = False
    ) -> None:
        super().__init__({Measure: self._measure_in_batch if batched else self._measure})
        self._metrics = {name: load_metric(spec, neural) for name, spec in specs.items()}
        self._waiting: dict[str, list[Case]] = {name: [] for name in specs}
        self._next_batch: dict[str, asyncio.Task[list[float]]] = {}
        self._busy = asyncio.Lock()

    async def _measure(self, request: Measure) -> float:
        return (await self._metrics[request.metric].score([request.case]))[0]

    async def _measure_in_batch(self, request: Measure) -> float:
        name, position = request.metric, len(self._waiting[request.metric])
        self._waiting[name].append(request.case)
        if position == 0:
            self._next_batch[name] = asyncio.create_task(self._score_waiting(name))
        return (await self._next_batch[name])[position]

    async def _score_waiting(self, name: str) -> list[float]:
        async with self._busy:
            cases, self._waiting[name] = self._waiting[name], []
            return await self._metrics[name].score(cases)
