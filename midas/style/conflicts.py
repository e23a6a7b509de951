"""Finds the counted rules that go against the user's own words."""

from collections.abc import Sequence

from midas.style.rules import Rule, read_rule
from midas.style.wording_rules import Language, Prefix
from midas.text import sentences


def conflicts(rules: Sequence[Rule], users_text: str) -> list[tuple[Rule, str]]:
    """Each rule that cannot be kept along with a sentence of the user's, and that sentence."""
    said = [(read_rule(sentence), sentence) for sentence in sentences(users_text)]
    found = ((rule, next((text for own, text in said if _clash(rule, own)), "")) for rule in rules)
    return [(rule, sentence) for rule, sentence in found if sentence]


def _clash(counted: Rule, own: Rule | None) -> bool:
    match counted, own:
        case Language(), Language():
            return counted.language != own.language
        case Prefix(), Prefix():
            return not (
                counted.prefix.startswith(own.prefix) or own.prefix.startswith(counted.prefix)
            )
    return False
