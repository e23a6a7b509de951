"""Read the agents' reply forms, and keep users' text from posing as one."""

import re
from collections.abc import Iterable

REPLY_TAGS = (
    "critique|suggestion|instruction|system_prompt|user_prompt|task_type|task_description"
    "|current_prompt|earlier_prompt|failed_prompt|frozen_prompt|think|thinking"
)
_PROMPT_TAG = re.compile(rf"<(?=\s*/?\s*(?:{REPLY_TAGS})\b)", re.IGNORECASE)
_CASE_TAG = re.compile(r"<(?=\s*/?\s*(?:case|input|context|output|target|feedback)\b)", re.I)
_NUMBERED = re.compile(r"^\W{0,3}\d{1,3}[.):]\**\s+(.+)$", re.MULTILINE)
_FENCE = re.compile(r"\A```\w*\n(.*)\n```\Z", re.DOTALL)


def quote_prompt(text: str) -> str:
    """A prompt or critique that cannot open or close a reply's tags, even if a model echoes it."""
    return _PROMPT_TAG.sub("‹", text)


def quote_data(text: str, labels: Iterable[str] = ()) -> str:
    """A user's text that can neither leave its place in a request nor pose as a score."""
    for label in labels:
        text = re.sub(rf"({_label(label)})(?=\W{{0,8}}\d)", r"\1 (quoted)", text, flags=re.I)
    return _CASE_TAG.sub("‹", quote_prompt(text))


def tagged(reply: str, tag: str, *, complete: bool = False) -> str | None:
    """What the last such tag holds. In a `complete` reply, its closing tag may be missing."""
    *before, after = re.split(rf"<\s*{tag}\s*>", reply, flags=re.IGNORECASE)
    inside, *rest = re.split(rf"<\s*/\s*{tag}s?\s*>", after, flags=re.IGNORECASE)
    if not before or not (rest or complete):
        return None
    return _FENCE.sub(r"\1", inside.strip()).strip() or None


def numbered(reply: str) -> list[str]:
    """The numbered lines of a reply, without their numbers or repeats."""
    return list(dict.fromkeys(line.strip() for line in _NUMBERED.findall(reply)))


def rating(reply: str, label: str) -> tuple[float, str] | None:
    """The first score from 0 to 100 that starts a line under this label, and the line's rest."""
    found = re.search(
        rf"^[\W\d]{{0,8}}{_label(label)}[ \t*_\"]*[:=][ \t*_\[\"]*"
        r"(\d{1,3}(?:\.\d+)?)(?![\d.]?\d|-\d)(?:\s*/\s*(\d+))?(.*)$",
        reply,
        re.IGNORECASE | re.MULTILINE,
    )
    if not found:
        return None
    score = float(found[1]) * 100 / (int(found[2] or 100) or 100)
    return (score, found[3]) if score <= 100 else None


def explanation(reply: str) -> str:
    *before, after = re.split(r"explanation\W{0,4}:\W*", reply, maxsplit=1, flags=re.IGNORECASE)
    return after.strip() if before else ""


def _label(label: str) -> str:
    parts = ("(?:&|and)" if part == "&" else re.escape(part) for part in label.split())
    return r"\s+".join(parts)
