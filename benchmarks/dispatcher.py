"""The CPU time that the dispatcher's actor spends on a call, with a gateway that answers at once.

python -m benchmarks.dispatcher
"""

import asyncio
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray

from midas.actors import Host, Link
from midas.config.models import ModelConfig, Price
from midas.config.run import BudgetConfig
from midas.llm.calls import Call, Completion, ModelInfo
from midas.llm.route import Route
from midas.runtime.cluster import running_ray
from midas.runtime.dispatcher import Close, Dispatcher, Open

CALLS, SLOTS = 20_000, 512
EXAMPLES = [
    {"role": role, "content": "Words of an example. " * 15} for role in ("user", "assistant")
]


class Timed(Host):
    async def cpu_seconds(self) -> float:
        return time.process_time()


class InstantGateway:
    async def ask(self, _: Any) -> Completion:
        return Completion(text="Subject: a broken printer", input_tokens=400, output_tokens=8)


def start(build: Any) -> Link:
    return Link(ray.remote(Timed).options(num_cpus=0).remote(), ray.put(build))


async def measure(folder: Path) -> None:
    caps = BudgetConfig(calls=CALLS, tokens=10**9, usd=1000)
    gateway = start(InstantGateway)
    link = start(partial(Dispatcher, gateway, folder / "journal", folder / "log", caps))
    model = ModelConfig(model="openai/instant", max_concurrency=SLOTS)
    info = ModelInfo(context_window=8192, price=Price(input=1, output=1))
    await link.ask(Open(routes={"generator": Route(model=model, info=info)}))
    # One more round than the cap allows, to show that it stays exact.
    numbers = iter(range(CALLS + SLOTS))

    async def ask_on() -> None:
        for number in numbers:
            messages = [*EXAMPLES, *EXAMPLES, {"role": "user", "content": f"Row {number}. " * 40}]
            await link.ask(Call(role="generator", messages=messages, max_tokens=100))

    before = await link.actor.cpu_seconds.remote()
    await asyncio.gather(*(ask_on() for _ in range(2 * SLOTS)))
    each = (await link.actor.cpu_seconds.remote() - before) / CALLS
    status: Any = await link.ask(Close(wait_seconds=0))
    link.close()
    print(f"{1000 * each:.2f} ms a call, enough for {1 / each:,.0f} a second")
    print(f"{status.usage.calls:,} calls under a cap of {CALLS:,}")


async def main() -> None:
    with TemporaryDirectory() as folder:
        async with running_ray(None):
            await measure(Path(folder))


if __name__ == "__main__":
    asyncio.run(main())
