"""How often the verdict is `better` when nothing is.

    python -m benchmarks.false_verdicts [rows] [groups] [compare] [--runs 200]

The real engine runs in this process on a simulated clock, so this shows nothing about any model.
Each search hands in a new prompt without trying it, so that every run puts the verdict to the test.
"""

import argparse
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.offline import SimulatedGateway, backend_with, run_skipping_waits
from midas import Config, Orchestrator, Search, acompare

_WORDS = [f"word{number}" for number in range(40)]
_CASE = re.compile(r"Case (\d+) of team (\d+)")
_DRAFT = re.compile(r"Draft \w+ \d+")


@dataclass(frozen=True)
class NullTask:
    """An output has some share of its reference's words: a half, plus luck whose mean is zero."""

    seed: int
    by_group: float = 0
    """The standard deviation of a prompt's luck with all rows of one team."""
    by_prompt: float = 0
    """The same, of its luck with every row."""

    def latency(self, _: str) -> float:
        return 1

    def reply(self, _: str, messages: Sequence[Mapping[str, str]], sample: int = 0) -> str:
        request = messages[-1]["content"]
        (case, team), prompt = _CASE.findall(request)[-1], _DRAFT.findall(request)
        luck = {f"case {case}": 0.1, f"team {team}": self.by_group, "all": self.by_prompt}
        share = 0.5 + sum(
            Random(f"{self.seed} {prompt} {source}").gauss(0, deviation)
            for source, deviation in luck.items()
        )
        kept = min(max(round(share * len(_WORDS)), 0), len(_WORDS))
        return " ".join(_WORDS[:kept] + [f"other{n}" for n in range(len(_WORDS) - kept)])


def _hand_in(search: Search, name: str) -> None:
    draft = search.start.draft
    wording = f"Draft {name} {search.config.seed}. {draft.wording}"
    search.select(search.propose(draft.but(wording=wording)))


async def one(search: Search) -> None:
    _hand_in(search, "one")


async def another(search: Search) -> None:
    _hand_in(search, "another")


def _rows(teams: range, each: int) -> list[dict[str, Any]]:
    return [
        {
            "input": f"Case {100 * team + n} of team {team}",
            "reference": " ".join(_WORDS),
            "team": team,
        }
        for team in teams
        for n in range(each)
    ]


def _config(folder: str, each: int, group: str | None = None) -> Config:
    """The test rows are those of ten teams."""
    return Config(
        data={"train": _rows(range(10, 40), 1), "test": _rows(range(10), each), "group": group},
        models={"default": {"model": "openai/generator", "api_base": "http://127.0.0.1:1/v1"}},
        strategy=one,
        objective="rouge1",
        out=Path(folder),
    )


def _optimise(task: NullTask, group: str | None = None) -> str:
    with TemporaryDirectory() as folder:
        run = Orchestrator(_config(folder, 5, group), backend=backend_with(SimulatedGateway(task)))
        test = run_skipping_waits(run.arun()).test
    assert (test.rows, test.groups) == (50, 10 if group else 50)
    return test.verdict


def plain_rows(seed: int) -> dict[str, str]:
    return {"50 plain rows": _optimise(NullTask(seed))}


def grouped_rows(seed: int) -> dict[str, str]:
    task = NullTask(seed, by_group=0.1)
    return {
        "50 rows in 10 groups": _optimise(task, "team"),
        "Control: the same without `data.group`": _optimise(task),
    }


def compared(seed: int) -> dict[str, str]:
    backend = backend_with(SimulatedGateway(NullTask(seed, by_prompt=0.08)))
    cases = {"`compare`, 3 seeds on 20 rows": 3, "Control: the same with 1 seed": 1}
    verdicts = {}
    with TemporaryDirectory() as folder:
        for name, seeds in cases.items():
            work = acompare(_config(folder, 2), [one, another], seeds, backend=backend)
            verdicts[name] = run_skipping_waits(work).strategies[1].verdict
    return verdicts


CASES = {"rows": plain_rows, "groups": grouped_rows, "compare": compared}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=" ".join(CASES))
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for case in options.cases:
        for seed in range(options.first_seed, options.first_seed + options.runs):
            for name, verdict in CASES[case](seed).items():
                counts[name][verdict] += 1
    print("| Case | `better` | `unclear` | `worse` |\n|---|--:|--:|--:|")
    for name, count in counts.items():
        print(f"| {name} | {count['better']} | {count['unclear']} | {count['worse']} |")


if __name__ == "__main__":
    main()
