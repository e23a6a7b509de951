"""The loop that OPRO, CriSPO and suffix tuning share: propose from the best prompts so far."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from random import Random

from midas.agents.messages import Criticise, Optimise, Rated, WorkedCase
from midas.config.strategies import CrispoConfig
from midas.prompt.template import Draft
from midas.result import Candidate
from midas.rows import Row
from midas.strategies.search import Search, together, usable_outcomes, worked_cases


@dataclass
class Attempt:
    """A candidate, and the text of it that is being tuned."""

    candidate: Candidate
    text: str
    critique: str = ""


@dataclass
class Trajectory:
    """Every prompt is evaluated on the whole train set and, if the settings say so, criticised."""

    search: Search
    settings: CrispoConfig
    name: str
    build: Callable[[str], Draft]
    """Makes the draft for a proposed text."""
    rate: Callable[[Sequence[Candidate]], list[float]]
    placeholders: tuple[str, ...] = ()
    metrics: tuple[str, ...] | None = None
    frozen_prompt: str = ""
    goal: str = ""
    attempts: list[Attempt] = field(default_factory=list)
    _entered: set[str] = field(default_factory=set)

    def ranked(self) -> list[tuple[Attempt, float]]:
        """The attempts with their scores, best first. Scores may depend on the whole field."""
        scores = self.rate([attempt.candidate for attempt in self.attempts])
        return sorted(zip(self.attempts, scores, strict=True), key=lambda pair: -pair[1])

    async def add(self, texts: Mapping[str, str], origin: str, parent: Attempt | Candidate) -> None:
        """`texts` holds each by the step that wrote it."""
        advice = parent.critique if isinstance(parent, Attempt) else ""
        parent = parent.candidate if isinstance(parent, Attempt) else parent
        fresh = []
        for step, text in texts.items():
            steps = [f"{self.name}/critique/{parent.id}", step] if step else []
            candidate = self.search.propose(self.build(text), origin, parent, advice, steps)
            if candidate.id not in self._entered:
                self._entered.add(candidate.id)
                fresh.append(Attempt(candidate, text))
        usable = await together(
            usable_outcomes(self.search, attempt.candidate, self.search.train, self.metrics)
            for attempt in fresh
        )
        self.attempts += [attempt for attempt, ok in zip(fresh, usable, strict=True) if ok]

    async def step(self, iteration: int, origin: str) -> None:
        top = self.ranked()[: self.settings.history]
        # Only the prompts in the history have their critiques read, so only they get one.
        if self.settings.critique:
            await together(self._criticise(attempt) for attempt, _ in top)
        history = tuple(
            Rated(template=attempt.text, score=score, critique=attempt.critique)
            for attempt, score in top
        )
        steps = [f"{self.name}/{iteration}/{n}" for n in range(self.settings.candidates)]
        proposals = await together(
            self.search.ask(step, self._optimise(history, step)) for step in steps
        )
        texts = {step: each.template for step, each in zip(steps, proposals, strict=True) if each}
        await self.add(texts, origin, top[0][0])

    async def _criticise(self, attempt: Attempt) -> None:
        step = f"{self.name}/critique/{attempt.candidate.id}"
        rows = self._sample(step, self.settings.cases)
        aspects = self.settings.aspects
        request = Criticise(
            template=attempt.text,
            cases=self._as_shown(worked_cases(self.search, attempt.candidate, rows)),
            aspects=tuple(aspects) if isinstance(aspects, list) else aspects,
            frozen_prompt=self.frozen_prompt,
            goal=self.goal,
            sample=step,
        )
        attempt.critique = await self.search.ask(step, request) or ""

    def _optimise(self, history: tuple[Rated, ...], step: str) -> Optimise:
        rows = self._sample(step, self.settings.task_examples)
        return Optimise(
            history=history,
            cases=self._as_shown([WorkedCase(row=row) for row in rows]),
            placeholders=self.placeholders,
            reasoning=self.settings.reasoning,
            frozen_prompt=self.frozen_prompt,
            goal=self.goal,
            sample=step,
        )

    def _sample(self, step: str, size: int) -> list[Row]:
        train = self.search.train
        return Random(f"{self.search.config.seed} {step}").sample(train, min(size, len(train)))

    def _as_shown(self, cases: list[WorkedCase]) -> tuple[WorkedCase, ...]:
        """A suffix is tuned for further metrics, so its critic sees no references."""
        if not self.frozen_prompt:
            return tuple(cases)
        return tuple(
            WorkedCase(row=case.row.model_copy(update={"references": ()}), output=case.output)
            for case in cases
        )
