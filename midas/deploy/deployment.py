"""A run's prompt as it is used now: with which model, caps and cluster."""

import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from midas.config.models import EMBEDDED_PREFIX, ModelConfig, ModelsConfig, Role
from midas.config.run import BudgetConfig, MetricSpec, RayConfig, validated
from midas.deploy.batch import Batch, running_batch
from midas.prompt.template import Prompt, with_placeholders
from midas.runtime.workers import JobSpec
from midas.store.folder import JOURNAL, LOG, StoredRun

Model = ModelConfig | dict[str, Any] | str

_MODEL_NAME = re.compile(r"[\w.:/@+-]*\w", re.ASCII)


@dataclass(frozen=True)
class Deployment:
    run: StoredRun
    models: ModelsConfig
    budget: BudgetConfig
    ray: RayConfig
    given_prompt: Prompt | None = None
    scored_by: StoredRun | None = None
    """The run whose judge and house rules score the outputs, if it is another."""

    @cached_property
    def prompt(self) -> Prompt:
        """Without its example pool, which would travel with every request."""
        return self.given_prompt or Prompt(**self.run.result.prompt.model_dump())

    @property
    def model(self) -> ModelConfig:
        return self.models.of("generator")

    def with_prompt(self, text: str) -> Self:
        template = with_placeholders(text, context=bool(self.run.config.data.context))
        prompt = Prompt(template=template, answer_tag=self.prompt.answer_tag)
        return replace(self, given_prompt=prompt)

    def with_model(self, model: Model) -> Self:
        other = validated(ModelConfig, {"model": model} if isinstance(model, str) else model)
        own = self.run.config.models
        # The run's own model, named again, is found where the run found it.
        models = own if other.model == own.of("generator").model else self.models
        return replace(self, models=models.with_generator(other))

    def rival(self, other: "Deployment | Path | Model") -> "Deployment":
        """Another run with its own model; or this with another prompt, or another model."""
        # `Path.is_dir` raises for a text as long as a prompt.
        if isinstance(other, str | Path) and os.path.isdir(other):  # noqa: PTH112
            run = StoredRun(other)
            other = Deployment(run, run.config.models, self.budget, self.ray)
        if isinstance(other, Deployment):
            models = ModelsConfig(generator=other.model, scorer=self.models.of("scorer"))
            return replace(
                self, run=other.run, models=models, scored_by=self.run, given_prompt=None
            )
        if isinstance(other, Path) or (isinstance(other, str) and not _names_a_model(other)):
            return self.with_prompt(str(other))
        return self.with_model(other)

    async def check(self) -> None:
        """Refuse a model that has no provider, key or needed price, without calling it."""
        async with self.batch(0):
            pass

    @asynccontextmanager
    async def batch(
        self,
        rows: int,
        *,
        journal: Path | None = None,
        metrics: Mapping[str, MetricSpec] | None = None,
        after: Batch | None = None,
    ) -> AsyncIterator[Batch]:
        """Without a `journal`, the answers are forgotten when the block ends."""
        with TemporaryDirectory(prefix="midas-") as scratch:
            spec = self._spec(journal or Path(scratch, JOURNAL), Path(scratch, LOG), metrics or {})
            async with running_batch(spec, rows, after) as batch:
                yield batch

    def _spec(self, journal: Path, log: Path, metrics: Mapping[str, MetricSpec]) -> JobSpec:
        setup, scoring = self.run.setup, self.scored_by or self.run
        roles: tuple[Role, ...] = ("generator", "scorer") if "judge" in metrics else ("generator",)
        return JobSpec(
            models=self.models,
            roles=roles,
            max_tokens=self.model.max_tokens or setup.max_tokens,
            examples=setup.splits.examples,
            journal=journal.resolve(),
            log=log,
            budget=self.budget,
            ray=self.ray,
            policy=scoring.state.policy,
            metrics=metrics,
            judge=scoring.config.judge,
            neural=scoring.setup.neural,
        )


def _names_a_model(text: str) -> bool:
    return text.startswith(EMBEDDED_PREFIX) or bool(_MODEL_NAME.fullmatch(text))
