"""Whether newer references still follow the rules measured on older ones."""

import math
from collections import defaultdict
from collections.abc import Sequence

from midas.frozen import Frozen
from midas.rows import Row
from midas.style.base_rule import Pair
from midas.style.counting import pairs_of
from midas.style.language import language_of
from midas.style.layout_rules import SLOT, Bullets, Headings, JsonObject, Template
from midas.style.profile import measure
from midas.style.rules import Rule
from midas.style.wording_rules import Ending, Language, Length, Prefix, Question
from midas.text import words

# Rules fit the rows they were measured on a little better than any others.
_SLACK = 0.1
_SIGNIFICANCE = 0.005
_FIRM_SUPPORT = 0.98


class BrokenRule(Frozen):
    """A rule that the newer references no longer keep."""

    rule: Rule
    old_support: float
    new_support: float


class Drift(Frozen):
    """How a house style has changed."""

    broken: tuple[BrokenRule, ...] = ()
    new: tuple[Rule, ...] = ()
    """Rules that hold now and do not follow from the old ones."""

    @property
    def drifted(self) -> bool:
        """A rule broke, or a fixed form appeared. Weaker new rules come and go with the sample."""
        return bool(self.broken) or any(map(_is_fixed_form, self.new))


def find_drift(rules: Sequence[Rule], rows: Sequence[Row]) -> Drift:
    """Compares the rows' references with rules that were measured earlier."""
    pairs = pairs_of(rows)
    broken = [found for rule in rules if (found := _broken(rule, pairs))]
    fallen = [found.rule for found in broken]
    standing = [rule for rule in rules if rule not in fallen]
    new = [rule for rule in measure(rows) if not any(_implies(old, rule) for old in standing)]
    return Drift(broken=tuple(broken), new=tuple(new))


def _implies(old: Rule, new: Rule) -> bool:
    """Whether the new rule adds nothing. Bounds and value lists vary from sample to sample."""
    match old, new:
        case Prefix(), Prefix():
            return old.prefix.startswith(new.prefix)
        case Template(), Prefix():
            return old.form.startswith(new.prefix)
        case Prefix(), Template():
            # A few exceptions to "Label:" make it read as a field with two values.
            return SLOT.sub("", new.form).strip() == old.prefix[-1:]
        case Template(), Template():
            return len(SLOT.findall(new.form)) <= len(SLOT.findall(old.form))
        case JsonObject(), JsonObject():
            return set(new.keys) <= set(old.keys)
        case Ending(), Ending():
            return old.ending.endswith(new.ending)
        case Length(unit="sentences", high=1), Length(unit="lines"):
            return True
    return old.name == new.name


def _broken(rule: Rule, pairs: Sequence[Pair]) -> BrokenRule | None:
    kept, total = rule.tally(pairs)
    if _falls_short(kept, total, rule.support - _SLACK) or _drops_a_language(rule, pairs):
        return BrokenRule(rule=rule, old_support=rule.support, new_support=round(kept / total, 2))
    return None


def _drops_a_language(rule: Rule, pairs: Sequence[Pair]) -> bool:
    """Whether one input language is no longer followed: a rare one hardly moves the support."""
    if not isinstance(rule, Language) or rule.language:
        return False
    by_language = defaultdict(list)
    for output, input in pairs:
        by_language[language_of(input)].append((output, input))
    return any(_falls_short(*rule.tally(group), rate=0.5) for group in by_language.values())


def _falls_short(kept: int, total: int, rate: float) -> bool:
    return kept < rate * total and _chance_of_at_most(kept, total, rate) <= _SIGNIFICANCE


def _chance_of_at_most(kept: int, total: int, rate: float) -> float:
    """The binomial distribution's lower tail, in logarithms so that large tables fit a float."""
    return sum(
        math.exp(
            math.lgamma(total + 1)
            - math.lgamma(k + 1)
            - math.lgamma(total - k + 1)
            + k * math.log(rate)
            + (total - k) * math.log1p(-rate)
        )
        for k in range(kept + 1)
    )


def _is_fixed_form(rule: Rule) -> bool:
    if isinstance(rule, Ending):
        fixed = bool(words(rule.ending))
    elif isinstance(rule, Bullets):
        fixed = rule.every_line
    else:
        fixed = isinstance(rule, Prefix | Template | JsonObject | Headings | Question)
    return fixed and rule.support >= _FIRM_SUPPORT
