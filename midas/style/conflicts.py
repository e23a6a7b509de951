"""Finds the counted rules that go against the user's own words."""

import math
import re
from collections.abc import Sequence

from midas.style.anatomy import Unit
from midas.style.claim_reading import LONGEST_SENTENCE, QUOTE, read_claims
from midas.style.claims import Claim, InLanguage, Phrase, Size, Trait, TraitName, names_field
from midas.style.field_rules import Choice, OpenField
from midas.style.json_rules import JsonValue
from midas.style.layout_rules import SLOT, Bullets, Headings, JsonObject, Template
from midas.style.name_lists import lists_other_keys, lists_other_options
from midas.style.rules import Rule, read_rule
from midas.style.wording_rules import Case, Ending, Language, Length, Prefix, Question

_SENTENCE = re.compile(rf"(?:{QUOTE.pattern}|[^\n.!?]|(?<=e\.g)\.|[.!?](?=\S))+[.!?]?")
# A prompt also describes its input, and "The tickets are in German" orders nothing.
_ORDER = re.compile(
    r"(?:^[\W\d]*|[,;:] | and )(?:please |always |just |then |also )*"
    r"(?:write|respond|reply|answer|return|output|use|give|keep|start|begin|open|end|finish|close"
    r"|summari[sz]e|translate|produce|provide|generate|format|make|put|include|add|list|extract"
    r"|classify|categori[sz]e|label|rate|limit|phrase|prefix|describe|create|state|choose|pick"
    r"|select|set|draft|compose|rewrite|sign|stay|be|explain|avoid|omit|do|don['’]t|never|no|only"
    r"|at most|at least|max\w*|language|length)\b"
    r"|\b(?:must|should|shall|(?:has|have|needs?|is|are) to)\b|\bone of\b",
    re.IGNORECASE,
)
# The fewest and the most words that one of a unit plausibly holds.
_WORDS_IN: dict[Unit, tuple[float, float]] = {
    "words": (1, 1),
    "characters": (1 / 10, 1 / 5),
    "sentences": (1, 60),
    "lines": (1, math.inf),
}
_EXCLUSIVE: tuple[set[TraitName], ...] = (
    {"question", "full stop"},
    {"lower case", "capital letters", "Title Case"},
)


def conflicts(rules: Sequence[Rule], users_text: str) -> list[tuple[Rule, str]]:
    """Each rule that cannot guide a model along with a sentence of the user's, and that sentence.

    Only English sentences that hold for every output are read.
    """
    fields = [rule.field for rule in rules if isinstance(rule, Choice | OpenField | JsonValue)]
    is_json = any(isinstance(rule, JsonObject) for rule in rules)
    found: dict[Rule, str] = {}
    for sentence in (match[0].strip() for match in _SENTENCE.finditer(users_text)):
        if len(sentence) > LONGEST_SENTENCE:
            continue
        is_order = bool(_ORDER.search(sentence))
        claims = read_claims(sentence) if is_order else []
        no_json = any(claim.about == Trait("json") and not claim.wanted for claim in claims)
        for rule in rules:
            keys = _keys(rule) if is_json else []
            if (
                any(_against(rule, claim) for claim in claims if _concerns(rule, claim, fields))
                or (keys and (no_json or lists_other_keys(keys, sentence, users_text)))
                or (
                    is_order
                    and isinstance(rule, Choice)
                    and lists_other_options(rule, sentence, users_text)
                )
                or _restates_otherwise(rule, sentence)
            ):
                found.setdefault(rule, sentence)
    return [(rule, found[rule]) for rule in rules if rule in found]


def _concerns(rule: Rule, claim: Claim, fields: Sequence[str]) -> bool:
    """A size is about the field that its clause names, or else about the whole output."""
    if not isinstance(claim.about, Size):
        return True
    named = [field for field in fields if field and names_field(claim.clause, field)]
    return not named or (isinstance(rule, OpenField) and rule.field in named)


def _against(rule: Rule, claim: Claim) -> bool:
    match claim.about:
        case InLanguage(name) if isinstance(rule, Language):
            return (rule.language == name) != claim.wanted
        case Size() as size:
            return _outside(rule, size, claim.clause)
        case Phrase() as phrase:
            return _other_wording(rule, phrase, claim.wanted)
        case Trait(name):
            return _traits(rule).get(name, claim.wanted) != claim.wanted
    return False


def _outside(rule: Rule, size: Size, clause: str) -> bool:
    """Whether no length suits both, or the length that the rule suggests does not."""
    unit: Unit
    high: float
    match rule:
        case Length(typical=int(typical)):
            unit, low, high = rule.unit, typical, typical
        case Length():
            unit, low, high = rule.unit, rule.low, rule.high
        case OpenField():
            is_its_own = names_field(clause, rule.field)
            unit, low, high = rule.unit, rule.low, rule.high if is_its_own else math.inf
        case Headings():
            unit, low, high = "lines", 2 * (rule.at_least or len(rule.headings)), math.inf
        case Template():
            unit, low, high = "lines", rule.form.count("\n") + 1, math.inf
        case _:
            return False
    # A line ends a sentence, so no fewer sentences than lines are written.
    if (unit, size.unit) == ("lines", "sentences"):
        return low > size.high
    if unit == size.unit:
        return low > size.high or high < size.low
    ours, theirs = _WORDS_IN[unit], _WORDS_IN[size.unit]
    return low * ours[0] > size.high * theirs[1] or high * ours[1] < size.low * theirs[0]


def _other_wording(rule: Rule, phrase: Phrase, wanted: bool) -> bool:
    fixed = _fixed_text(rule)
    if phrase.place == "anywhere":
        return not wanted and any(phrase.found(text, "") for text in fixed.values())
    if phrase.place == "end" and isinstance(rule, Ending) and not rule.ending:
        return wanted and all(rule.violation(each, "") for each in phrase.phrases)
    if not (ours := fixed.get(phrase.place, "").strip().casefold()):
        return False
    if not wanted:
        return phrase.found(ours, "")
    if phrase.place == "start":
        pairs = [(ours, pieces[0]) for pieces in phrase.pieces]
    else:
        # A sign-off may be quoted with or without its full stop.
        ends = [pieces[-1] for pieces in phrase.pieces]
        pairs = [(ours.rstrip(".")[::-1], end.rstrip(".")[::-1]) for end in ends]
    return not any(one.startswith(other) or other.startswith(one) for one, other in pairs)


def _fixed_text(rule: Rule) -> dict[str, str]:
    """The text that the rule puts into every output, by its place."""
    match rule:
        case Prefix():
            return {"start": rule.prefix}
        case Ending():
            return {"end": rule.ending}
        case Template():
            literals = SLOT.split(rule.form)
            return {"start": literals[0], "end": literals[-1], "anywhere": "\n".join(literals)}
        case Headings():
            return {"anywhere": "\n".join(rule.headings)}
        case Bullets(every_line=True):
            return {"start": rule.marker}
        case JsonObject(fenced=False):
            return {"start": "{", "end": "}"}
    return {}


def _traits(rule: Rule) -> dict[TraitName, bool]:
    """The traits that the rule gives every output, or rules out."""
    has: dict[TraitName, bool] = {}
    match rule:
        case JsonObject():
            return {"json": True, "code block": rule.fenced}
        case Bullets():
            has = {"list": True, "numbered list": rule.marker == "1."}
            has |= {"prose": False, "json": False} if rule.every_line else {"json": False}
        case Headings():
            has = {"headings": True, "json": False}
        case Length(unit="lines" | "sentences", high=1):
            has = {"list": False, "numbered list": False, "headings": False}
        case Question():
            has = {"question": True, "json": False}
        case Ending(ending=""):
            has = {"full stop": False}
        case Ending():
            has = {"full stop": True} if rule.ending.endswith(".") else {}
            has |= {} if rule.ending.endswith(("}", "]", "`")) else {"json": False}
        case Case():
            has = {rule.style: True}
        case Prefix() | Template():
            has = {} if _fixed_text(rule)["start"].startswith(("{", '["', "`")) else {"json": False}
        case Choice(field=""):
            has = {"json": False}
    for group in _EXCLUSIVE:
        if any(map(has.get, group)):
            has = dict.fromkeys(group, False) | has
    return has


def _keys(rule: Rule) -> Sequence[str]:
    """The top-level JSON keys that a rule asks for."""
    if isinstance(rule, Choice | OpenField | JsonValue):
        return [rule.field.partition(".")[0]]
    return rule.keys if isinstance(rule, JsonObject) else []


def _restates_otherwise(rule: Rule, sentence: str) -> bool:
    """Whether the user words a layout as counted rules do, but with other contents."""
    if not isinstance(rule, Template | Headings):
        return False
    own = read_rule(sentence.lstrip("-* "), rule.support)
    if isinstance(own, Template) and isinstance(rule, Template):
        return SLOT.split(own.form) != SLOT.split(rule.form)
    return (
        isinstance(own, Headings)
        and isinstance(rule, Headings)
        and set(own.headings) != set(rule.headings)
    )
