"""A loopback endpoint in OpenAI's form, with a fixed number of slots, that meters each run.

A run is a path prefix. Its api_base is http://127.0.0.1:PORT/RUN/v1, and GET /RUN/usage says what
it has spent. The models are "generator" and "critic".
"""

import argparse
import asyncio
import json
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from aiohttp import web

from benchmarks.backends import (
    SMALL_MODEL,
    WORK_FOLDER,
    Backend,
    Call,
    RealModels,
    SimulatedModels,
)
from benchmarks.contest.records import Usage
from benchmarks.simulation import SimulatedTask
from midas.llm.embedded import Completion, PromptTooLong

SLOTS = 32
_DEFAULT_MAX_TOKENS = 512


class Meter:
    """What one run has spent. Its clock starts when it is made."""

    def __init__(self) -> None:
        self.first_call = asyncio.Event()
        self._started = time.monotonic()
        self._calls = 0
        self._tokens = 0
        self._slot_seconds = 0.0
        self._seen: Counter[str] = Counter()

    def count(self, completion: Completion, seconds: float) -> None:
        self._calls += 1
        self._tokens += completion.input_tokens + completion.output_tokens
        self._slot_seconds += seconds

    def times_seen(self, call: Call) -> int:
        self._seen[call.digest] += 1
        return self._seen[call.digest]

    def usage(self, slots: int) -> Usage:
        seconds = time.monotonic() - self._started
        return Usage(
            calls=self._calls,
            tokens=self._tokens,
            seconds=seconds,
            slot_use=self._slot_seconds / (slots * seconds),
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
        app = web.Application()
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
            return _refusal(f"This model's maximum context length is exceeded: {error}")
        except ValueError as error:
            return _refusal(str(error))
        return web.json_response(_chat_completion(call.model, completion))

    def _read(self, body: dict[str, Any], run: str) -> Call:
        limit = body.get("max_tokens") or body.get("max_completion_tokens")
        stop = body.get("stop") or ()
        call = Call.model_validate(
            {
                "model": body.get("model"),
                "messages": body.get("messages"),
                "max_tokens": limit or _DEFAULT_MAX_TOKENS,
                "temperature": body.get("temperature", 1),
                "stop": [stop] if isinstance(stop, str) else stop,
            }
        )
        if call.temperature == 0:
            return call
        # Repeats of a request differ, yet a run that starts again meets the same replies.
        draw = f"{run} {self.meters[run].times_seen(call)}"
        return call.model_copy(update={"sample": zlib.crc32(draw.encode())})

    async def _answer(self, call: Call, meter: Meter) -> Completion:
        if self._log:
            fields = call.model_dump(include={"messages", "max_tokens", "temperature"})
            print(json.dumps(fields), file=self._log, flush=True)
        async with self._free_slots:
            started = time.monotonic()
            completion = await self.backend.complete(call)
            await asyncio.sleep(self.backend.delay(call.model))
            meter.count(completion, time.monotonic() - started)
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


def _refusal(message: str) -> web.Response:
    error = {"message": message, "type": "invalid_request_error"}
    return web.json_response({"error": error}, status=400)


def add_simulated_options(parser: argparse.ArgumentParser) -> None:
    """The options of a command that serves the simulation."""
    parser.add_argument("--latency", type=float, default=1.0, help="seconds a generator call takes")


def add_real_options(parser: argparse.ArgumentParser) -> None:
    """The options that `real_models` reads."""
    parser.add_argument("--generator", default=SMALL_MODEL, help="a Hugging Face id or a folder")
    parser.add_argument("--critic", default=SMALL_MODEL, help="a Hugging Face id or a folder")


def real_models(options: argparse.Namespace) -> RealModels:
    """The models that the options name, with the cache that all commands share."""
    names = {"generator": options.generator, "critic": options.critic}
    return RealModels(names, WORK_FOLDER / "replies.sqlite")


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
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(parser.parse_args()))


if __name__ == "__main__":
    main()
