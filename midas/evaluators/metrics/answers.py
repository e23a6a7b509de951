"""Metrics for short answers: exact match, word F1 and multiple-choice accuracy."""

import re
import string
import unicodedata

import regex

from midas.evaluators.metrics.overlap import f_measure, shared
from midas.text import fingerprint, words

_PUNCTUATION = regex.compile(rf"[\p{{P}}{re.escape(string.punctuation)}]")
_ARTICLES = frozenset({"a", "an", "the"})

_MARKUP = re.compile(r"[*_`$\"]|\\(?:boxed|text)|</?\w+>")
_LONE_LETTER = re.compile(r"\W*([a-z])\W*", re.IGNORECASE)
# "A" and "I" also begin phrases, and a small letter may be any word: those need a mark after them.
_CHOICE = r"""(?P<letter>
    (?: [B-HJ-Z] (?![A-Za-z0-9'’]) | [A-Za-z] (?= [ ]*(?:[^\w\s'’]|$) | [ ](?:because|since|is)\b ))
    (?! [.-][A-Za-z] | [)\]]?[ ]?(?:,|/|or|and)[ ]?[(\[]?[A-Z]\b(?![ ](?:is|are)\b) )
)"""
_ANNOUNCED = re.compile(
    r"""(?i: \b(?:answer | (?:correct|best|right)[ ](?:option|choice)) \b
        (?:[ ](?:is|would[ ]be))? [\s:=(\[{-]+ (?:(?:option|choice)[ (]+)? )"""
    + _CHOICE,
    re.VERBOSE | re.MULTILINE,
)
_OPENING = re.compile(
    r"(?i:(?:option|choice)[ ])? [(\[]? (?=[A-Za-z](?:[ ]?[.):\]-]|[ ]is[ ]correct|\.?$))"
    + _CHOICE,
    re.VERBOSE | re.MULTILINE,
)


def exact_match(output: str, reference: str) -> float:
    """100 when the two differ only in case, punctuation, spacing and English articles."""
    return 100.0 if _normalise(output) == _normalise(reference) else 0.0


def word_f1(output: str, reference: str) -> float:
    """The overlap of the normalised words."""
    ours, theirs = _normalise(output), _normalise(reference)
    return 100.0 if ours == theirs else f_measure(shared(ours, theirs), len(ours), len(theirs))


def accuracy(output: str, reference: str) -> float:
    """Whether the output picks the reference's letter; exact match for any other reference."""
    if expected := _LONE_LETTER.fullmatch(reference):
        return 100.0 if _chosen_letter(output).lower() == expected[1].lower() else 0.0
    return exact_match(output, reference)


def _normalise(text: str) -> list[str]:
    """SQuAD's normal form, except that an answer such as "A" or "+" does not vanish."""
    every = words(_PUNCTUATION.sub("", text))
    return [word for word in every if word not in _ARTICLES] or every or fingerprint(text).split()


def _chosen_letter(output: str) -> str:
    """The last answer announced, or else the one that opens the output or closes it alone."""
    text = _MARKUP.sub("", unicodedata.normalize("NFKC", output)).strip()
    if announced := _ANNOUNCED.findall(text):
        return str(announced[-1])
    lines = text.split("\n")
    if closing := _LONE_LETTER.fullmatch(lines[-1]):
        return closing[1]
    # Several lines that open with a letter repeat the options; they choose none.
    openings = [match["letter"] for line in lines if (match := _OPENING.match(line))]
    return openings[0] if len(set(openings)) == 1 else ""
