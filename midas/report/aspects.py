"""The aspects that the critic raised most."""

import re
from collections import Counter
from collections.abc import Iterable

from midas.text import fingerprint

_SHOWN = 8
_LONGEST_NAME_WORDS = 5
# "- Length: …", "2. **Length**: …" or "Length: …". Longer openings are sentences, not names.
_NAMED_LINE = re.compile(r"[-*•#\d.)\s]{0,12}([^\W\d_][^:：.!?]{0,40})(?::\**(?:\s|$)|：)")
_NOT_ASPECTS = {"critique", "suggestion", "suggestions", "example", "input", "output", "reference"}


def top_aspects(critiques: Iterable[str]) -> list[tuple[str, int]]:
    """Each aspect with the number of critiques that name it. Free text names none.

    Siblings can stem from one critique, so equal critiques count once.
    """
    counts = Counter(name for critique in dict.fromkeys(critiques) for name in _named(critique))
    return [(name.capitalize(), count) for name, count in counts.most_common(_SHOWN)]


def _named(critique: str) -> list[str]:
    openings = filter(None, map(_NAMED_LINE.match, critique.splitlines()))
    names = dict.fromkeys(fingerprint(opening[1].strip("* ")) for opening in openings)
    return [
        name
        for name in names
        if len(name.split()) <= _LONGEST_NAME_WORDS and name not in _NOT_ASPECTS
    ]
