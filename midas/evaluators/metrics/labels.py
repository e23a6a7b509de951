"""Tells labels from free text, and says when two labels are the same."""

from collections import Counter
from collections.abc import Sequence

from midas.text import fingerprint

_MOST_CHARACTERS = 60
_MOST_WORDS = 5
_MOST_UNSEEN_SHARE = 0.25
_WRAPPING = " \"'`*“”„‘’«»「」"
_STOPS = ".!。！"


def label_form(text: str) -> str:
    """A label without case, quotes, emphasis or a full stop. "C++" and "-1" keep their signs."""
    plain = fingerprint(text)
    return plain.lstrip(_WRAPPING).rstrip(_WRAPPING + _STOPS) or plain


def is_short(text: str) -> bool:
    """Whether a text could be a label."""
    return len(text) <= _MOST_CHARACTERS and len(text.split()) <= _MOST_WORDS and "\n" not in text


def are_labels(values: Sequence[str]) -> bool:
    """Whether the values are short and come from a set that they have mostly exhausted."""
    seen = Counter(map(label_form, values))
    # Good and Turing: the share of values seen once estimates the share never seen.
    once = sum(times == 1 for times in seen.values())
    short = sum(is_short(value.strip()) for value in values)
    return bool(values) and once <= _MOST_UNSEEN_SHARE * len(values) and short >= 0.9 * len(values)


def are_plain_labels(references: Sequence[str]) -> bool:
    """Whether each reference is one of several labels, and not a form such as "Level: low"."""
    forms = sum(": " in text or "：" in text or text.startswith(("{", "[")) for text in references)
    return forms <= len(references) / 2 and len(set(references)) > 1 and are_labels(references)
