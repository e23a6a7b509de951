"""`race` on the simulated task: against `midas`, with parts switched off, and with nothing to find.

    python -m benchmarks.race_simulated tokens
    python -m benchmarks.race_simulated null

The real engine runs in this process on a simulated clock, so this shows nothing about any model.
"""

import argparse
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.offline import SimulatedGateway, backend_with, run_skipping_waits
from benchmarks.simulation import SEED_PROMPT, SimulatedTask
from midas import Config, Orchestrator, Result
from midas.verdict.statistics import mean_interval

_MODELS = {
    "default": {"model": "openai/generator", "api_base": "http://127.0.0.1:1/v1"},
    "critic": "openai/critic",
    "patterns": "openai/critic",
}
_VARIANTS = {
    "`race`": {},
    "without counted rules": {"rules": False},
    "without examples": {"examples": False},
    "without racing": {"racing": False},
}


def run(task: SimulatedTask, seed: int, **settings: Any) -> Result:
    with TemporaryDirectory() as folder:
        usual = {"data": {"rows": task.rows}, "models": _MODELS, "prompt": SEED_PROMPT}
        config = Config(**usual, objective="rouge1", seed=seed, out=Path(folder), **settings)
        orchestrator = Orchestrator(config, backend=backend_with(SimulatedGateway(task)))
        return run_skipping_waits(orchestrator.arun())


def against_midas(seeds: int) -> None:
    """Each race may spend a quarter of the tokens that `midas` searched with on the same seed."""
    scores: dict[str, list[float]] = defaultdict(list)
    tokens: dict[str, list[int]] = defaultdict(list)

    def enter(name: str, task: SimulatedTask, seed: int, **settings: Any) -> None:
        result = run(task, seed, final_test=False, **settings)
        scores[name].append(task.true_score(result.prompt.template, result.prompt.examples.k))
        tokens[name].append(result.usage.tokens)

    for seed in range(seeds):
        task = SimulatedTask(seed)
        enter("`midas`", task, seed, strategy="midas")
        quarter = {"tokens": tokens["`midas`"][-1] // 4}
        for name, switches in _VARIANTS.items():
            enter(name, task, seed, race=switches, budget=quarter)
    print("| Search | ROUGE-1 without noise | Against `midas` | Tokens |\n|---|---|---|---|")
    for name, own in scores.items():
        leads = [ours - theirs for ours, theirs in zip(own, scores["`midas`"], strict=True)]
        print(
            f"| {name} | {_estimate(own)} | {_estimate(leads, '+')} | {fmean(tokens[name]):,.0f} |"
        )


def null(runs: int) -> None:
    """All prompts are equally good, so every `better` is false."""
    tasks = (SimulatedTask(seed, size=400, flat=True) for seed in range(runs))
    tests = [run(task, seed, budget={"calls": 400}).test for seed, task in enumerate(tasks)]
    verdicts = [test.verdict for test in tests if test]
    print(", ".join(f"{name}: {verdicts.count(name)}" for name in ("better", "unclear", "worse")))


def _estimate(values: list[float], sign: str = "") -> str:
    low, high = mean_interval(values)
    return f"{fmean(values):{sign}.1f} ± {(high - low) / 2:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["tokens", "null"])
    parser.add_argument("--runs", type=int, help="default: 10 for tokens, 200 for null")
    options = parser.parse_args()
    if options.table == "tokens":
        against_midas(options.runs or 10)
    else:
        null(options.runs or 200)


if __name__ == "__main__":
    main()
