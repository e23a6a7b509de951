"""Metrics for short answers: exact match, word F1 and accuracy."""

import re
import string

import regex

from midas.evaluators.metrics.choices import chosen_letter, lone_letter
from midas.evaluators.metrics.labels import label_form
from midas.evaluators.metrics.overlap import f_measure, shared
from midas.text import fingerprint, words

_PUNCTUATION = regex.compile(rf"[\p{{P}}{re.escape(string.punctuation)}]")
_ARTICLES = frozenset({"a", "an", "the"})


def exact_match(output: str, reference: str) -> float:
    """100 when the two differ only in case, punctuation, spacing and English articles."""
    return 100.0 if _normalise(output) == _normalise(reference) else 0.0


def word_f1(output: str, reference: str) -> float:
    """The overlap of the normalised words."""
    ours, theirs = _normalise(output), _normalise(reference)
    return 100.0 if ours == theirs else f_measure(shared(ours, theirs), len(ours), len(theirs))


def accuracy(output: str, reference: str) -> float:
    """Whether the output picks the reference's letter, or is the reference's label."""
    chosen = chosen_label(output, reference)
    return 100.0 if chosen == (lone_letter(reference) or label_form(reference)) else 0.0


def chosen_label(output: str, reference: str) -> str:
    """The output as an answer of the reference's kind: an option's letter, or a label."""
    return (lone_letter(reference) and chosen_letter(output)) or label_form(output)


def _normalise(text: str) -> list[str]:
    """SQuAD's normal form, except that an answer such as "A" or "+" does not vanish."""
    every = words(_PUNCTUATION.sub("", text))
    return [word for word in every if word not in _ARTICLES] or every or fingerprint(text).split()
