"""Counts the house style of a set of references, with no model."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median_low
from typing import get_args

import regex

from midas.rows import Row
from midas.style.anatomy import Unit, count
from midas.style.base_rule import Pair
from midas.style.counting import MIN_ROWS, bounds, first_held, holds, length_unit, pairs_of
from midas.style.field_rules import Choice, OpenField
from midas.style.language import language_of, shared_language
from midas.style.layout import measure_layout
from midas.style.layout_rules import SLOT, Bullets, Headings, JsonObject, Template
from midas.style.rules import Rule
from midas.style.wording_rules import (
    FULL_STOPS,
    Case,
    CaseStyle,
    Ending,
    Language,
    Length,
    Prefix,
    Question,
)
from midas.text import cased_words

MAX_ROWS = 1000
_MAX_LANGUAGE_ROWS = 250
_MAX_AFFIX_CHARACTERS = 200
_MAX_OPENERS = 5
_MAX_TAG_WORDS = 5
_ENOUGH_TO_NAME_LANGUAGE = 50
_ONE_LINE = Length(unit="lines", low=1, high=1)
_MAX_COUNTED = {"lines": 12, "sentences": 6}
_CASED = regex.compile(r"\p{Cased}")
_TOKEN = regex.compile(r"[[\w]--[\p{Han}\p{Hiragana}\p{Thai}]]+|\X", regex.V1)


def measure(rows: Sequence[Row]) -> tuple[Rule, ...]:
    """The rules that the rows' first references keep. Large tables are sampled."""
    pairs = _sample(pairs_of(rows), MAX_ROWS)
    if len(pairs) < MIN_ROWS:
        return ()
    layout = measure_layout(pairs)
    if any(isinstance(rule, Choice) and not rule.field for rule in layout):
        return tuple(layout)
    if layout and isinstance(layout[0], Template | JsonObject):
        return (*layout, *_around_fields(layout, pairs))
    return (*_prefix(layout, pairs), *layout, *_free_text(layout, pairs))


def _around_fields(layout: Sequence[Rule], pairs: Sequence[Pair]) -> list[Rule]:
    """What a template or a JSON object, with its fields, leaves unsaid."""
    rules: list[Rule] = []
    if isinstance(template := layout[0], Template):
        rules += first_held([_ONE_LINE], pairs)
        ending = _ending([text for text, _ in pairs])
        last_literal = SLOT.split(template.form)[-2].strip()
        # An ending that reaches back to the last label is that field's only value.
        if not template.form.endswith(ending) and not (last_literal and last_literal in ending):
            rules += first_held([Ending(ending=ending)], pairs)
    if any(isinstance(rule, OpenField) and rule.high > _MAX_TAG_WORDS for rule in layout):
        rules += _language(pairs)
    return rules


def _free_text(layout: Sequence[Rule], pairs: Sequence[Pair]) -> list[Rule]:
    texts = [text for text, _ in pairs]
    only_choice = [type(rule) for rule in layout] == [Choice]
    if only_choice and all(count(text, "words") <= _MAX_TAG_WORDS + 3 for text in texts):
        return first_held([_ONE_LINE], pairs)
    rules = first_held(_closings(texts), pairs)
    if not any(isinstance(rule, Headings) for rule in layout):
        punctuated = any(
            not isinstance(rule, Ending) or rule.ending.endswith(FULL_STOPS) for rule in rules
        )
        rules += _lines_and_sentences(pairs, is_prose=punctuated and not layout)
    rules += first_held([_length(texts, length_unit(texts))], pairs)
    return rules + _case(pairs) + _language(pairs)


def _prefix(layout: Sequence[Rule], pairs: Sequence[Pair]) -> list[Rule]:
    starts = [_TOKEN.findall(text[:_MAX_AFFIX_CHARACTERS]) for text, _ in pairs]
    prefix = "".join(_shared_start(starts)).strip()
    implied = [""]
    for rule in layout:
        if isinstance(rule, Headings):
            implied += rule.headings
        if isinstance(rule, Bullets) and rule.every_line:
            implied += [rule.marker, "1)", "1、"]
    return [] if prefix in implied else first_held([Prefix(prefix=prefix)], pairs)


def _ending(texts: Sequence[str]) -> str:
    ends = [_TOKEN.findall(text[-_MAX_AFFIX_CHARACTERS:])[::-1] for text in texts]
    ending = "".join(reversed(_shared_start(ends))).strip()
    # The stop before a closing phrase belongs to the sentence that precedes it.
    return ending.lstrip(".,。， \n") if cased_words(ending) else ending


def _shared_start(sequences: Sequence[Sequence[str]]) -> list[str]:
    """The longest run of tokens that nearly all sequences start with."""
    total = len(sequences)
    shared: list[str] = []
    while following := Counter(
        tokens[len(shared)] for tokens in sequences if len(tokens) > len(shared)
    ):
        token, times = following.most_common(1)[0]
        # A firm prefix is not traded for a longer one that is merely common.
        if not holds(times, total) or (shared and times < 0.97 * len(sequences)):
            break
        position = len(shared)
        sequences = [tokens for tokens in sequences if token in tokens[position : position + 1]]
        shared.append(token)
    return shared


def _closings(texts: Sequence[str]) -> Iterator[Rule]:
    ending = _ending(texts)
    if cased_words(ending):
        yield Ending(ending=ending)
    yield Question(openers=_openers(texts))
    if ending:
        yield Ending(ending=ending)
    yield Ending(ending=".")
    yield Ending(ending="")


def _openers(texts: Sequence[str]) -> tuple[str, ...]:
    """The first words that between them start most of the texts."""
    size = 2 if length_unit(texts) == "characters" else 1
    first = Counter("".join(cased_words(text[:_MAX_AFFIX_CHARACTERS])[:size]) for text in texts)
    usual = {
        word: times
        for word, times in first.most_common(_MAX_OPENERS)
        if word and times >= max(2, 0.04 * len(texts))
    }
    # A single opener that nearly all share is the prefix, which has its own rule.
    varied = not holds(max(first.values()), len(texts))
    return tuple(usual) if varied and sum(usual.values()) >= len(texts) / 2 else ()


def _lines_and_sentences(pairs: Sequence[Pair], is_prose: bool) -> list[Rule]:
    if is_prose and (single := first_held([Length(unit="sentences", low=1, high=1)], pairs)):
        return single
    one_line = first_held([_ONE_LINE], pairs)
    if one_line and not is_prose:
        return one_line
    unit: Unit = "sentences" if one_line else "lines"
    low, high = bounds(count(text, unit) for text, _ in pairs)
    if high > _MAX_COUNTED[unit]:
        return one_line
    return one_line + first_held([Length(unit=unit, low=low, high=high)], pairs)


def _length(texts: Sequence[str], unit: Unit) -> Length:
    sizes = [count(text, unit) for text in texts]
    low, high = bounds(sizes)
    typical = median_low(sizes) if high > 3 * low and high > 20 else None
    return Length(unit=unit, low=low, high=high, typical=typical)


def _case(pairs: Sequence[Pair]) -> list[Rule]:
    texts = [text for text, _ in pairs]
    # In a script without case, the odd Latin name is no evidence.
    cased = sum(2 * len(_CASED.findall(text)) > len(text) for text in texts)
    if cased < len(texts) / 2:
        return []
    found = first_held((Case(style=style) for style in get_args(CaseStyle)), pairs)
    # Short titles and German nouns look like Title Case by chance.
    return [rule for rule in found if rule.support >= 0.95]


def _language(pairs: Sequence[Pair]) -> list[Rule]:
    # Telling a text's language takes longer than all other rules together.
    pairs = _sample(pairs, _MAX_LANGUAGE_ROWS)
    return first_held(_languages(pairs), pairs)


def _sample(pairs: Sequence[Pair], size: int) -> Sequence[Pair]:
    return random.Random(0).sample(pairs, size) if len(pairs) > size else pairs


def _languages(pairs: Sequence[Pair]) -> Iterator[Language]:
    """The language rules that may hold, the likelier first."""
    written = Counter(filter(None, (language_of(text) for text, _ in pairs)))
    if written.total() < len(pairs) / 5:
        return
    fixed, following = Language(language=written.most_common(1)[0][0]), Language()
    comparable = [pair for pair in pairs if following.applies(*pair)]
    lead = following.tally(comparable)[0] - fixed.tally(comparable)[0]
    read = Counter(filter(None, (language_of(input) for _, input in pairs)))
    # A small model does better when told the language, but few rows cannot rule out a second one.
    monolingual = (
        len(pairs) >= _ENOUGH_TO_NAME_LANGUAGE and read[fixed.language] >= 0.97 * read.total()
    )
    confirmed = fixed.language == shared_language([text for text, _ in pairs])
    if lead >= 0 and not (monolingual and confirmed):
        yield following
    if confirmed:
        yield fixed
