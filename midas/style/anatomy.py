"""Takes an output apart: its lines, bullets, labelled fields and separated parts."""

import json
import re
from collections.abc import Container, Mapping
from functools import lru_cache
from typing import Literal, get_args

from midas.text import sentences, words

Unit = Literal["words", "characters", "lines", "sentences"]
UNITS: dict[str, Unit] = {unit.removesuffix("s"): unit for unit in get_args(Unit)}

BULLET = re.compile(r"(?:(?P<number>\d{1,3})(?:[.)] |[、．）])|(?P<mark>[-*+–] |[•・●▪] ?))")
SEPARATOR = re.compile(r"((?:[ \t]?(?:[\[\]()|;\t\n【】（）｜；：]|:(?=\s)| [-–—/>→] )\s*)+)")
_LABEL = re.compile(
    r"(?:^[-*•]? ?|(?<=[,;|.\]，；。、｜】]) ?|(?<= [-–—/] )|(?<= )(?=\w{1,25}[=：]))"
    r"\*{0,2}(?P<label>[^\W\d][\w/#-]{0,24}(?: [\w/#&-]{1,20}){0,3}?)\*{0,2}"
    r"(?: ?:\*{0,2}(?=\s|$)|(?<!\d):(?!//)|：\*{0,2}|=)",
    re.MULTILINE,
)
_FENCE = re.compile(r"```(?:[ \t]*[\w+-]*[ \t]*\r?\n|(?i:json)?)(.*)```", re.DOTALL)
_PART = re.compile(r"part ([1-9]\d*)")
_MOST_LEVELS = 50
_AROUND_VALUE = " \t\r\n,;|/.，；。、｜–—"


def lines(text: str) -> list[str]:
    """The lines that are not blank."""
    return [stripped for line in text.splitlines() if (stripped := line.strip())]


def count(text: str, unit: Unit) -> int:
    """The length of a text."""
    if unit == "characters":
        return len("".join(text.split()))
    return len({"words": words, "lines": lines, "sentences": sentences}[unit](text))


def bullet_marker(line: str) -> str:
    """The mark that makes a line a list item, "1." for any number, or ""."""
    match = BULLET.match(line)
    if not match:
        return ""
    return "1." if match["number"] else match["mark"].strip()


def json_object(text: str) -> dict[str, object] | None:
    """The text as a JSON object, if it is one."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) and _is_shallow(value) else None


def _is_shallow(value: object, levels: int = _MOST_LEVELS) -> bool:
    """Whether code can walk the value. A model in a loop may open a thousand brackets."""
    if not isinstance(value, dict | list):
        return True
    items = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_shallow(item, levels - 1) for item in items)


# Each field's rule asks about the same output in turn. Callers share the result and only read it.
@lru_cache(maxsize=1024)
def read_record(text: str) -> Mapping[str, object] | None:
    """The JSON object that the text is, in a code fence or not."""
    return json_object(unfenced(text))


def leaves(
    record: Mapping[str, object], whole: Container[str] = (), prefix: str = ""
) -> dict[str, object]:
    """Each value that is no object, by its dotted path. The paths in `whole` are not opened."""
    found: dict[str, object] = {}
    for key, value in record.items():
        path = prefix + key
        if isinstance(value, dict) and value and path not in whole:
            found |= leaves(value, whole, f"{path}.")
        else:
            found[path] = value
    return found


def members(record: Mapping[str, object], prefix: str = "") -> dict[str, object]:
    """Every value by its dotted path, the objects on the way too. A key of that very name wins."""
    found: dict[str, object] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            found |= members(value, f"{prefix}{key}.")
    return found | {prefix + key: value for key, value in record.items()}


def is_empty(value: object) -> bool:
    """Whether a JSON value says nothing. False and 0 say something."""
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def unfenced(text: str) -> str:
    """The text without a Markdown code fence around it."""
    match = _FENCE.fullmatch(text.strip())
    return match[1] if match else text


def labels(text: str) -> list[re.Match[str]]:
    """Every place that reads as `Label:`, with the name in the group `label`."""
    return list(_LABEL.finditer(text))


@lru_cache(maxsize=1024)
def fields(text: str) -> Mapping[str, str]:
    """The value of each label, in order, or of each path in a JSON object."""
    if (record := read_record(text)) is not None:
        return {key: as_text(value) for key, value in members(record).items()}
    found = labels(text)
    ends = [label.start() for label in found[1:]] + [len(text)]
    values: dict[str, str] = {}
    for label, end in zip(found, ends, strict=False):
        values.setdefault(label["label"], trim(text[label.end() : end].removesuffix("- ")))
    return values


def as_text(value: object) -> str:
    """A JSON value as it is written, but a text without its quotes."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def trim(value: str) -> str:
    """A value without the punctuation that parts it from the next."""
    return value.strip(_AROUND_VALUE)


def parts(text: str) -> list[str]:
    """What stands between separators, such as the three parts of "[P2] billing | Refund"."""
    return [part for part in SEPARATOR.split(text.strip())[::2] if part]


def value_of(field: str, text: str) -> str:
    """The value of a label, of "part 2", or of "" for the whole text. Empty if it is missing."""
    if not field:
        return trim(text)
    if field in fields(text):
        return fields(text)[field]
    if part := _PART.fullmatch(field):
        position = int(part[1])
        return trim("".join(parts(text)[position - 1 : position]))
    return ""
