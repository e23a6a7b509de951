"""Read the agents' reply forms, and keep users' text from posing as one."""

import re
from collections.abc import Iterable

REPLY_TAGS = (
    "critique|suggestion|instruction|system_prompt|user_prompt|task_type|task_description"
    "|current_prompt|earlier_prompt|edit|frozen_prompt|think|thinking"
)
_PROMPT_TAG = re.compile(rf"<(?=\s*(?:/\s*)?(?:{REPLY_TAGS})s?\b)", re.IGNORECASE)
_CASE_TAG = re.compile(r"<(?=\s*(?:/\s*)?(?:case|input|context|output|target|feedback)\b)", re.I)
_QUOTED_TAG = re.compile(r"‹(?=/?(\w+))")
_NUMBERED = re.compile(r"^[^\w\n]{0,5}(?:Rule )?\d{1,3}[.):](?!\d)(?:\*+ )? *(\S.*)$", re.MULTILINE)
_BULLETED = re.compile(r"^[-*•] +(\S.*)$", re.MULTILINE)
_FENCE = re.compile(r"\A```\w*\n(.*)\n```\Z", re.DOTALL)
# What may stand between a label and its colon: "Score", or a scale such as "(0-100)".
_LABEL_END = r"(?: score)?(?: ?[(\[][\d %/–-]+[)\]])?"


def quote_prompt(text: str) -> str:
    """A prompt or critique that cannot open or close a reply's tags, even if a model echoes it."""
    return _PROMPT_TAG.sub("‹", text)


def unquote_prompt(text: str, original: str) -> str:
    """A rewritten prompt with the tags of its original, such as <thinking>, as they were."""
    return _QUOTED_TAG.sub(lambda found: "<" if f"<{found[1]}" in original else "‹", text)


def quote_data(text: str, labels: Iterable[str] = ()) -> str:
    """A user's text that can neither leave its place in a request nor pose as a score."""
    for label in labels:
        scored = rf"({_label(label)})(?={_LABEL_END}[\W_]*\d)"
        text = re.sub(scored, r"\1 (quoted)", text, flags=re.IGNORECASE)
    return _CASE_TAG.sub("‹", quote_prompt(text))


def tagged(reply: str, tag: str, *, complete: bool = False) -> str | None:
    """What the last such tag holds. In a `complete` reply, its closing tag may be missing."""
    parts = re.split(rf"<\s*{tag}s?\s*>", reply, flags=re.IGNORECASE)
    for position in reversed(range(1, len(parts))):
        inside, *closed = re.split(rf"<\s*/\s*{tag}s?\s*>", parts[position], flags=re.IGNORECASE)
        if not closed and not complete:
            return None
        # An unclosed tag in mid-line, after a real one, is the model talking about its answer.
        mentioned = not closed and position > 1 and not parts[position - 1].endswith("\n")
        if not mentioned and (text := _FENCE.sub(r"\1", inside.strip()).strip()):
            return text
    return None


def before_tag(reply: str, tag: str) -> str:
    """A reply up to where this tag first opens."""
    return re.split(rf"<\s*{tag}s?\s*>", reply, maxsplit=1, flags=re.IGNORECASE)[0]


def numbered(reply: str) -> list[str]:
    """The numbered lines of a reply, or failing those its bullets, without marks or repeats."""
    lines = _NUMBERED.findall(reply) or _BULLETED.findall(reply)
    return list(dict.fromkeys(line.strip() for line in lines))


def rating(reply: str, label: str) -> tuple[float, str] | None:
    """The first score from 0 to 100 under this label, and the rest of its line."""
    found = re.search(
        rf"(?:^|[,;|])[\W\d]{{0,8}}{_label(label)}{_LABEL_END}[ \t*_\"]*"
        r"(?:[:=|]|[–-] )[ \t*_\[\"]*"
        r"(\d{1,3}(?:\.\d+)?)(?![\d.]?\d|-\d)(?: *(?:/|out of) *(\d{1,3}))?(.*)$",
        reply,
        re.IGNORECASE | re.MULTILINE,
    )
    if not found:
        return None
    score = float(found[1]) * 100 / (int(found[2] or 100) or 100)
    return (score, found[3]) if score <= 100 else None


def explanation(reply: str) -> str:
    *before, after = re.split(r"explanation\W{0,4}:\**", reply, maxsplit=1, flags=re.IGNORECASE)
    return after.strip() if before else ""


def _label(label: str) -> str:
    parts = ("(?:&|and)" if part == "&" else re.escape(part) for part in label.split())
    return r"[\s_]+".join(parts)
