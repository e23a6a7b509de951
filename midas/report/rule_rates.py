"""How often the references and each prompt's outputs keep the house rules."""

from collections.abc import Sequence
from typing import Literal

from midas.result import RunDetail
from midas.style.base_rule import BaseRule, Pair

Writer = Literal["references", "seed", "best"]


def rule_rates(detail: RunDetail) -> dict[str, dict[Writer, float | None]]:
    """By rule. Without a test there are no outputs, only the support that each rule came with."""
    rules, rows = detail.policy.measured, detail.rows
    if not rows:
        return {rule.written: {"references": rule.support} for rule in rules}
    written: dict[Writer, list[Pair]] = {
        "references": [(t.row.reference, t.row.input) for t in rows if t.row.references],
        "seed": [(t.before.output, t.row.input) for t in rows if not t.failure_before],
        "best": [(t.after.output, t.row.input) for t in rows if not t.failure_after],
    }
    return {
        rule.written: {writer: _keep_rate(rule, pairs) for writer, pairs in written.items()}
        for rule in rules
    }


def _keep_rate(rule: BaseRule, pairs: Sequence[Pair]) -> float | None:
    """None where the rule could judge no output: that is not the same as always keeping it."""
    kept, judged = rule.tally(pairs)
    return kept / judged if judged else None
