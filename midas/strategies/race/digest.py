"""What code can count of the references and of a prompt's errors, so that a critic need not."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, zip_longest
from statistics import fmean

from midas.agents.messages import WorkedCase
from midas.agents.program import RAISED
from midas.evaluators.messages import Outcome
from midas.result import Candidate
from midas.rows import Row
from midas.strategies.search import Search
from midas.text import clip, fingerprint, words

_MOST_LABELS = 30
_LISTED = 10
_METRICS = {
    "rouge": "the words that it shares with the target, so the target's own wording and length pay",
    "accuracy": "whether it is exactly the target",
    "exact_match": "whether it is exactly the target",
    "fields": "each key of its JSON against the target's",
    "judge": "a model's comparison of its meaning and form with what is wanted",
}


def setting(search: Search) -> str:
    """Whom the critic writes for, and how that is scored."""
    name = search.objective.name
    meaning = next((f": {text}" for key, text in _METRICS.items() if name.startswith(key)), "")
    model = search.config.models.of("generator").model.rpartition("/")[2]
    smaller = ", a smaller model than you: be concrete and literal" * (search.price("critic") > 1)
    return f"The prompt is run by {model}{smaller}. An output is scored by {name}{meaning}."


def are_labels(rows: Sequence[Row]) -> bool:
    labels = {row.reference for row in rows}
    few = len(labels) <= min(_MOST_LABELS, len(rows) // 3)
    return few and all(0 < len(words(label)) <= 5 for label in labels)


def varied(rows: Sequence[Row]) -> list[Row]:
    """The rows in an order whose start has every label."""
    return _in_turns(rows, [row.reference for row in rows]) if are_labels(rows) else list(rows)


def reference_counts(rows: Sequence[Row]) -> str:
    references = [row.reference for row in rows]
    if are_labels(rows):
        shares = _shares(Counter(references), len(rows), _MOST_LABELS)
        return f"Shares of {len(rows)} targets: {shares}."
    openings = Counter(" ".join(text.split()[:3]) for text in references)
    lines = {
        "Common openings": _shares(openings, len(rows)),
        "Stock phrases": _shares(
            Counter(chain(*(_phrases(t, (2, 3, 4)) for t in references))), len(rows)
        ),
    }
    counted = f"Counted in {len(rows)} targets of {_mean_length(references):.0f} words on average."
    return "\n".join([counted, *(f"{name}: {text}." for name, text in lines.items() if text)])


def errors(
    search: Search, candidate: Candidate, shown: Collection[tuple[int, str]]
) -> list[WorkedCase]:
    """Its wrong outputs that the critic has not seen: the worst first, and every kind early."""
    scores, outcomes = search.scores(candidate), dict(search.outcomes(candidate))
    # A reply that the user's code could not handle is an error that a rule can put right.
    for failed, why in search.failures(candidate).items():
        if why.startswith(RAISED):
            outcomes[failed] = Outcome(row=failed, output="", scores={}, explanation=why)
    rows = [row for row in search.example_rows if row.id in outcomes and row.id in scores]
    ranked = sorted(rows, key=lambda row: scores[row.id])
    # Where the scores differ, the highest shows what is attainable.
    top = max(scores.values()) if len(set(scores.values())) > 1 else 100
    by_label = are_labels(search.example_rows)
    cases = [
        _case(search, row, outcomes[row.id], by_label)
        for row in ranked
        if scores[row.id] < top
        and outcomes[row.id].output not in row.references
        and (row.id, outcomes[row.id].output) not in shown
    ]
    order = _in_turns([case.row for case in cases], [case.kind for case in cases])
    return sorted(cases, key=lambda case: order.index(case.row))


def error_counts(search: Search, candidate: Candidate) -> str:
    outcomes = search.outcomes(candidate)
    done = [(row, outcomes[row.id]) for row in search.example_rows if row.id in outcomes]
    done = [(row, outcome) for row, outcome in done if search.objective.covers(outcome)]
    if not done:
        return ""
    mean = fmean(search.objective.of(outcome) for _, outcome in done)
    lines = [f"The prompt scores {mean:.3g} on {len(done)} rows."]
    if fields := sorted(name for name in done[0][1].scores if name.startswith("fields.")):
        means = (
            f"{name[7:]} {fmean(o.scores.get(name, 0) for _, o in done):.0f}" for name in fields
        )
        lines.append(f"By field: {', '.join(means)}.")
        faults = chain(*(outcome.explanation.split("; ") for _, outcome in done))
        lines.append(f"Common faults: {_shares(Counter(filter(None, faults)), len(done))}.")
    elif are_labels(search.example_rows):
        right = Counter(
            row.reference for row, o in done if _label(o.output) == _label(row.reference)
        )
        totals = Counter(row.reference for row, _ in done).most_common()
        lines.append(
            "Right, by target: " + ", ".join(f"{t} {right[t]}/{n}" for t, n in totals) + "."
        )
    elif done[0][0].references:
        lines += _wording_counts([(row.reference, outcome.output) for row, outcome in done])
    return "\n".join(lines)


def _wording_counts(pairs: list[tuple[str, str]]) -> list[str]:
    missing: Counter[str] = Counter()
    extra: Counter[str] = Counter()
    for reference, output in pairs:
        wanted, written = (_phrases(text, (1, 2, 3)) for text in (reference, output))
        missing.update(phrase for phrase in wanted if phrase not in written)
        extra.update(phrase for phrase in written if phrase not in wanted)
    targets, outputs = map(_mean_length, zip(*pairs, strict=True))
    lines = [f"Outputs have {outputs:.0f} words on average, and targets {targets:.0f}."]
    # A phrase that is as often extra as missing shows no habit.
    for name, found in (("Often missing", missing - extra), ("Often extra", extra - missing)):
        if listed := _shares(found, len(pairs)):
            lines.append(f"{name}: {listed}.")
    return lines


def _case(search: Search, row: Row, outcome: Outcome, by_label: bool) -> WorkedCase:
    faults = [] if by_label else search.policy.violations(outcome.output, row.input)[:2]
    if outcome.cut_off:
        faults.append("it ran on until it was cut off")
    if outcome.carried_over:
        faults.append(f"it took {', '.join(outcome.carried_over)} from an example")
    output = outcome.output or "(nothing)"
    return WorkedCase(
        row=row,
        output=output,
        feedback="; ".join(filter(None, [*faults, outcome.explanation])),
        kind=f"Wanted {row.reference}, got {clip(' '.join(output.split()), 8)}" * by_label,
    )


def _in_turns(rows: Sequence[Row], kinds: Sequence[str]) -> list[Row]:
    """One row of each kind, then a second of each, and so on."""
    groups: dict[str, list[Row]] = {}
    for row, kind in zip(rows, kinds, strict=True):
        groups.setdefault(kind, []).append(row)
    return [row for row in chain(*zip_longest(*groups.values())) if row]


def _label(text: str) -> str:
    return fingerprint(" ".join(words(text)))


def _phrases(text: str, sizes: Sequence[int]) -> list[str]:
    found = words(text)
    runs = (found[at : at + size] for size in sizes for at in range(len(found) - size + 1))
    return list(dict.fromkeys(map(" ".join, runs)))


def _shares(counts: Counter[str], total: int, most: int = _LISTED) -> str:
    """The commonest texts that recur. One that mostly occurs within a longer one gives way."""
    common = [(text, count) for text, count in counts.most_common(5 * most) if count > 1]
    own = [
        f'"{text}" {count / total:.0%}'
        for text, count in common
        if not any(
            f" {text} " in f" {other} " and other != text and 4 * n > 3 * count
            for other, n in common
        )
    ]
    return ", ".join(own[:most])


def _mean_length(texts: Iterable[str]) -> float:
    return fmean(len(words(text)) for text in texts)
