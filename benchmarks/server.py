"""A loopback endpoint in OpenAI's form, with a fixed number of slots, that meters each run.

A run is a path prefix. Its api_base is http://127.0.0.1:PORT/RUN/v1, and GET /RUN/usage says what
it has spent. The models are "generator" and "critic", with or without "/NAME". Several commands
can share one real generator by giving such an api_base as their --generator-url.
"""

import argparse
import asyncio
import json
import os
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from aiohttp import web

from benchmarks.backends import (
    SMALL_MODEL,
    TOO_LONG,
    WORK_FOLDER,
    Backend,
    Call,
    EndpointError,
    MixedModels,
    RealModels,
    RemoteModel,
    SimulatedModels,
)
from benchmarks.contest.records import Usage
from benchmarks.simulation import SimulatedTask
from midas.errors import InputError
from midas.llm.embedded import Completion, PromptTooLong

SLOTS = 32
_DEFAULT_MAX_TOKENS = 512
_LARGEST_REQUEST = 2**25
_ROLES = ("generator", "critic")


class Meter:
    """What one run has spent. Its clock starts when it is made."""

    def __init__(
        self, critic_price: float = 1, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.first_call = asyncio.Event()
        self._critic_price = critic_price
        self._clock = clock
        self._started = clock()
        self._calls: Counter[str] = Counter()
        self._tokens: Counter[str] = Counter()
        self._slot_seconds = 0.0
        self._seen: Counter[str] = Counter()

    def count(self, model: str, completion: Completion, seconds: float) -> None:
        self._calls[model] += 1
        self._tokens[model] += completion.input_tokens + completion.output_tokens
        self._slot_seconds += seconds

    def sampled(self, call: Call, run: str) -> Call:
        """Repeats of a request differ, yet a run that starts again meets the same replies."""
        if call.temperature == 0:
            return call
        self._seen[call.digest] += 1
        draw = f"{run} {self._seen[call.digest]}"
        return call.model_copy(update={"sample": zlib.crc32(draw.encode())})

    def usage(self, slots: int) -> Usage:
        seconds, tokens = self._clock() - self._started, self._tokens
        return Usage(
            calls=self._calls.total(),
            tokens=tokens.total(),
            critic_calls=self._calls["critic"],
            critic_tokens=tokens["critic"],
            cost=tokens.total() + (self._critic_price - 1) * tokens["critic"],
            seconds=seconds,
            slot_use=self._slot_seconds / (slots * seconds) if seconds else 0,
        )


class Server:
    """Serves a backend. Requests beyond the slots wait their turn."""

    def __init__(self, backend: Backend, slots: int = SLOTS, log: TextIO | None = None) -> None:
        self.backend = backend
        self.slots = slots
        self.meters: defaultdict[str, Meter] = defaultdict(Meter)
        self._free_slots = asyncio.Semaphore(slots)
        self._log = log

    @asynccontextmanager
    async def listening(self, port: int = 0) -> AsyncIterator[str]:
        """Listen on loopback, and give the URL. Port 0 is any free one."""
        app = web.Application(client_max_size=_LARGEST_REQUEST)
        app.router.add_post("/{run}/v1/chat/completions", self._chat)
        app.router.add_get("/{run}/usage", self._usage)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()

    async def _usage(self, request: web.Request) -> web.Response:
        usage = self.meters[request.match_info["run"]].usage(self.slots)
        return web.json_response(usage.model_dump())

    async def _chat(self, request: web.Request) -> web.Response:
        run = request.match_info["run"]
        self.meters[run].first_call.set()
        try:
            call = self._read(await request.json(), run)
            completion = await self._answer(call, self.meters[run])
        except PromptTooLong as error:
            return _refusal(f"This model's {TOO_LONG} is exceeded: {error}")
        except EndpointError as error:
            return _refusal(str(error), error.status)
        except ValueError as error:
            return _refusal(str(error))
        return web.json_response(_chat_completion(call.model, completion))

    def _read(self, body: dict[str, Any], run: str) -> Call:
        limit = body.get("max_tokens") or body.get("max_completion_tokens")
        stop, model = body.get("stop") or (), str(body.get("model"))
        role = model.partition("/")[0]
        call = Call.model_validate(
            {
                "model": role if role in _ROLES else model,
                "messages": body.get("messages"),
                "max_tokens": limit or _DEFAULT_MAX_TOKENS,
                "temperature": body.get("temperature", 1),
                "stop": [stop] if isinstance(stop, str) else stop,
            }
        )
        return self.meters[run].sampled(call, run)

    async def _answer(self, call: Call, meter: Meter) -> Completion:
        if self._log:
            fields = call.model_dump(include={"messages", "max_tokens", "temperature"})
            print(json.dumps(fields), file=self._log, flush=True)
        async with self._free_slots:
            started = time.monotonic()
            completion = await self.backend.complete(call)
            await asyncio.sleep(self.backend.delay(call.model))
            meter.count(call.model, completion, time.monotonic() - started)
        return completion


def _chat_completion(model: str, completion: Completion) -> dict[str, Any]:
    return {
        "id": "benchmark",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": model,
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": completion.text},
                "finish_reason": "length" if completion.cut_off else "stop",
            }
        ],
        "usage": {
            "prompt_tokens": completion.input_tokens,
            "completion_tokens": completion.output_tokens,
            "total_tokens": completion.input_tokens + completion.output_tokens,
        },
    }


def _refusal(message: str, status: int = 400) -> web.Response:
    error = {"message": message, "type": "invalid_request_error"}
    return web.json_response({"error": error}, status=status)


def add_simulated_options(parser: argparse.ArgumentParser) -> None:
    """The options of a command that serves the simulation."""
    parser.add_argument("--latency", type=float, default=1.0, help="seconds a generator call takes")


def add_real_options(parser: argparse.ArgumentParser) -> None:
    """The options that `real_models` reads."""
    add = parser.add_argument
    for role in _ROLES:
        add(
            f"--{role}", default=SMALL_MODEL, help="a Hugging Face id, a folder, or the URL's model"
        )
        add(f"--{role}-url", help="an api_base in OpenAI's form; without it the model is embedded")
        add(f"--{role}-key-env", metavar="NAME", help="the variable that holds the URL's key")
    add("--int8", action="store_true", help="embedded models compute in 8 bits, on the CPU")
    add("--cache", type=Path, default=WORK_FOLDER / "replies.sqlite", help="of embedded models")


def real_models(options: argparse.Namespace) -> Backend:
    """The models that the options name."""
    if options.int8:
        from benchmarks.int8 import use_int8

        use_int8()
    names = {role: getattr(options, role) for role in _ROLES}
    remote = {
        role: RemoteModel(url, names.pop(role), _key(getattr(options, f"{role}_key_env")))
        for role in _ROLES
        if (url := getattr(options, f"{role}_url"))
    }
    return MixedModels(remote, RealModels(names, options.cache))


def _key(variable: str | None) -> str | None:
    if variable and not os.environ.get(variable):
        raise InputError("the variable named for a key is not set; give its name, not the key")
    return os.environ[variable] if variable else None


async def _serve(options: argparse.Namespace) -> None:
    backend: Backend
    if options.models == "real":
        backend = real_models(options)
    else:
        task = SimulatedTask(options.seed, generator_seconds=options.latency)
        backend = SimulatedModels(task)
    with ExitStack() as files:
        log = files.enter_context(options.log.open("a")) if options.log else None
        async with Server(backend, options.slots, log).listening(options.port) as url:
            print(f"api_base: {url}/RUN/v1", flush=True)
            await asyncio.Future()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", choices=["simulated", "real"])
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--slots", type=int, default=SLOTS)
    parser.add_argument("--log", type=Path, help="append every request to this JSON Lines file")
    parser.add_argument("--seed", type=int, default=0, help="of the simulated task")
    add_simulated_options(parser)
    add_real_options(parser)
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(parser.parse_args()))
    except InputError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
