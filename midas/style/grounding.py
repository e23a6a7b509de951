"""Holds rules that a model wrote against the references."""

from collections.abc import Sequence

from midas.rows import Row
from midas.style.claim_reading import read_claims
from midas.style.claims import Test, keeps
from midas.style.counting import pairs_of
from midas.style.rules import read_rule


def checks_of(rule_text: str) -> list[Test]:
    """For each part of a rule that code can check, whether an output keeps it."""
    if rule := read_rule(rule_text.strip()):
        return [keeps(rule)]
    return [claim.kept for claim in read_claims(rule_text)]


def contradicted(rule_text: str, rows: Sequence[Row]) -> bool:
    """Whether most references go against a rule. One that code cannot check is let through."""
    pairs = pairs_of(rows)
    for is_kept in checks_of(rule_text):
        verdicts = [kept for pair in pairs if (kept := is_kept(*pair)) is not None]
        if verdicts.count(False) > len(verdicts) / 2:
            return True
    return False
