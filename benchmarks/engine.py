"""Time `midas optimize` against a simulated endpoint: start-up, memory, speed and slot use.

    python -m benchmarks.engine [start] [large] [speed] [slots] [--calls N]

This process is the endpoint, and the command runs in its own. Memory is the proportional set size
summed over the command's processes, which needs Linux.
"""

import argparse
import asyncio
import csv
import json
import os
import socket
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from aiohttp import web

_WORDS = [f"{first}{last}" for first in ("pri", "ro", "ba", "mo", "sca") for last in "nstrldkm"]
_SAMPLE_SECONDS = 0.5
_MEMORY_EVERY = 4
_SPEED_SLOTS = 64
_SLOTS, _REPLY_SECONDS = 256, 2.0


@dataclass
class Trace:
    """What the endpoint and the operating system saw of one command."""

    delay: float
    began: float = 0
    arrivals: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    cpu: list[tuple[int, Counter[str]]] = field(default_factory=list)
    """The calls so far, and each kind of process's CPU seconds by then."""

    async def answer(self, request: web.Request) -> web.Response:
        self.arrivals.append(time.monotonic())
        asked = (await request.json())["messages"][-1]["content"]
        text = "Subject: " + " ".join(asked.split()[-6:])
        if "<Suggestion>" in asked:
            prompt = f"Write a subject, draft {len(self.arrivals)}.\n\n{{input}}"
            text = f"<Critique>Too long.</Critique><Suggestion>{prompt}</Suggestion>"
        await asyncio.sleep(self.delay)
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        usage = {"prompt_tokens": len(asked) // 4, "completion_tokens": len(text) // 4}
        return web.json_response({"id": "simulated", "choices": [choice], "usage": usage})

    def sample(self, driver: psutil.Process) -> None:
        seconds, memory = Counter[str](), 0
        for process in [driver, *driver.children(recursive=True)]:
            seconds["driver" if process is driver else _kind(process)] += sum(
                process.cpu_times()[:2]
            )
            if len(self.cpu) % _MEMORY_EVERY == 0:
                memory += process.memory_full_info().pss
        self.peak_bytes = max(self.peak_bytes, memory)
        self.cpu.append((len(self.arrivals), seconds))

    @property
    def rate(self) -> float:
        """Calls a second, from the first to the last."""
        return len(self.arrivals) / (self.arrivals[-1] - self.arrivals[0])

    def milliseconds_a_call(self, start: float, end: float) -> dict[str, float]:
        """Each process's CPU time between two shares of the calls."""
        (before, earlier), (after, later) = (
            min(self.cpu, key=lambda sample: abs(sample[0] - share * len(self.arrivals)))
            for share in (start, end)
        )
        return {kind: 1000 * (later[kind] - earlier[kind]) / (after - before) for kind in later}


def _kind(process: psutil.Process) -> str:
    title = " ".join(process.cmdline()[:1])
    actor, found, _ = title.removeprefix("ray::").partition("Actor")
    return actor.lower() if found else "Ray itself"


def write_rows(path: Path, count: int) -> None:
    random = Random(0)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["input", "reference"])
        for _ in range(count):
            words = random.choices(_WORDS, k=100)
            writer.writerow([" ".join(words), "Subject: " + " ".join(words[-8:])])


@asynccontextmanager
async def serving(trace: Trace) -> AsyncIterator[str]:
    """The URL of an endpoint whose requests the trace answers."""
    app = web.Application()
    app.router.add_post("/v1/chat/completions", trace.answer)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener, backlog=1024).start()
    yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    await runner.cleanup()


async def run(rows: int, *, delay: float = 0, slots: int = 32, **settings: Any) -> Trace:
    trace = Trace(delay)
    async with serving(trace) as url:
        model = {"model": "openai/simulated", "api_base": url, "max_concurrency": slots}
        settings |= {"data": {"path": "rows.csv"}, "models": {"default": model}, "out": "run"}
        with TemporaryDirectory() as folder:
            write_rows(Path(folder, "rows.csv"), rows)
            Path(folder, "midas.yaml").write_text(json.dumps(settings))
            await watch(trace, "optimize", "--config", f"{folder}/midas.yaml")
    return trace


async def watch(trace: Trace, *arguments: str) -> None:
    trace.began, pipe = time.monotonic(), asyncio.subprocess.PIPE
    command = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "midas", *arguments, stdout=pipe, stderr=pipe
    )
    driver, ended = psutil.Process(command.pid), asyncio.create_task(command.communicate())
    while not ended.done():
        with suppress(psutil.Error):
            await asyncio.to_thread(trace.sample, driver)
        await asyncio.wait([ended], timeout=_SAMPLE_SECONDS)
    if command.returncode:
        raise SystemExit(ended.result()[1].decode())


async def start_up(rows: int) -> None:
    trace = await run(rows, budget={"calls": 600})
    first, peak = trace.arrivals[0] - trace.began, trace.peak_bytes / 1e9
    spent = next(seconds for calls, seconds in trace.cpu if calls)
    print(f"{rows:,} rows: first call after {first:.1f} s, peak memory {peak:.2f} GB")
    print("  CPU seconds by then:", ", ".join(f"{kind} {s:.1f}" for kind, s in spent.items()))


def call_plainly(url: str, calls: int) -> None:
    """What a user would write without MIDAS: one process, and requests of the same size."""
    os.environ |= {"LITELLM_OFFLINE_MODE": "true", "LITELLM_MODE": "PRODUCTION"}
    import litellm

    random = Random(0)
    texts = (" ".join(random.choices(_WORDS, k=100)) for _ in range(calls))

    async def keep_a_slot_busy() -> None:
        for text in texts:
            messages = [{"role": "user", "content": text}]
            await litellm.acompletion("openai/simulated", messages, api_base=url, api_key="no-key")

    async def call_all() -> None:
        await asyncio.gather(*(keep_a_slot_busy() for _ in range(_SPEED_SLOTS)))

    asyncio.run(call_all())


async def plain_rate(calls: int) -> float:
    trace = Trace(delay=0)
    async with serving(trace) as url:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            await asyncio.wrap_future(process.submit(call_plainly, url, calls))
    return trace.rate


async def speed(calls: int) -> None:
    trace = await run(
        1000,
        slots=_SPEED_SLOTS,
        strategy="midas",
        objective="rouge1",
        midas={"iterations": calls, "subset": 200},
        splits={"holdout": 0, "train": 200, "dev": 200, "test": 100},
        budget={"calls": calls},
    )
    count = len(trace.arrivals)
    plain = await plain_rate(count)
    print(f"No delay: {count:,} calls at {trace.rate:.0f} calls/s")
    print(f"  {trace.rate / plain:.0%} of plain litellm, which makes {plain:.0f} calls/s")
    early, late = trace.milliseconds_a_call(0.1, 0.35), trace.milliseconds_a_call(0.7, 0.95)
    print(f"  {'CPU ms a call':<14}{'early':>7}{'late':>7}")
    for kind in sorted(late, key=lambda kind: -late[kind]):
        print(f"  {kind:<14}{early[kind]:>7.2f}{late[kind]:>7.2f}")


async def slot_use(waves: int = 12) -> None:
    rows = waves * _SLOTS
    trace = await run(
        rows + 200,
        delay=_REPLY_SECONDS,
        slots=_SLOTS,
        strategy="zero-shot",
        objective="rouge1",
        splits={"train": 20, "dev": 20, "test": rows},
    )
    # From the first request to the last: after that, there is no work left to fill a slot with.
    arrivals = trace.arrivals[-rows:]
    busy = sum(min(_REPLY_SECONDS, arrivals[-1] - arrival) for arrival in arrivals)
    share = busy / (_SLOTS * (arrivals[-1] - arrivals[0]))
    print(f"{_SLOTS} slots, {_REPLY_SECONDS:g} s replies: {share:.1%} busy over {rows:,} calls")


def main() -> None:
    parts = {
        "start": lambda: start_up(1000),
        "large": lambda: start_up(250_000),
        "speed": lambda: speed(options.calls),
        "slots": slot_use,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--calls", type=int, default=10_000, help="the calls of the speed part")
    options = parser.parse_args()
    for part in options.parts:
        asyncio.run(parts[part]())


if __name__ == "__main__":
    main()
