"""Reads the JSON keys and the labels that a user's prompt lists."""

import re
from collections.abc import Sequence

from midas.style.claim_reading import CONDITION, QUOTE
from midas.style.claims import names, names_field
from midas.style.field_rules import Choice
from midas.text import words

_LISTING_KEYS = re.compile(
    r"\b(?:keys|fields)(?::| [\"'`“])"
    r"|\b(?:following|these|with(?: the)?) (?:json )?(?:keys|fields)(?: \w+(?:,| and) \w|[\w ]*:$)"
    r"""|\{\s*"[^"]+"\s*:""",
    re.IGNORECASE,
)
_SOME_KEYS = re.compile(r"\b(includ\w+|at least|also|input|receive|given)\b", re.IGNORECASE)
_OPTIONS = re.compile(
    r"(.*(?:\bone of\b[^:]*:|\b(?:one of|either|as|to|into|with|is|be)\b|:))(.*)", re.IGNORECASE
)
_OPTION_BREAK = re.compile(r",? (?:or|and) |[,/|;]")
_OPTION_LINES = re.compile(r"\s*(?:[-*•]|\d+[.)]) ")
_CHOOSING = re.compile(r"\b(one of|either|classify|categori[sz]e)\b", re.IGNORECASE)
_MOST_OPTION_WORDS = 4


def lists_other_keys(keys: Sequence[str], sentence: str, prompt: str) -> bool:
    """Whether the sentence sets out all of an answer's keys, and the prompt lacks one of these."""
    lists = _LISTING_KEYS.search(sentence) and not _SOME_KEYS.search(sentence)
    return bool(lists) and not all(names(prompt, key) for key in keys)


def lists_other_options(rule: Choice, sentence: str, prompt: str) -> bool:
    """Whether the sentence lists the field's values, with one fewer or one more than the rule."""
    unquoted = QUOTE.sub("", sentence)
    listing = _OPTIONS.match(re.sub(r"\([^)]*\)", "", sentence))
    if not listing or CONDITION.search(unquoted):
        return False
    if rule.field and not names_field(listing[1], rule.field):
        return False
    is_a_choice = bool(_CHOOSING.search(unquoted))
    if sentence.endswith(":"):
        is_listed, shared = bool(_OPTION_LINES.match(prompt.partition(sentence)[2])), False
    else:
        ours = {tuple(words(value)) for value in rule.values}
        theirs = {tuple(words(option)) for option in _OPTION_BREAK.split(listing[2])}
        is_listed = sum(0 < len(option) <= _MOST_OPTION_WORDS for option in theirs) > 1
        shared = is_listed and bool(ours & theirs)
        # A longer item is where the sentence goes on, as in "…, using lower case".
        if shared and any(0 < len(option) <= max(map(len, ours)) for option in theirs - ours):
            return True
    named = (names(prompt, value) for value in rule.values)
    return is_listed and (is_a_choice or shared) and not all(named)
