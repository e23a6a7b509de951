"""Every kind of rule that code can measure and check."""

import re
from typing import Annotated, get_args

from pydantic import Field

from midas.style.field_rules import Choice, OpenField
from midas.style.json_rules import JsonValue
from midas.style.layout_rules import Bullets, Headings, JsonObject, Template
from midas.style.wording_rules import Case, Ending, Language, Length, Prefix, Question

LayoutRule = Template | JsonObject | JsonValue | Choice | OpenField | Headings | Bullets
WordingRule = Prefix | Ending | Length | Case | Question | Language
Rule = Annotated[LayoutRule | WordingRule, Field(discriminator="kind")]


def read_rule(sentence: str, support: float = 1.0) -> Rule | None:
    """The rule that a sentence states, if it is worded like one of ours."""
    for kind in get_args(LayoutRule | WordingRule):
        if match := re.fullmatch(kind.pattern, sentence.removesuffix(".")):
            try:
                rule: Rule = kind(support=support, **kind.settings(match))
            except ValueError:  # A stray backslash between the quotes.
                return None
            return rule
    return None
