"""Wall time of each command and of its Python twin, on made-up rows.

    python -m benchmarks.commands reading [--rows 200 100000] [--repeats 3]
    python -m benchmarks.commands calling [--rows 150 3000] [--repeats 1]

The commands of `calling` use a simulated endpoint that answers at once, so their time is all ours.
Each time is the best of its repeats. A command's includes starting Python; a twin's is a call in a
process that has imported the package. Exits with 1 if `--help` takes over 0.4 s.
"""

import argparse
import asyncio
import json
import shutil
import subprocess
import sys
import timeit
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.apply_speed import finished_run, settings_for
from benchmarks.engine import Trace, serving
from midas import Config, Orchestrator, Run, compare
from midas.config.data import DataConfig
from midas.config.strategies import SuffixConfig
from midas.data.guessing import describe_columns, guess_columns
from midas.data.loading import load_rows
from midas.data.tables import open_table
from midas.evaluators.scoring import load_predictions, score_cases
from midas.orchestrator.orchestrator import branch_for_suffix
from midas.style.policy import Policy

Twins = dict[str, Callable[[], object] | None]

_HELP_SECONDS = 0.4
_DATA = DataConfig(path="rows.csv")
_CONFIG, _OUT = "../search.yaml", "out"
_SUFFIX = SuffixConfig(metrics=["format"], iterations=1)
_READING: Twins = {
    "--help": None,
    "init rows.csv": lambda: guess_columns(describe_columns(open_table(_DATA.source)), {}),
    "policy rows.csv --input input": lambda: Policy.found_in(load_rows(_DATA).rows),
    "score rows.csv --prediction input --metric rouge1": lambda: asyncio.run(
        score_cases(load_predictions(_DATA, "input")[0], ["rouge1"])
    ),
    "check run rows.csv": lambda: Run("run").check("rows.csv"),
    "export run --format json": lambda: Run("run").export("json"),
    "report run": lambda: Run("run").report(),
}
_CALLING: Twins = {
    f"optimize --dry-run --config {_CONFIG}": lambda: Orchestrator(Config.load(_CONFIG)).estimate(),
    f"optimize --config {_CONFIG}": lambda: Orchestrator(Config.load(_CONFIG)).run(),
    "resume run --calls 600": lambda: Orchestrator.resume("run", budget={"calls": 600}).run(),
    f"suffix run --metric format --iterations 1 --out {_OUT}": lambda: Orchestrator.resume(
        branch_for_suffix("run", Path(_OUT), _SUFFIX)
    ).run(),
    f"compare --config {_CONFIG} --strategies zero-shot few-shot --seeds 1": lambda: compare(
        Config.load(_CONFIG), ["zero-shot", "few-shot"], seeds=1
    ),
    "apply run rows.csv --out done.csv": lambda: Run("run").apply("rows.csv", "done.csv"),
    "evaluate run rows.csv --include-learned": lambda: Run("run").evaluate(
        "rows.csv", include_learned=True
    ),
}
_PARTS = {"reading": (_READING, [200, 100_000], 3), "calling": (_CALLING, [150, 3000], 1)}


def run_command(line: str) -> None:
    subprocess.run([sys.executable, "-m", "midas", *line.split()], check=True, capture_output=True)


def seconds(job: Callable[[], object], prepared: Path) -> float:
    """A job's time in a fresh copy of the prepared folder, so that it finds no earlier work."""
    with TemporaryDirectory(dir=prepared.parent) as folder, chdir(folder):
        shutil.copytree(prepared, folder, dirs_exist_ok=True)
        return timeit.timeit(job, number=1)


async def measure(twins: Twins, rows: int, repeats: int) -> dict[str, list[float | None]]:
    """The seconds of each command and of its twin."""

    def best(job: Callable[[], object] | None) -> float | None:
        return job and min(seconds(job, prepared) for _ in range(repeats))

    with TemporaryDirectory() as folder:
        (prepared := Path(folder, "prepared")).mkdir()
        async with serving(Trace(delay=0)) as url:
            await finished_run(prepared, rows, url)
            search = settings_for(url, prepared / "rows.csv") | {"budget": {"calls": 600}}
            (prepared / _CONFIG).write_text(json.dumps(search))
            return {
                line: [
                    await asyncio.to_thread(best, job) for job in (partial(run_command, line), twin)
                ]
                for line, twin in twins.items()
            }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=_PARTS)
    parser.add_argument("--rows", type=int, nargs="+")
    parser.add_argument("--repeats", type=int)
    options = parser.parse_args()
    twins, sizes, repeats = _PARTS[options.part]
    sizes, repeats = options.rows or sizes, options.repeats or repeats
    measured = [asyncio.run(measure(twins, rows, repeats)) for rows in sizes]
    headings = "".join(f" {rows:,} rows | From Python |" for rows in sizes)
    print(f"| Command |{headings}\n|---|{'---|---|' * len(measured)}")
    for line in twins:
        name = line.split()[0] + " --dry-run" * ("--dry-run" in line)
        cells = (f"{took:.2f} s" if took else "" for times in measured for took in times[line])
        print(f"| `{name}` | {' | '.join(cells)} |")
    return int("--help" in twins and measured[0]["--help"][0] > _HELP_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
