"""Finds how references are laid out: templates and their fields, headings and bullets."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations

from midas.style import anatomy
from midas.style.base_rule import Pair
from midas.style.counting import (
    MAX_CHOICE_CHARACTERS,
    bounds,
    closed_values,
    first_held,
    holds,
    length_unit,
    usual_names,
)
from midas.style.field_rules import Choice, OpenField
from midas.style.json_layout import measure_values
from midas.style.layout_rules import SLOT, Bullets, Headings, JsonObject, Template
from midas.style.rules import Rule

_MAX_EXAMPLES = 5
_MAX_PARTS = 12
_MAX_HEADING_WORDS = 8
_MARKED_HEADING = re.compile(r"#{1,6} .+|\*\*.+\*\*|[\[【].+[\]】]|[■◆].+|.+[:：]")
_PLAIN_HEADING = re.compile(r"\w[\w &/'-]*")
_BEFORE_LABEL = re.compile(r"[\s,;|.\]，；。、｜】/–—-]{0,8}\Z")


def measure_layout(pairs: Sequence[Pair]) -> list[Rule]:
    """The rules on layout that the references keep, outermost first."""
    texts = [text for text, _ in pairs]
    keys = usual_names([anatomy.read_record(text) or () for text in texts])
    records = [JsonObject(keys=tuple(keys), fenced=fenced) for fenced in (False, True)]
    if record := first_held(records, pairs):
        return record + measure_values(pairs, lambda path: _field_rules([path], pairs))
    names = usual_names([anatomy.fields(text) for text in texts])
    bullets = first_held(_bullets(texts), pairs)
    headings = first_held(_headings(texts), pairs)
    if not headings:
        for template in (*_labelled_form(names, texts), *_separated_form(texts)):
            if held := first_held([template], pairs):
                slots = [slot[1:-1] for slot in SLOT.findall(template.form)]
                return held + _field_rules(slots, pairs)
    fields = [rule for rule in _field_rules(names, pairs) if not _is_title(rule, texts)]
    return headings + fields + bullets or first_held(_choice("", texts), pairs)


def _is_title(rule: Rule, texts: Sequence[str]) -> bool:
    """A label that opens the text or has a line to itself is a prefix or a heading, not a field."""
    if not isinstance(rule, OpenField):
        return False
    title = re.compile(rf"\A\S*{re.escape(rule.field)}|{re.escape(rule.field)}\W*[:：]\**\n")
    return sum(bool(title.search(text)) for text in texts) > len(texts) / 2


def _field_rules(names: Sequence[str], pairs: Sequence[Pair]) -> list[Rule]:
    texts = [text for text, _ in pairs]
    return [
        rule
        for name in names
        for rule in first_held([*_choice(name, texts), *_open_field(name, texts)], pairs)
    ]


def _choice(field: str, texts: Sequence[str]) -> Iterator[Choice]:
    seen = Counter(value for text in texts if (value := Choice.chosen(field, text)))
    if any(map(_is_nested, seen)) or _opens_a_longer_value(field, seen, texts):
        return
    if closed_values(seen, len(texts)):
        values, shares = _ranked(seen.most_common(), len(texts))
        yield Choice(field=field, values=values, shares=shares)


def _opens_a_longer_value(field: str, first_lines: Counter[str], texts: Sequence[str]) -> bool:
    """Whether a label's line is a greeting such as "Hello,", and not a choice that text follows."""
    split = (anatomy.value_of(field, text).partition("\n") for text in texts)
    continued = [line.rstrip() for line, _, rest in split if rest]
    unfinished = sum(line.endswith((",", ":", "!", "，", "、", "：", "！")) for line in continued)
    constant = len(first_lines) == 1 and len(continued) > len(texts) / 2
    return constant or unfinished > len(texts) / 2


def _open_field(field: str, texts: Sequence[str]) -> Iterator[OpenField]:
    values = [value for text in texts if (value := anatomy.value_of(field, text))]
    if not values or all(map(_is_nested, values)):
        return
    unit = length_unit(values)
    low, high = bounds(anatomy.count(value, unit) for value in values)
    recurring = [
        (value, times)
        for value, times in Counter(values).most_common(_MAX_EXAMPLES)
        if times >= max(2, 0.03 * len(values)) and len(value) <= MAX_CHOICE_CHARACTERS
    ]
    examples, shares = _ranked(recurring, len(texts))
    yield OpenField(field=field, unit=unit, low=low, high=high, examples=examples, shares=shares)


def _is_nested(value: str) -> bool:
    return value[0] + value[-1] in ("[]", "{}")


def _ranked(
    counts: Sequence[tuple[str, int]], total: int
) -> tuple[tuple[str, ...], tuple[float, ...]]:
    values = tuple(value for value, _ in counts)
    return values, tuple(round(times / total, 2) for _, times in counts)


def _labelled_form(names: Sequence[str], texts: Sequence[str]) -> Iterator[Template]:
    """Such as "Type: <Type>, Queue: <Queue>"."""
    if len(names) > 1:
        forms = Counter(_blank_out(names, "\n".join(anatomy.lines(text))) for text in texts)
        yield Template(form=forms.most_common(1)[0][0])


def _blank_out(names: Sequence[str], text: str) -> str:
    form, slot, position = "", "<text>", 0
    for label in anatomy.labels(text):
        if label["label"] in names:
            form += _blanked(text[position : label.start()], slot) + label[0]
            slot, position = f"<{label['label']}>", label.end()
    return form + (" " if text[position:].startswith(" ") else "") + slot


def _blanked(value: str, slot: str) -> str:
    """The slot, with the spacing and punctuation that stood around its value."""
    if not value:
        return ""
    joint = _BEFORE_LABEL.search(value)
    between = joint[0] if joint else ""
    # A sentence's own full stop is part of the value, unless nothing else parts the fields.
    if "\n" in between:
        between = between[between.index("\n") :]
    return (value[0] if value[0].isspace() else "") + slot + between


def _separated_form(texts: Sequence[str]) -> Iterator[Template]:
    """Such as "[<part 1>] <part 2> | <part 3>": the separators that references start with."""
    splits = [anatomy.SEPARATOR.split("\n".join(anatomy.lines(text))) for text in texts]
    form, number = "", 0
    for index in range(0, 2 * _MAX_PARTS, 2):
        piece, times = Counter(split[index] for split in splits).most_common(1)[0]
        fixed = holds(times, len(texts))
        number += not fixed or bool(piece)
        separators = Counter(split[index + 1] for split in splits if len(split) > index + 1)
        separator, times = max(separators.items(), key=lambda item: item[1], default=("", 0))
        if not holds(times, len(texts)):
            form += piece if fixed else f"<part {number}>"
            break
        form += (piece if fixed else f"<part {number}>") + separator
        splits = [split for split in splits if split[index + 1 : index + 2] == [separator]]
    literals = SLOT.split(form)
    # One slot is a prefix or an ending, and bare lines are no template.
    if len(literals) > 2 and any(literal.strip() for literal in literals[1:-1]):
        yield Template(form=form)


def _headings(texts: Sequence[str]) -> Iterator[Headings]:
    outlines = [list(dict.fromkeys(anatomy.lines(text)[:-1])) for text in texts]
    seen = Counter(line for outline in outlines for line in outline)
    common = {line for line, times in seen.items() if _is_heading(line, times, len(texts))}
    if len(common) < 2:
        return
    outlines = [[line for line in outline if line in common] for outline in outlines]
    before = Counter(pair for outline in outlines for pair in combinations(outline, 2))

    def rank(heading: str) -> int:
        leads = (before[other, heading] - before[heading, other] for other in common)
        return sum((lead > 0) - (lead < 0) for lead in leads)

    headings = tuple(sorted(sorted(common), key=rank))
    sizes = sorted(len(outline) for outline in outlines)
    # References with no heading at all say nothing about how many the others use.
    used = [size for size in sizes if size]
    for at_least in (None, used[len(used) // 25]):
        for ordered in (True, False):
            yield Headings(headings=headings, at_least=at_least, ordered=ordered)


def _is_heading(line: str, times: int, total: int) -> bool:
    if times < 3 or anatomy.count(line, "words") not in range(1, _MAX_HEADING_WORDS + 1):
        return False
    if anatomy.bullet_marker(line):
        return False
    if _MARKED_HEADING.fullmatch(line) or (line.isupper() and _PLAIN_HEADING.fullmatch(line)):
        return times >= total / 3
    return times >= total * 2 / 3 and bool(_PLAIN_HEADING.fullmatch(line))


def _bullets(texts: Sequence[str]) -> Iterator[Bullets]:
    markers = Counter(
        marker
        for text in texts
        for marker in dict.fromkeys(map(anatomy.bullet_marker, anatomy.lines(text)))
        if marker
    )
    for marker, _ in markers.most_common(1):
        yield Bullets(marker=marker)
        yield Bullets(marker=marker, every_line=False)
