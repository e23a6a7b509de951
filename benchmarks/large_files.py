"""Time and peak memory for writing, reading and splitting a large table of made-up tickets.

python -m benchmarks.large_files [--rows 250000] [--formats csv jsonl]

Exits with 1 if splitting takes more than its share of a run's 20 s and 2 GB start.
"""

import argparse
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from midas.config.data import DataConfig, SplitSizes
from midas.data.splits import make_splits
from midas.data.tables import open_table
from midas.data.writing import open_writer

SPLIT_SECONDS, SPLIT_MEGABYTES = 12, 700
ENGLISH = "the printer does not start after our update and we need your help with this account"
GERMAN = "der Drucker läuft nach dem Update nicht und wir benötigen Ihre Hilfe für das Konto"


def write(path: Path, rows: int) -> None:
    """Distinct tickets of about 900 characters, half of them in German."""
    random = Random(0)
    texts = [" ".join(random.choices(words.split(), k=80)) for words in (ENGLISH, GERMAN) * 500]
    with open_writer(path, ["id", "subject", "body", "answer", "queue"]) as writer:
        for number in range(rows):
            text = texts[number % len(texts)]
            writer.write(
                {
                    "id": number,
                    "subject": text[: random.randint(20, 60)],
                    "body": f'Hello,\n"{text}"\nTicket {number}',
                    "answer": f"{text}, {number}",
                    "queue": random.choice(["Billing", "Returns", "IT"]),
                }
            )


def read(path: Path, rows: int) -> None:
    assert sum(1 for _ in open_table(path).records()) == rows


def split(path: Path, rows: int) -> None:
    config = DataConfig(path=path, input="{body}\n\n{answer}", reference="Subject: {subject}")
    assert make_splits(config, SplitSizes(), seed=0).rows == rows


def measure(job, path: Path, rows: int) -> tuple[float, float]:
    """Seconds, and the process's peak megabytes."""
    start = time.perf_counter()
    job(path, rows)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - start, peak / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=250_000)
    parser.add_argument("--formats", nargs="+", default=["csv", "jsonl", "json", "parquet", "xlsx"])
    arguments = parser.parse_args()
    missed = False
    print("| Format | Write | Read | Read and split |\n|---|---|---|---|")
    # A fresh process for each job keeps one job's peak out of the next one's.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for suffix in arguments.formats:
            path = Path(folder, f"tickets.{suffix}")
            costs = [
                pool.submit(measure, job, path, arguments.rows).result()
                for job in (write, read, split)
            ]
            cells = " | ".join(f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in costs)
            print(f"| {suffix} | {cells} |", flush=True)
            missed |= costs[-1][0] > SPLIT_SECONDS or costs[-1][1] > SPLIT_MEGABYTES
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
