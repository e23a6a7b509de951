"""What racing saves: choose the best of many prompts from a matrix of their real row scores.

    python -m benchmarks.selection --data FOLDER

The loss is how far the chosen prompt's mean is below the best one's. The prompts' texts are not in
the matrix, so the race gets no help from what they share.
"""

import argparse
import json
from pathlib import Path
from random import Random
from statistics import fmean, stdev

from midas.strategies.race.standings import (
    FIRST_HEAT,
    Standings,
    heats_earned,
    next_heat,
)

Matrix = list[list[float]]

_TRAIN_ROWS = 64
_UNRELATED_PROMPTS_DIFFER_BY = 5.0


def race(matrix: Matrix, calls: int) -> tuple[int, int]:
    """The race's choice, and the calls that it made."""
    scores = {str(at): dict(enumerate(row[:FIRST_HEAT])) for at, row in enumerate(matrix)}
    traits = {name: {name: _UNRELATED_PROMPTS_DIFFER_BY} for name in scores}
    while True:
        standings, spent = Standings(scores, traits), sum(map(len, scores.values()))
        leader = standings.ranked(scores)[0]
        earned = heats_earned(
            standings, dict.fromkeys(scores, leader), dict.fromkeys(scores, 1), _TRAIN_ROWS
        )
        heats = {name: next_heat(len(scores[name]), _TRAIN_ROWS) for name in earned}
        affordable = [name for name in earned if spent + heats[name] - len(scores[name]) <= calls]
        if not affordable:
            return int(leader), spent
        name = affordable[0]
        scores[name] = dict(enumerate(matrix[int(name)][: heats[name]]))


def midas_paper(matrix: Matrix, _: int) -> tuple[int, int]:
    """The best of each 3 on 25 rows, then the best of those on 10 dev rows."""
    trios = [range(start, start + 3) for start in range(0, len(matrix), 3)]
    winners = [max(trio, key=lambda at: sum(matrix[at][:25])) for trio in trios]
    return max(winners, key=lambda at: sum(matrix[at][25:35])), 25 * len(matrix) + 10 * len(winners)


def resampled(matrix: Matrix, random: Random) -> Matrix:
    """Rows are drawn with replacement, as fresh rows of the same kind would come."""
    order = random.choices(range(len(matrix[0])), k=len(matrix[0]))
    return [[row[at] for at in order] for row in random.sample(matrix, len(matrix))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds score-matrix.json")
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--calls", type=int, default=300, help="the race's cap")
    options = parser.parse_args()
    original = json.loads((options.data / "score-matrix.json").read_bytes())
    print("| Selection | Calls | Most calls | Loss |\n|---|---|---|---|")
    for select in (midas_paper, race):
        losses, spent = [], []
        for seed in range(options.resamples):
            matrix = resampled(original, Random(seed))
            chosen, calls = select(matrix, options.calls)
            losses.append(max(map(fmean, matrix)) - fmean(matrix[chosen]))
            spent.append(calls)
        loss = f"{fmean(losses):.2f} ± {1.96 * stdev(losses) / len(losses) ** 0.5:.2f}"
        print(f"| {select.__name__} | {fmean(spent):.0f} | {max(spent)} | {loss} |")


if __name__ == "__main__":
    main()
