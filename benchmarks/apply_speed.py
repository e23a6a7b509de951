"""The time of `run.write`, and the slot use and peak memory of `midas apply`, on made-up rows.

    python -m benchmarks.apply_speed [--rows 24355] [--slots 32] [--delay 0.25] [--format csv]

The endpoint is simulated. The winner retrieves three similar examples, the dearest kind of prompt
to fill. Memory is summed over the command's processes, which needs Linux. Exits with 1 if `write`
takes over 20 ms, or the slots are under 95% busy.
"""

import argparse
import asyncio
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import timeit
from typing import Any
from unittest.mock import patch

from benchmarks.engine import Trace, serving, watch, write_rows
from midas import Config, Orchestrator, Run
from midas.data.tables import open_table
from midas.orchestrator.stages import sequence
from midas.runtime.backends import in_process
from midas.store.records import Finalists, Selection
from midas.strategies.search import Search

_BUSY_TARGET = 0.95
_WRITE_TARGET_SECONDS = 0.02
_WRITES = 100


def settings_for(url: str, table: Path) -> dict[str, Any]:
    """A run on a table, against the endpoint at `url`."""
    return {
        "data": {"path": str(table)},
        "models": {"default": {"model": "openai/simulated", "api_base": url}},
        "objective": "rouge1",
    }


async def finished_run(folder: Path, rows: int, url: str) -> Path:
    """A run on that many made-up rows, which it leaves in rows.csv."""
    write_rows(folder / "rows.csv", rows)
    config = Config(
        **settings_for(url, folder / "rows.csv"), strategy="few-shot", out=folder / "run"
    )
    with patch.object(sequence, "choose_finalists", _as_selected):
        return (await Orchestrator(config, backend=in_process).arun()).folder


async def _as_selected(_: object, search: Search, selected: Selection) -> Finalists:
    """This endpoint ignores examples, so a prompt that retrieves none would win the tie."""
    return Finalists(best=selected.best, static=search.start.id)


def seconds_to_write(folder: Path) -> float:
    """The median, with an endpoint that answers at once. The first call builds the index."""
    write_rows(folder / "texts.csv", 2500 + _WRITES)
    texts = [record["input"] for record in open_table(folder / "texts.csv").records()][-_WRITES:]
    run = Run(folder / "run")
    if run.result.prompt.is_static:
        raise SystemExit("the winner retrieves nothing, so its time would say too little")
    return median(timeit(partial(run.write, text), number=1) for text in texts)


async def measure(options: argparse.Namespace, folder: Path) -> int:
    async with serving(Trace(delay=0)) as url:
        run, trace = await finished_run(folder, 2500, url), Trace(options.delay)
        writing = await asyncio.to_thread(seconds_to_write, folder)
    print(f"run.write: {1000 * writing:.1f} ms")
    write_rows(folder / "new.csv", options.rows)
    async with serving(trace) as url:
        files = [f"{run}", f"{folder}/new.csv", f"--out={folder}/done.{options.format}"]
        await watch(
            trace, "apply", *files, f"--api-base={url}", f"--max-concurrency={options.slots}"
        )
    seconds, arrivals = time.monotonic() - trace.began, trace.arrivals
    worked = len(arrivals) * options.delay / options.slots
    busy = worked / (arrivals[-1] + options.delay - arrivals[0])
    print(f"{options.rows:,} rows, {len(arrivals):,} calls in {seconds:.0f} s")
    print(f"Slots busy: {busy:.1%}, or {worked / seconds:.1%} with starting and stopping")
    print(f"Peak memory: {trace.peak_bytes / 1e6:,.0f} MB")
    spent = trace.milliseconds_a_call(0.2, 0.9)
    print("CPU ms a call:", ", ".join(f"{kind} {each:.1f}" for kind, each in spent.items()))
    return int(busy < _BUSY_TARGET or writing > _WRITE_TARGET_SECONDS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=24_355)
    parser.add_argument("--slots", type=int, default=32)
    parser.add_argument("--delay", type=float, default=0.25, help="seconds that a reply takes")
    parser.add_argument("--format", default="csv", help="of the output file")
    with TemporaryDirectory() as folder:
        return asyncio.run(measure(parser.parse_args(), Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
