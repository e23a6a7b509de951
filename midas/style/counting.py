"""When a habit of the references counts as a rule, and how wide its bounds are."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from midas.rows import Row
from midas.style.anatomy import Unit, count
from midas.style.base_rule import Pair
from midas.style.rules import Rule

MIN_ROWS = 5
_MIN_SUPPORT = 0.88
MAX_CHOICE_CHARACTERS = 60
_MAX_CHOICES = 24
_MAX_UNSEEN_SHARE = 0.05
_TAIL = 0.02


def pairs_of(rows: Iterable[Row]) -> list[Pair]:
    """Each row's first reference with its input. Rows without one are left out."""
    return [
        (reference, row.input)
        for row in rows
        if row.references and (reference := row.reference.replace("\r\n", "\n").strip())
    ]


def holds(kept: int, total: int) -> bool:
    """Whether a habit is a rule. One imagined exception keeps out the flukes of small samples."""
    return total >= MIN_ROWS and (kept == total or kept / (total + 1) >= _MIN_SUPPORT)


def first_held(candidates: Iterable[Rule], pairs: Sequence[Pair]) -> list[Rule]:
    """The first of the candidates that the references keep, with its support, if there is one."""
    for rule in candidates:
        kept, total = rule.tally(pairs)
        if holds(kept, total):
            return [rule.model_copy(update={"support": round(kept / total, 2)})]
    return []


def usual_names(fields: Sequence[Iterable[str]]) -> list[str]:
    """The labels or keys that nearly all references have, given those of each."""
    found = Counter(name for names in fields for name in names)
    return [
        name
        for name, times in found.items()
        if name.strip() and name.isprintable() and holds(times, len(fields))
    ]


def closed_values(seen: Counter[str], references: int) -> list[str]:
    """The values, commonest first, if they are few and short and new ones have stopped coming."""
    # Good and Turing: the share of values seen once estimates the share never seen.
    unseen = (sum(times == 1 for times in seen.values()) + 0.5) / references
    short = all(len(value) <= MAX_CHOICE_CHARACTERS for value in seen)
    closed = short and len(seen) <= _MAX_CHOICES and unseen <= _MAX_UNSEEN_SHARE
    return [value for value, _ in seen.most_common()] if closed else []


def bounds(sizes: Iterable[int]) -> tuple[int, int]:
    """A range that should hold about 95% of future sizes."""
    ordered = sorted(sizes)
    cut = int(len(ordered) * _TAIL)
    low, high = ordered[cut], ordered[-1 - cut]
    # A small sample has not met its extremes yet. Lengths spread by ratio, not by difference.
    stretch = (max(high, 1) / max(low, 1)) ** (3 / len(ordered))
    return _rounded(low / stretch, up=False), _rounded(high * stretch, up=True)


def _rounded(size: float, *, up: bool) -> int:
    step = 1 if size < 20 else 5 if size < 100 else 10 if size < 300 else 50
    return max(1, step * (math.ceil if up else math.floor)(round(size) / step))


def length_unit(texts: Sequence[str]) -> Unit:
    """Words, or characters for writing that puts no spaces between its words."""
    unspaced = sum(
        not text.isascii() and count(text, "words") > 2 * len(text.split()) for text in texts
    )
    return "characters" if unspaced > 0.8 * len(texts) else "words"
