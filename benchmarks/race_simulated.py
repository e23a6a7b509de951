"""`race` on the simulated task: against `midas`, with parts switched off, and with nothing to find.

    python -m benchmarks.race_simulated tokens
    python -m benchmarks.race_simulated null

The real engine runs in this process on a simulated clock, so this shows nothing about any model.
"""

import argparse
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.offline import SimulatedGateway, run_skipping_waits, venue_with
from benchmarks.simulation import SEED_PROMPT, SimulatedTask
from midas import Config, Orchestrator, Result
from midas.evaluators.statistics import mean_interval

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
        orchestrator = Orchestrator(config, venue=venue_with(SimulatedGateway(task)))
        return run_skipping_waits(orchestrator.arun())


def against_midas(seeds: int) -> None:
    """Each race may spend a quarter of what `midas` did with the same seed, final test and all."""
    results: dict[str, list[Result]] = {"`midas`": [], **{name: [] for name in _VARIANTS}}
    for seed in range(seeds):
        task = SimulatedTask(seed)
        results["`midas`"].append(paper := run(task, seed, strategy="midas"))
        for name, switches in _VARIANTS.items():
            budget = {"tokens": paper.usage.tokens // 4}
            results[name].append(run(task, seed, race=switches, budget=budget))
    print("| Search | Test ROUGE-1 | Against `midas` | Tokens |\n|---|---|---|---|")
    scores = {name: [r.test.best["rouge1"] for r in own if r.test] for name, own in results.items()}
    for name, own in results.items():
        leads = [
            ours - theirs for ours, theirs in zip(scores[name], scores["`midas`"], strict=True)
        ]
        tokens = fmean(result.usage.tokens for result in own)
        print(f"| {name} | {_estimate(scores[name])} | {_estimate(leads, '+')} | {tokens:,.0f} |")


def null(runs: int) -> None:
    """All prompts are equally good, so every `better` is false."""
    tests = [run(SimulatedTask(seed, size=400, flat=True), seed).test for seed in range(runs)]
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
