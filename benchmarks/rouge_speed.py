"""ROUGE-1, -2 and -L against rouge-score, on passages of CNN/DailyMail articles.

    python -m benchmarks.rouge_speed --data FOLDER    # the folder holds cnn.csv

No passage is scored twice. The first pairs meet an empty table of stems, as a new process does;
the last pairs meet the words of the articles before them, as in the rest of a run.
"""

import argparse
import asyncio
import csv
import time
from pathlib import Path

from rouge_score.rouge_scorer import RougeScorer

from midas.config.metrics import NeuralConfig
from midas.evaluators.metrics import rouge
from midas.evaluators.metrics.base import Case
from midas.evaluators.metrics.registry import load_metric

NAMES = ["rouge1", "rouge2", "rougeL"]
BATCH = 20
TIMED_PAIRS = {60: 500, 500: 60}


def neighbouring_passages(words: list[str], size: int) -> list[Case]:
    passages = [" ".join(words[start : start + size]) for start in range(0, len(words), size)]
    return [
        Case(input="", output=output, references=(reference,))
        for output, reference in zip(passages[:-1:2], passages[1:-1:2], strict=False)
    ]


async def time_ours(cases: list[Case]) -> tuple[float, list[list[float]]]:
    metrics = [load_metric(name, NeuralConfig()) for name in NAMES]
    scores: list[list[float]] = [[] for _ in NAMES]
    started = time.process_time()
    for start in range(0, len(cases), BATCH):
        for metric, column in zip(metrics, scores, strict=True):
            column += await metric.score(cases[start : start + BATCH])
    return time.process_time() - started, scores


def time_theirs(cases: list[Case]) -> tuple[float, list[list[float]]]:
    scorer = RougeScorer(NAMES, use_stemmer=True)
    started = time.process_time()
    results = [scorer.score(case.references[0], case.output) for case in cases]
    seconds = time.process_time() - started
    return seconds, [[100 * result[name].fmeasure for result in results] for name in NAMES]


def compare(label: str, cases: list[Case]) -> None:
    ours, our_scores = asyncio.run(time_ours(cases))
    theirs, their_scores = time_theirs(cases)
    difference = max(
        abs(our - their)
        for columns in zip(our_scores, their_scores, strict=True)
        for our, their in zip(*columns, strict=True)
    )
    print(
        f"{label}: rouge-score {1000 * theirs / len(cases):.2f} ms a pair, "
        f"midas {1000 * ours / len(cases):.3f} ms, {theirs / ours:.0f}x; "
        f"largest difference {difference:.0e}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    with (parser.parse_args().data / "cnn.csv").open(encoding="utf-8", newline="") as file:
        articles = dict.fromkeys(row["article"] for row in csv.DictReader(file))
    words = [word for word in " ".join(articles).split() if word.isascii()]
    for size, count in TIMED_PAIRS.items():
        cases = neighbouring_passages(words, size)
        rouge._STEM_TABLE.clear()
        compare(f"{size} words, first {count} pairs", cases[:count])
        asyncio.run(time_ours(cases[count:-count]))
        compare(f"{size} words, last {count} of {len(cases)} pairs", cases[-count:])


if __name__ == "__main__":
    main()
