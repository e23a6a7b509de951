"""What answers the server's requests: the simulation, embedded models, or another endpoint."""

import asyncio
import hashlib
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from benchmarks.simulation import SimulatedTask
from benchmarks.tasks import Messages
from midas.errors import RunError
from midas.frozen import Frozen
from midas.llm.embedded import Completion, EmbeddedModel, PromptTooLong
from midas.text import estimate_tokens

WORK_FOLDER = Path(__file__).parent / "work"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
TOO_LONG = "maximum context length"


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
        return self.completion(call)

    def completion(self, call: Call) -> Completion:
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
    """Embedded models, called by role or by name.

    A reply from the cache on disk costs no CPU, but counts as many tokens as ever.
    """

    def __init__(self, names: Mapping[str, str], cache: Path) -> None:
        self._names = names
        self._loading: dict[str, asyncio.Task[EmbeddedModel]] = {}
        self._running: dict[str, asyncio.Task[Completion]] = {}
        cache.parent.mkdir(parents=True, exist_ok=True)
        self._cache = sqlite3.connect(cache, isolation_level=None)
        self._cache.executescript(
            "pragma journal_mode = wal; pragma synchronous = normal;"
            "create table if not exists replies (digest text primary key, completion text)"
        )

    async def complete(self, call: Call) -> Completion:
        name = self._names.get(call.model, call.model)
        if name not in self._names.values():
            raise ValueError(f"the models are {dict(self._names)}, not '{call.model}'")
        call = call.model_copy(update={"model": name})
        kept = self._cache.execute("select completion from replies where digest = ?", [call.digest])
        if found := kept.fetchone():
            return Completion.model_validate_json(found[0])
        # Runs that start together ask for the seed prompt's outputs at the same moment.
        if (digest := call.digest) not in self._running:
            self._running[digest] = asyncio.create_task(self._compute(call))
            self._running[digest].add_done_callback(lambda _: self._running.pop(digest))
        return await asyncio.shield(self._running[digest])

    async def _compute(self, call: Call) -> Completion:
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


class EndpointError(RunError):
    """Another endpoint's refusal or failure, with the status to pass on."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class RemoteModel:
    """One model behind an endpoint in OpenAI's form. Its replies may take any time."""

    def __init__(self, url: str, name: str, key: str | None = None) -> None:
        from openai import AsyncOpenAI

        self._name = name
        # Without a key of its own, the client would send OPENAI_API_KEY to this URL.
        self._client = AsyncOpenAI(
            base_url=url, api_key=key or "unused", timeout=None, max_retries=6
        )

    async def complete(self, call: Call) -> Completion:
        from openai import APIError, omit

        try:
            reply = await self._client.chat.completions.create(
                model=self._name,
                messages=call.messages,
                max_completion_tokens=call.max_tokens,
                # Reasoning models refuse to be told any temperature.
                temperature=omit if call.temperature == 1 else call.temperature,
                stop=list(call.stop) or omit,
            )
        except APIError as error:
            if TOO_LONG in error.message:
                raise PromptTooLong(error.message) from None
            status = getattr(error, "status_code", 502)
            raise EndpointError(f"{self._client.base_url}: {error.message}", status) from None
        if not (reply.usage and reply.choices):
            raise EndpointError(f"{self._client.base_url} sent no reply or no token counts", 502)
        return Completion(
            text=reply.choices[0].message.content or "",
            input_tokens=reply.usage.prompt_tokens,
            output_tokens=reply.usage.completion_tokens,
            cut_off=reply.choices[0].finish_reason == "length",
        )

    def delay(self, model: str) -> float:
        return 0.0


@dataclass(frozen=True)
class MixedModels:
    """Remote models for some roles, and embedded ones for the others."""

    remote: Mapping[str, Backend]
    embedded: Backend

    async def complete(self, call: Call) -> Completion:
        return await self.remote.get(call.model, self.embedded).complete(call)

    def delay(self, model: str) -> float:
        return 0.0
