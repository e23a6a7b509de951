"""A prompt as a list of sentences, and the changes to it that need no critic."""

import re
from collections.abc import Sequence
from functools import lru_cache

from midas.prompt.template import PLACEHOLDER, Prompt, split_instruction
from midas.text import sentences

_RULES_HEADING = "House rules:"
_RULES_BLOCK = re.compile(rf"\n*{_RULES_HEADING}(?:\n.+)*")
_LIST_MARK = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+", re.MULTILINE)


def with_rules(prompt: Prompt, rules: str) -> Prompt:
    """The prompt with these rules after its instruction, in place of any that it had."""
    instruction, frame = split_instruction(_RULES_BLOCK.sub("", prompt.template).strip())
    # A rule that quotes a placeholder must not become one.
    rules = PLACEHOLDER.sub(r"{ \1 }", rules)
    return prompt.but(template=f"{instruction}\n\n{_RULES_HEADING}\n{rules}\n\n{frame}".strip())


def has_rules(prompt: Prompt) -> bool:
    return _RULES_HEADING in prompt.template


@lru_cache(maxsize=1024)
def statements(template: str) -> tuple[str, ...]:
    """The sentences of a template that instruct: not its headings, list marks or placeholders."""
    found = sentences(_LIST_MARK.sub("", template))
    return tuple(
        dict.fromkeys(s for s in found if not PLACEHOLDER.search(s) and not s.endswith((":", "：")))
    )


def edited(prompt: Prompt, add: Sequence[str], remove: Sequence[str]) -> Prompt:
    """The prompt without some sentences, and with others after its first paragraph's own."""
    template = prompt.template
    for sentence in map(re.escape, remove):
        whole_line = rf"^(?:[-*•]|\d+[.)])? *{sentence} *\n"
        template = re.sub(rf"{whole_line}| ?{sentence}", "", template, count=1, flags=re.MULTILINE)
    instruction, frame = split_instruction(template.strip())
    first, blank_line, rest = instruction.partition("\n\n")
    first = ("\n" if "\n" in first else " ").join([first, *add]).strip()
    return prompt.but(template=f"{first}{blank_line}{rest}\n\n{frame}".strip())
