"""A run's prompt as it is used now: with which model, caps and cluster."""

import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from midas.config.data import DataConfig
from midas.config.models import EMBEDDED_PREFIX, ModelConfig, ModelsConfig
from midas.config.prompt import PromptFile, PromptSource
from midas.config.run import BudgetConfig, RayConfig, validated
from midas.data.columns import Columns
from midas.deploy.batch import Batch, running_batch
from midas.deploy.scoring import Scoring
from midas.prompt.binding import bind
from midas.prompt.source import prompt_source, read_messages
from midas.prompt.template import Prompt
from midas.runtime.workers import JobSpec
from midas.store.folder import JOURNAL, LOG, StoredRun
from midas.store.settings import program_of

Model = ModelConfig | dict[str, Any] | str
GivenPrompt = PromptSource | Path

_MEMORY_FOLDER = "/dev/shm"
_MODEL_NAME = re.compile(r"[\w.:/@+-]*\w", re.ASCII)


@dataclass(frozen=True)
class Deployment:
    run: StoredRun
    models: ModelsConfig
    budget: BudgetConfig
    ray: RayConfig
    given_prompt: Prompt | None = None
    notes: tuple[str, ...] = ()
    """On how the given prompt was read."""
    scored_by: StoredRun | None = None
    """The run whose judge and house rules score the outputs, if it is another."""
    given_program: Callable[..., Any] | None = None

    @cached_property
    def prompt(self) -> Prompt:
        return self.given_prompt or self.run.result.prompt.bare

    @property
    def model(self) -> ModelConfig:
        return self.models.of("generator")

    def with_prompt(self, source: GivenPrompt, data: DataConfig) -> Self:
        """Its variables name columns of `data`. The run's merge tags and answer tag hold."""
        messages = read_messages(PromptFile(file=source) if isinstance(source, Path) else source)
        text, winner = "\n".join(each["content"] for each in messages), self.run.result.prompt
        bound = bind(
            messages,
            data,
            Columns(data),
            given_by_code=bool(self.run.config.program),
            keep=[passage for passage in winner.keep if passage in text],
            answer_tag=winner.answer_tag if f"<{winner.answer_tag}>" in text else None,
        )
        return replace(self, given_prompt=bound.prompt, notes=bound.notes)

    def with_model(self, model: Model) -> Self:
        other = validated(ModelConfig, {"model": model} if isinstance(model, str) else model)
        own = self.run.config.models
        # The run's own model, named again, is found where the run found it.
        models = own if other.model == own.of("generator").model else self.models
        return replace(self, models=models.with_generator(other))

    def rival(self, other: "Deployment | GivenPrompt | Model", data: DataConfig) -> "Deployment":
        """Another run with its own model; or this with another prompt, or another model."""
        # `Path.is_dir` raises for a text as long as a prompt.
        if isinstance(other, str | Path) and os.path.isdir(other):  # noqa: PTH112
            run = StoredRun(other)
            other = Deployment(run, run.config.models, self.budget, self.ray)
        if isinstance(other, Deployment):
            models = ModelsConfig(generator=other.model, scorer=self.models.of("scorer"))
            return replace(
                self,
                run=other.run,
                models=models,
                scored_by=self.run,
                given_prompt=None,
                given_program=other.given_program,
            )
        if isinstance(other, dict | ModelConfig) or (isinstance(other, str) and _is_model(other)):
            return self.with_model(other)
        return self.with_prompt(other, data)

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
        scoring: Scoring | None = None,
        after: Batch | None = None,
    ) -> AsyncIterator[Batch]:
        """Without a `journal`, the answers are forgotten when the block ends."""
        # On a disk, making a journal takes longer than all else that one text needs.
        in_memory = rows == 1 and os.access(_MEMORY_FOLDER, os.W_OK)
        with TemporaryDirectory(
            prefix="midas-", dir=_MEMORY_FOLDER if in_memory else None
        ) as scratch:
            spec = self._spec(journal or Path(scratch, JOURNAL), Path(scratch, LOG), scoring)
            async with running_batch(spec, rows, after) as batch:
                yield batch

    def _spec(self, journal: Path, log: Path, scoring: Scoring | None) -> JobSpec:
        pool = self.prompt.examples.pool
        spec = JobSpec(
            models=self.models,
            roles=("generator",),
            max_tokens=self.model.max_tokens or self.run.setup.max_tokens,
            pools={pool: self.run.state.pools[pool]},
            journal=journal.resolve(),
            log=log,
            budget=self.budget,
            ray=self.ray,
            program=self.given_program or program_of(self.run.config),
        )
        if scoring is None:
            return spec
        run = self.scored_by or self.run
        guide = run.setup.policy.block()
        return replace(
            spec,
            roles=("generator", "scorer") if "judge" in scoring.metrics else spec.roles,
            policy=run.setup.policy,
            metrics=scoring.metrics,
            judge=run.config.judge.model_copy(update={"guide": guide}),
            neural=run.setup.neural,
            fields=scoring.fields,
            instructions=run.setup.instructions,
        )


def _is_model(text: str) -> bool:
    is_file = isinstance(prompt_source(text), PromptFile)
    return text.startswith(EMBEDDED_PREFIX) or (not is_file and bool(_MODEL_NAME.fullmatch(text)))
