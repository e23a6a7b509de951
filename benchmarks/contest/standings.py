"""The tables of a contest, as Markdown."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from statistics import fmean, median

from benchmarks.contest.records import Outcome, Usage
from midas.verdict.statistics import compare_paired, mean_interval

Runs = dict[int, Outcome]
"""One system's runs of one task, by seed."""
Field = dict[str, Runs]
"""Every system's runs of one task."""

CHALLENGER = "race"
_BASELINE = "midas"
_FEWEST_SEEDS_FOR_AN_INTERVAL = 3
_LEGEND = """\
Intervals are 95%: over seeds where there are at least three, otherwise over test rows.
A run reaches a score with the first scored incumbent from which it stays at or above it.
"Needed" is what the rival had spent on reaching its own final score. Ratios are medians of runs."""


def by_task(outcomes: Iterable[Outcome]) -> dict[str, Field]:
    """The outcomes by task, system and seed."""
    fields: dict[str, Field] = defaultdict(dict)
    for outcome in outcomes:
        fields[outcome.task].setdefault(outcome.system, {})[outcome.seed] = outcome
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
    parts = [_table(scores), _table(duels), _mean_lead(fields), _LEGEND]
    return "\n\n".join(filter(None, parts))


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
    rows = [{"Task": task, "System": "seed prompt", "ROUGE-1": _estimate(list(starts.values()))}]
    for system, runs in field.items():
        usages = [run.usage for run in runs.values()]
        row = {
            "Task": task,
            "System": f"`{system}`",
            "ROUGE-1": _estimate([run.final.scores for run in runs.values()]),
            "Seeds": str(len(runs)),
            "Tokens": f"{fmean(usage.tokens for usage in usages):,.0f}",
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
            row[f"Lead of `{CHALLENGER}`"] = _estimate(_leads(pairs), sign="+")
        rows.append(row)
    return rows


def _duel_row(
    task: str, rival: str, pairs: Sequence[tuple[Outcome, Outcome]], timed: bool
) -> dict[str, str]:
    ours = [reached(run, other.final.score) for run, other in pairs]
    spent = [other.usage for _, other in pairs]
    needed = [_needed(other) for _, other in pairs]
    row = {
        "Task": task,
        f"`{CHALLENGER}` reaches the final score of": f"`{rival}`",
        "In runs": f"{sum(usage is not None for usage in ours)} of {len(pairs)}",
    }
    shares = []
    for measure in ("tokens", "seconds") if timed else ("tokens",):
        amounts = [inf if usage is None else getattr(usage, measure) for usage in ours]
        shares.append(_ratios(amounts, needed, measure))
        row[f"At {measure}"] = _median(amounts, ",.0f")
        row[f"÷ {measure} needed"] = _median(shares[-1], ".2f")
        row[f"÷ {measure} spent"] = _median(_ratios(amounts, spent, measure), ".2f")
    within_half = sum(max(run) <= 0.5 for run in zip(*shares, strict=True))
    return row | {"Runs within half of what was needed": f"{within_half} of {len(pairs)}"}


def _needed(run: Outcome) -> Usage:
    usage = reached(run, run.final.score)
    # A rival that never beat the seed prompt needed nothing, which gives no ratio.
    return usage if usage and usage.tokens else run.usage


def _ratios(amounts: Sequence[float], usages: Sequence[Usage], measure: str) -> list[float]:
    return [ours / getattr(usage, measure) for ours, usage in zip(amounts, usages, strict=True)]


def _mean_lead(fields: Mapping[str, Field]) -> str:
    duels = [pairs for field in fields.values() if (pairs := _pairs(field, _best_peer(field)))]
    if len(duels) < 2:
        return ""
    lead = fmean(fmean(map(fmean, _leads(pairs))) for pairs in duels)
    return (
        f"Mean lead of `{CHALLENGER}` over each task's best peer: {lead:+.1f} ({len(duels)} tasks)."
    )


def _best_peer(field: Field) -> str:
    means = {
        system: fmean(run.final.score for run in runs.values())
        for system, runs in field.items()
        if all(run.by_peer for run in runs.values())
    }
    return max(means, key=means.__getitem__, default="")


def _pairs(field: Field, rival: str) -> list[tuple[Outcome, Outcome]]:
    """The challenger's and a rival's runs with the same seed, and so the same test rows."""
    theirs = field.get(rival, {})
    return [
        (run, theirs[seed]) for seed, run in field.get(CHALLENGER, {}).items() if seed in theirs
    ]


def _leads(pairs: Sequence[tuple[Outcome, Outcome]]) -> list[list[float]]:
    return [
        [ours - theirs for ours, theirs in zip(run.final.scores, other.final.scores, strict=True)]
        for run, other in pairs
    ]


def _estimate(by_seed: Sequence[Sequence[float]], sign: str = "") -> str:
    if len(by_seed) >= _FEWEST_SEEDS_FOR_AN_INTERVAL:
        values = list(map(fmean, by_seed))
    else:
        values = [score for scores in by_seed for score in scores]
    low, high = mean_interval(values)
    return f"{fmean(values):{sign}.1f} ± {(high - low) / 2:.1f}"


def _median(values: Sequence[float], style: str) -> str:
    middle = median(values)
    return "never" if middle == inf else format(middle, style)


def _table(rows: Sequence[Mapping[str, str]]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns), *([row.get(c, "") for c in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""
