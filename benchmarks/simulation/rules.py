"""The rules that a prompt can state, and how they are read from and written into its text."""

import re
from collections.abc import Iterable
from random import Random

TOPICS = re.findall(
    r"\w+",
    """
    address approver balance branch budget carrier channel colour contract coupon currency
    deadline deposit device discount district escalation firmware forecast invoice language
    licence manager network outage owner password penalty platform priority product quantity
    receipt refund region renewal reseller schedule severity shipment supplier tariff timezone
    venue version warehouse warranty workaround
    """,
)

_IDLE_SENTENCES = (
    "Write plainly.",
    "Be accurate.",
    "Keep a neutral tone.",
    "Read the whole case first.",
    "Stay close to the facts.",
    "Write for a busy colleague.",
    "Choose precise words.",
    "Avoid repeating yourself.",
    "Work carefully.",
    "Make it easy to scan.",
    "Leave out greetings.",
    "Check your wording.",
)
_RULE = re.compile(rf"\s?Always mention the ({'|'.join(TOPICS)})\b\.?", re.IGNORECASE)
_IDLE = re.compile(r"\s?(?:" + "|".join(map(re.escape, _IDLE_SENTENCES)) + ")")


def sentence(topic: str) -> str:
    """The rule that asks for a topic."""
    return f"Always mention the {topic}."


def stated(text: str) -> set[str]:
    """The topics that a text asks for."""
    return {topic.lower() for topic in _RULE.findall(text)}


def idle_sentences(rng: Random) -> list[str]:
    """Advice that has no effect, which makes two prompts with the same rules differ."""
    return rng.sample(_IDLE_SENTENCES, 2)


def rewrite(prompt: str, topics: Iterable[str], rng: Random) -> str:
    """The prompt, reworded, asking for exactly these topics. Its other text is kept."""
    kept = _IDLE.sub("", _RULE.sub("", prompt)).strip()
    added = " ".join([*map(sentence, sorted(topics)), *idle_sentences(rng)])
    if kept.startswith("{input}"):
        return f"{added}\n\n{kept}"
    first_line, line_break, rest = kept.partition("\n")
    return f"{first_line} {added}{line_break}{rest}".strip()
