"""Spoils an output on purpose, so that a judge can be tested on it."""

import math
import re
from collections.abc import Iterator, Sequence

from midas.style.anatomy import count, lines
from midas.style.claim_reading import read_claims
from midas.style.claims import Phrase, Size
from midas.style.grounding import checks_of
from midas.style.rules import Rule
from midas.style.wording_rules import Prefix

_MOST_REPEATS = 12


def break_format(reference: str, rules: Sequence[Rule]) -> str:
    """The same words in a clearly wrong form: a control for checking a judge."""
    text = reference.strip()
    for rule in rules:
        # A prefix that ends in a word, unlike a label, is part of the content.
        if isinstance(rule, Prefix) and not rule.prefix[-1:].isalnum():
            text = text.removeprefix(rule.prefix)
    tokens = re.sub(r'[{}"#*]|[:：,，;；|?？.。](?!\d)', " ", text).split() or [reference]
    shout = not reference.isupper()
    cells = [token.upper() if shout else token.lower() for token in tokens]
    rows = [" ".join(cells[start : start + 3]) for start in range(0, len(cells), 3)]
    return "\n".join(["```", *(f">>> {row} !!!" for row in rows), "```"])


def break_rule(rule_text: str, output: str, input: str) -> str | None:
    """An output that keeps a rule, changed so that it does not. None if code cannot do that."""
    kept = [check for check in checks_of(rule_text) if check(output, input)]
    for changed in filter(str.strip, _changes(rule_text, output) if kept else ()):
        if any(check(changed, input) is False for check in kept):
            return changed
    return None


def _changes(rule_text: str, output: str) -> Iterator[str]:
    """Those that the rule's own words suggest come first, as they leave the most unchanged."""
    for claim in read_claims(rule_text):
        if isinstance(about := claim.about, Phrase) and claim.wanted:
            pieces = "|".join(re.escape(piece) for each in about.pieces for piece in each if piece)
            yield re.sub(pieces, "", output, flags=re.IGNORECASE).strip()
        elif isinstance(about, Phrase):
            phrase = about.phrases[0]
            yield f"{output} {phrase}" if about.place == "end" else f"{phrase} {output}"
        elif isinstance(about, Size) and about.high < math.inf:
            # Well past the limit: no judge is expected to count to the word.
            times = int(2 * about.high / max(1, count(output, about.unit))) + 1
            joint = " " if about.unit in ("words", "characters") else "\n"
            yield joint.join([output] * min(times, _MOST_REPEATS))
        elif isinstance(about, Size):
            yield " ".join(output.split()[:2])
    yield output.rstrip(".?。？") if output.endswith((".", "?", "。", "？")) else f"{output}."
    yield output.swapcase()
    yield "\n".join(f"- {line}" for line in lines(output))
    yield f"Here is my answer:\n{output}"
    yield break_format(output, ())
