"""What answers the server's requests: the simulation, or real models with a cache on disk."""

import asyncio
import hashlib
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from benchmarks.simulation import SimulatedTask
from midas.frozen import Frozen
from midas.llm.embedded import Completion, EmbeddedModel
from midas.text import estimate_tokens

Messages = list[dict[str, str]]
WORK_FOLDER = Path(__file__).parent / "work"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


class Call(Frozen):
    """A request to "generator" or "critic", with everything that decides its reply."""

    model: str
    messages: Messages
    max_tokens: int
    temperature: float = 0
    sample: int = 0
    stop: tuple[str, ...] = ()

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()


class Backend(Protocol):
    """A generator and a critic."""

    async def complete(self, call: Call) -> Completion: ...

    def delay(self, model: str) -> float:
        """The seconds for which the server holds a reply back."""


@dataclass(frozen=True)
class SimulatedModels:
    """The models of a simulated task. Tokens are estimated from the length of the text."""

    task: SimulatedTask

    async def complete(self, call: Call) -> Completion:
        text = self.task.reply(call.model, call.messages, call.sample)
        return Completion(
            text=text,
            input_tokens=sum(estimate_tokens(message["content"]) for message in call.messages),
            output_tokens=estimate_tokens(text),
            cut_off=False,
        )

    def delay(self, model: str) -> float:
        return self.task.latency(model)


class RealModels:
    """Embedded models. A reply from the cache costs no CPU, but counts as many tokens as ever."""

    def __init__(self, names: Mapping[str, str], cache: Path) -> None:
        self._names = names
        self._loading: dict[str, asyncio.Task[EmbeddedModel]] = {}
        cache.parent.mkdir(parents=True, exist_ok=True)
        self._cache = sqlite3.connect(cache, isolation_level=None)
        self._cache.executescript(
            "pragma journal_mode = wal; pragma synchronous = normal;"
            "create table if not exists replies (digest text primary key, completion text)"
        )

    async def complete(self, call: Call) -> Completion:
        if call.model not in self._names:
            raise ValueError(f"the models are {list(self._names)}, not '{call.model}'")
        call = call.model_copy(update={"model": self._names[call.model]})
        kept = self._cache.execute("select completion from replies where digest = ?", [call.digest])
        if found := kept.fetchone():
            return Completion.model_validate_json(found[0])
        completion = await (await self._model(call.model)).complete(
            call.messages,
            max_tokens=call.max_tokens,
            temperature=call.temperature,
            seed=call.sample,
            stop=call.stop,
        )
        self._cache.execute(
            "insert or ignore into replies values (?, ?)",
            [call.digest, completion.model_dump_json()],
        )
        return completion

    def delay(self, model: str) -> float:
        return 0.0

    def _model(self, name: str) -> asyncio.Task[EmbeddedModel]:
        if name not in self._loading:
            self._loading[name] = asyncio.create_task(asyncio.to_thread(EmbeddedModel, name))
        return self._loading[name]
