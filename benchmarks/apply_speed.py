"""Slot use and peak memory of `midas apply` on made-up rows, against a simulated endpoint.

    python -m benchmarks.apply_speed [--rows 24355] [--slots 32] [--delay 0.5] [--format csv]

The winner retrieves three similar examples, the dearest kind of prompt to fill. Memory is summed
over the command's processes, which needs Linux. Exits with 1 if the slots are under 90% busy.
"""

import argparse
import asyncio
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.engine import Trace, serving, watch, write_rows
from midas import Config, Orchestrator
from midas.runtime.backends import in_process

_BUSY_TARGET = 0.9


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
    return (await Orchestrator(config, backend=in_process).arun()).folder


async def measure(options: argparse.Namespace, folder: Path) -> int:
    async with serving(Trace(delay=0)) as url:
        run, trace = await finished_run(folder, 2500, url), Trace(options.delay)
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
    return int(busy < _BUSY_TARGET)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=24_355)
    parser.add_argument("--slots", type=int, default=32)
    parser.add_argument("--delay", type=float, default=0.5, help="seconds that a reply takes")
    parser.add_argument("--format", default="csv", help="of the output file")
    with TemporaryDirectory() as folder:
        return asyncio.run(measure(parser.parse_args(), Path(folder)))


if __name__ == "__main__":
    sys.exit(main())
