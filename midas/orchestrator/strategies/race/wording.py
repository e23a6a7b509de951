"""Changes to a prompt's wording that need no critic."""

import re
from collections.abc import Sequence

from midas.prompt.template import Prompt, split_instruction
from midas.text import fingerprint, sentences

_RULES_HEADING = "House rules:"
_RULES_BLOCK = re.compile(rf"\n*{_RULES_HEADING}(?:\n.+)*")


def with_rules(prompt: Prompt, rules: str) -> Prompt:
    """The prompt with these rules after its instruction, in place of any that it had."""
    instruction, frame = split_instruction(_RULES_BLOCK.sub("", prompt.template).strip())
    # A rule that quotes a placeholder must not become one.
    rules = re.sub(r"\{(input|context|examples)\}", r"{ \1 }", rules)
    return prompt.but(template=f"{instruction}\n\n{_RULES_HEADING}\n{rules}\n\n{frame}".strip())


def added(before: str, after: str) -> list[str]:
    """The sentences of `after` that `before` lacks."""
    known = set(map(fingerprint, sentences(before)))
    return [
        sentence
        for sentence in sentences(after)
        if fingerprint(sentence) not in known and not re.search(r"\{\w+\}|^\W*\d*\W*$", sentence)
    ]


def grafted(template: str, new: Sequence[str], gone: Sequence[str]) -> str:
    """A template with the change that improved another one."""
    new = added(template, "\n".join(new))
    for sentence in gone:
        template = re.sub(rf" ?{re.escape(sentence)}", "", template, count=1)
    instruction, frame = split_instruction(template)
    first, blank_line, rest = instruction.partition("\n\n")
    return f"{' '.join([first, *new]).strip()}{blank_line}{rest}\n\n{frame}".strip()
