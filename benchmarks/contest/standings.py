"""The tables of a contest, as Markdown."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import takewhile
from math import inf
from statistics import fmean, median

from benchmarks.contest.records import PEERS, Outcome, Usage
from midas.verdict.statistics import compare_paired, mean_interval

Runs = dict[int, Outcome]
"""One system's runs of one task, by seed."""
Field = dict[str, Runs]
"""Every system's runs of one task."""
Pairs = Sequence[tuple[Outcome, Outcome]]
"""The challenger's and a rival's runs with the same seed, and so the same test rows."""

CHALLENGER = "race"
_BASELINE = "midas"
_FEWEST_SEEDS_FOR_AN_INTERVAL = 3
_LEGEND = """\
Intervals are 95%: over seeds where there are at least three, otherwise over test rows.
A run reaches a score with the first scored incumbent from which it stays at or above it.
"Share of its cost" is where the mean over seeds reaches the rival's mean final score, over what the
rival spent within the budget. With few checkpoints it is an upper bound.
"Needed" is what the rival had spent on reaching its own final score; those are medians of runs."""


def by_task(outcomes: Collection[Outcome]) -> dict[str, Field]:
    """The outcomes by task, system and seed. A task at another budget is another task."""
    fields: dict[str, Field] = defaultdict(dict)
    for outcome in outcomes:
        trial = outcome.trial
        budgets = {other.trial.budget for other in outcomes if other.trial.task == trial.task}
        task = trial.task if len(budgets) == 1 else f"{trial.task} at {trial.budget:,}"
        fields[task].setdefault(trial.system, {})[trial.seed] = outcome
    return fields


def standings(fields: Mapping[str, Field], *, timed: bool) -> str:
    """Every system's result, then the challenger against its rivals."""
    scores = [row for task, field in fields.items() for row in _score_rows(task, field, timed)]
    duels = [
        _duel_row(task, rival, pairs, timed)
        for task, field in fields.items()
        for rival in (_best_peer(field), *(s for s in field if s.partition(":")[0] == _BASELINE))
        if (pairs := _pairs(field, rival))
    ]
    parts = [markdown(scores), markdown(duels), _summary(fields), _LEGEND]
    return "\n\n".join(filter(None, parts))


def objective_of(field: Field) -> str:
    return next(run.objective for runs in field.values() for run in runs.values())


def mean_curve(runs: Collection[Outcome]) -> dict[float, float]:
    """The mean score from each cost at which any run changed its incumbent."""
    changes = {point.usage.cost for run in runs for point in run.points}
    costs = sorted(changes | {max(run.usage.cost for run in runs)})
    return {cost: fmean(run.at(cost).score for run in runs) for cost in costs}


def cost_share(pairs: Pairs) -> float:
    """The share of a rival's cost from which the challenger's mean holds its final score."""
    target = fmean(other.final.score for _, other in pairs)
    curve = mean_curve([run for run, _ in pairs])
    cost = min(takewhile(lambda cost: curve[cost] >= target, reversed(curve)), default=inf)
    # A peer that overruns its budget must not make the share look smaller.
    return cost / fmean(min(other.usage.cost, other.trial.budget) for _, other in pairs)


def reached(run: Outcome, target: float) -> Usage | None:
    """What a run had spent when it reached a score for good. A lucky peak does not count."""
    usage = None
    for point in reversed(run.points):
        if point.score < target:
            break
        usage = point.usage
    return usage


def _score_rows(task: str, field: Field, timed: bool) -> list[dict[str, str]]:
    starts = {seed: run.points[0].scores for runs in field.values() for seed, run in runs.items()}
    seed_score = estimate(list(starts.values()))
    rows = [{"Task": task, "System": f"seed prompt, {objective_of(field)}", "Score": seed_score}]
    for system, runs in field.items():
        usages = [run.usage for run in runs.values()]
        row = {
            "Task": task,
            "System": f"`{system}`",
            "Score": estimate([run.final.scores for run in runs.values()]),
            "At half the budget": estimate([run.at_half.scores for run in runs.values()]),
            "Seeds": str(len(runs)),
            "Cost": f"{fmean(usage.cost for usage in usages):,.0f}",
            "Critic's tokens": f"{fmean(usage.critic_tokens for usage in usages):,.0f}",
            "Critic's calls": f"{fmean(usage.critic_calls for usage in usages):,.0f}",
            "Calls": f"{fmean(usage.calls for usage in usages):,.0f}",
        }
        verdicts = Counter(
            compare_paired(run.points[0].scores, run.final.scores).verdict for run in runs.values()
        )
        row["Against the seed"] = ", ".join(
            f"{verdict} ×{count}".removesuffix(" ×1") for verdict, count in verdicts.items()
        )
        if timed:
            row["Seconds"] = f"{fmean(usage.seconds for usage in usages):.0f}"
            row["Slots busy"] = f"{fmean(usage.slot_use for usage in usages):.0%}"
        if system != CHALLENGER and (pairs := _pairs(field, system)):
            row[f"Lead of `{CHALLENGER}`"] = estimate(_leads(pairs), sign="+")
        rows.append(row)
    return rows


def _duel_row(task: str, rival: str, pairs: Pairs, timed: bool) -> dict[str, str]:
    ours = [reached(run, other.final.score) for run, other in pairs]
    needed = [_needed(other) for _, other in pairs]
    row = {
        "Task": task,
        f"`{CHALLENGER}` against": f"`{rival}`",
        "Lead at full cost": estimate(_leads(pairs), sign="+"),
        "Lead at half the cost": estimate(_leads(pairs, at_half=True), sign="+"),
        "Share of its cost": _share(cost_share(pairs)),
        "Reached in runs": f"{sum(usage is not None for usage in ours)} of {len(pairs)}",
        "÷ cost needed": _median_ratio(ours, needed, "cost"),
    }
    if timed:
        row["÷ seconds needed"] = _median_ratio(ours, needed, "seconds")
        row["÷ seconds spent"] = _median_ratio(ours, [run.usage for _, run in pairs], "seconds")
    return row


def _needed(run: Outcome) -> Usage:
    usage = reached(run, run.final.score)
    # A rival that never beat the seed prompt needed nothing, which gives no ratio.
    return usage if usage and usage.cost else run.usage


def _median_ratio(ours: Sequence[Usage | None], theirs: Sequence[Usage], measure: str) -> str:
    return _share(
        median(
            getattr(own, measure) / getattr(other, measure) if own else inf
            for own, other in zip(ours, theirs, strict=True)
        )
    )


def _summary(fields: Mapping[str, Field]) -> str:
    duels = {
        task: pairs for task, field in fields.items() if (pairs := _pairs(field, _best_peer(field)))
    }
    if not duels:
        return ""
    lead = fmean(fmean(map(fmean, _leads(pairs))) for pairs in duels.values())
    share = median(map(cost_share, duels.values()))
    below = [task for task, pairs in duels.items() if mean_interval(_units(_leads(pairs)))[1] < 0]
    return (
        f"`{CHALLENGER}` against each task's best peer ({len(duels)} tasks): "
        f"median share of its cost {_share(share)}; mean lead at full cost {lead:+.1f}; "
        f"clearly below it on {', '.join(below) or 'no task'}."
    )


def _best_peer(field: Field) -> str:
    means = {
        system: fmean(run.final.score for run in runs.values())
        for system, runs in field.items()
        if all(run.trial.system_name in PEERS for run in runs.values())
    }
    return max(means, key=means.__getitem__, default="")


def _pairs(field: Field, rival: str) -> Pairs:
    theirs = field.get(rival, {})
    return [
        (run, theirs[seed]) for seed, run in field.get(CHALLENGER, {}).items() if seed in theirs
    ]


def _leads(pairs: Pairs, *, at_half: bool = False) -> list[list[float]]:
    """For each seed and test row, the challenger's lead over the rival's final prompt."""
    points = [(run.at_half if at_half else run.final, other.final) for run, other in pairs]
    return [
        [ours - theirs for ours, theirs in zip(own.scores, other.scores, strict=True)]
        for own, other in points
    ]


def estimate(by_seed: Sequence[Sequence[float]], sign: str = "") -> str:
    """The mean of each seed's scores, and half the width of its interval."""
    values = _units(by_seed)
    low, high = mean_interval(values)
    return f"{fmean(values):{sign}.1f} ± {(high - low) / 2:.1f}"


def _units(by_seed: Sequence[Sequence[float]]) -> list[float]:
    if len(by_seed) >= _FEWEST_SEEDS_FOR_AN_INTERVAL:
        return list(map(fmean, by_seed))
    return [score for scores in by_seed for score in scores]


def _share(share: float) -> str:
    return "never" if share == inf else f"{share:.2f}"


def markdown(rows: Sequence[Mapping[str, str]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""
