"""The Scorer's texts for rows that have no reference, and the user's own in place of its prompt."""

import re

from midas.agents.templates import GRADING
from midas.config.metrics import Dimension
from midas.errors import InputError

JUDGE_BY_GUIDE = (
    "Grade a system's output by how well it serves its input and keeps the team's rules. "
    f"{GRADING}<one sentence on the worst fault, naming any rule that is broken>"
)

GUIDE = """\
Grade by the team's rules, which are written for the system and not for you:
{guide}"""

# The names are those of the reply form. With no target, the rules are what the user asked for.
_DIMENSIONS = (
    ("Core Meaning", 0.2, "the output fits this input, and has the facts of it that matter"),
    ("Unsupported Additions", 0.2, "100 if nothing is invented, 0 if much of it is"),
    ("Format & Style Fidelity", 0.6, "100 if every rule is kept, at most 50 if any is broken"),
)

_PLACEHOLDER_OR_BRACE = re.compile(r"(\{(?:rubric|cases|form)\})|[{}]")


def guide_dimensions() -> list[Dimension]:
    return [
        Dimension(name=name, weight=weight, description=description)
        for name, weight, description in _DIMENSIONS
    ]


def check_template(template: str) -> str:
    """A user's prompt for the Scorer as a format string, in which any other brace is text."""
    if "{cases}" not in template:
        raise InputError(
            "the scorer's prompt lacks {cases}, where the output to grade goes: add it; "
            "{rubric} and {form} are filled in too"
        )
    return _PLACEHOLDER_OR_BRACE.sub(lambda found: found[1] or found[0] * 2, template)
