"""An evaluation as text for a terminal."""

from midas.cli.output import aligned, printable
from midas.deploy.evaluation import Against, Evaluation, Scored, Side
from midas.evaluators.confusions import Confusion
from midas.report.formats import counted, interval, score, signed

_WORSE_ROWS_SHOWN = 5
_MOST_LABELS = 8
_VERDICTS = {
    "better": "Better than the other",
    "unclear": "No clear difference from the other",
    "worse": "Worse than the other",
}


def describe(found: Evaluation) -> str:
    against = found.against
    parts = [_scores(found), _flaws(found, "")]
    if against:
        parts += [_changes(against), _flaws(against.other, "The other: ")]
    others = against.other.confusions if against else {}
    for path, confusion in found.confusions.items():
        parts.append(_confusion(path, confusion, others.get(path)))
    if against:
        parts += [_worse_rows(against), [_verdict(against, found.objective)]]
    parts.append([f"Spent: {found.usage}"])
    return printable("\n\n".join("\n".join(map(str.rstrip, part)) for part in parts if part))


def _scores(found: Evaluation) -> list[str]:
    def line(label: str, scored: Scored, metric: str) -> list[str]:
        low, high = scored.intervals[metric]
        figures = [f"{scored.rows:,}", score(scored.scores[metric]), f"{low:.1f} to {high:.1f}"]
        return [_one_line(label, 40), *figures]

    header = ["rows", "mean", "95% interval"]
    table = [["", *header], *(line(metric, found, metric) for metric in found.scores)]
    if found.groups:
        table += [[""] * 4, [f"{found.objective} for", *header]]
        table += [line(name, scored, found.objective) for name, scored in found.groups.items()]
    return aligned(table)


def _flaws(side: Side, whose: str) -> list[str]:
    """The failures of the side that is evaluated are among the rows left out."""
    counts = {
        "cut off at the token limit": side.cut_off,
        "with a name or number from an example": side.carried_over,
        "missing, as the call failed": side.failed_rows * bool(whose),
    }
    flaws = [f"{counted(count, 'output')} {flaw}" for flaw, count in counts.items() if count]
    return [f"{whose}{'; '.join(flaws)}."] if flaws else []


def _changes(against: Against) -> list[str]:
    table = [["", "other", "this", "gain", "95% interval", "verdict"]]
    for name, change in against.changes.items():
        figures = [score(change.before), score(change.after), signed(change.gain)]
        table.append([_one_line(name, 40), *figures, interval(change.interval), change.verdict])
    return aligned(table)


def _confusion(path: str, own: Confusion, other: Confusion | None) -> list[str]:
    """Too many labels for a table give the commonest mistakes instead."""
    sides = [other, own] if other else [own]

    def cell(expected: str, given: str) -> str:
        return "→".join(f"{side.count(expected, given):,}" for side in sides)

    name, counts = _one_line(path or "Labels", 40), ", other→this" * bool(other)
    if not any(side.mistakes for side in sides):
        return [f"{name}: no mistakes"]
    expected = dict.fromkeys(label for side in reversed(sides) for label in side.expected)
    given = expected | dict.fromkeys(label for side in sides for label in side.given)
    if len(given) > _MOST_LABELS:
        mistakes = own.mistakes[:_MOST_LABELS]
        lines = [[f"{_one_line(a, 30)} as {_one_line(b, 30)}", cell(a, b)] for a, b, _ in mistakes]
        return [f"{name}: the commonest mistakes{counts}", *aligned(lines)] if lines else []
    table = [["", *(_one_line(label, 14) for label in given)]]
    table += [[_one_line(row, 30), *(cell(row, column) for column in given)] for row in expected]
    return [f"{name}: references down, outputs across{counts}", *aligned(table)]


def _worse_rows(against: Against) -> list[str]:
    lines = ["The rows that got worse most:"] if against.worse_rows else []
    for row in against.worse_rows[:_WORSE_ROWS_SHOWN]:
        lines.append(f"Record {row.record:,}: {score(row.before)} to {score(row.after)}")
        texts = {
            "input": row.input,
            "reference": row.reference,
            "other": row.output_before,
            "this": f"(failed: {row.error})" if row.error else row.output_after,
        }
        lines += [f"  {name:<10} {_one_line(text, 86)}" for name, text in texts.items() if text]
    return lines


def _verdict(against: Against, objective: str) -> str:
    groups = f" in {counted(against.groups, 'group')}" * (against.groups != against.rows)
    return (
        f"{_VERDICTS[against.verdict]}: {signed(against.gain)} on {objective} "
        f"({interval(against.interval)}), over {counted(against.rows, 'row')}{groups}."
    )


def _one_line(text: str, width: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 1]}…"
