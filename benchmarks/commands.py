"""Wall time of each command that calls no model, and of its Python twin, on made-up rows.

    python -m benchmarks.commands [--rows 200 100000] [--repeats 3]

Each time is the best of its repeats. A command's includes starting Python; a twin's is a call in a
process that has imported the package. Exits with 1 if `--help` takes over 0.4 s.
"""

import argparse
import asyncio
import subprocess
import sys
import timeit
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.apply_speed import finished_run
from midas import Run
from midas.config.data import DataConfig
from midas.data.guessing import guess_columns, usual_lengths
from midas.data.loading import load_rows
from midas.data.tables import open_table
from midas.evaluators.scoring import load_predictions, score_cases
from midas.style.policy import Policy

_HELP_SECONDS = 0.4
_DATA = DataConfig(path="rows.csv")
_TWINS: dict[str, Callable[[], object] | None] = {
    "--help": None,
    "init rows.csv": lambda: guess_columns(usual_lengths(open_table(_DATA.source)), {}),
    "policy rows.csv --input input": lambda: Policy.found_in(load_rows(_DATA).rows),
    "score rows.csv --prediction input --metric rouge1": lambda: asyncio.run(
        score_cases(load_predictions(_DATA, "input")[0], ["rouge1"])
    ),
    "check run rows.csv": lambda: Run("run").check("rows.csv"),
    "export run --format json": lambda: Run("run").export("json"),
    "report run": lambda: Run("run").report(),
}


def run_command(line: str) -> None:
    Path("midas.yaml").unlink(missing_ok=True)
    subprocess.run([sys.executable, "-m", "midas", *line.split()], check=True, capture_output=True)


def measure(rows: int, repeats: int) -> dict[str, list[float | None]]:
    """The seconds of each command and of its twin."""
    with TemporaryDirectory() as folder, chdir(folder):
        asyncio.run(finished_run(Path(folder), rows))
        return {
            line: [
                job and min(timeit.repeat(job, number=1, repeat=repeats))
                for job in (partial(run_command, line), twin)
            ]
            for line, twin in _TWINS.items()
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 100_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    measured = [measure(rows, options.repeats) for rows in options.rows]
    headings = "".join(f" {rows:,} rows | From Python |" for rows in options.rows)
    print(f"| Command |{headings}\n|---|{'---|---|' * len(measured)}")
    for line in _TWINS:
        cells = (f"{took:.2f} s" if took else "" for times in measured for took in times[line])
        print(f"| `{line.split()[0]}` | {' | '.join(cells)} |")
    return int(measured[0]["--help"][0] > _HELP_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
