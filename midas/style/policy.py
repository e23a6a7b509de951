"""A team's rules from every source, and the file in which users read and edit them."""

import re
from collections.abc import Sequence
from typing import Self

from pydantic import field_validator

from midas.frozen import Frozen
from midas.rows import Row
from midas.style.profile import measure
from midas.style.rules import Rule, read_rule

_HEADINGS = {
    "static": "Your own rules",
    "measured": "Measured rules, checked on every output",
    "learned": "Rules noticed by a model",
    "feedback": "Reviewers' feedback",
}
# A line's note, not its place, says what it is: a user can add a rule anywhere in the file.
_NOTES = {"static": "(yours)", "learned": "(from a model)", "feedback": "(from reviewers)"}
_SUPPORT = re.compile(r"\(kept by (\d{1,3})%\)$")
_HEADING = re.compile(r"#+(?: .*)?")
_LIST_MARK = re.compile(r"^(?:[-*+•]|\d+[.)])(?:\s+|$)")


class Policy(Frozen):
    """The house rules. Only the measured ones are checked in code; models read them all."""

    static: tuple[str, ...] = ()
    """The user's own."""
    measured: tuple[Rule, ...] = ()
    learned: tuple[str, ...] = ()
    """From the DataPattern agent."""
    feedback: tuple[str, ...] = ()
    """What the DataPattern agent made of reviewers' comments."""

    @field_validator("static", "learned", "feedback")
    @classmethod
    def _one_line_each(cls, rules: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(line for rule in rules if (line := " ".join(rule.split())))

    @classmethod
    def found_in(cls, rows: Sequence[Row]) -> Self:
        """The rules that the references keep."""
        return cls(measured=measure([row for row in rows if row.references]))

    def guidance(self) -> tuple[str, ...]:
        """The rules that are not the user's own, as a model is told them."""
        # Small models keep a template better when it comes after the rules for its fields.
        ordered = sorted(self.measured, key=lambda rule: rule.kind == "template")
        return tuple(
            dict.fromkeys((*(rule.text for rule in ordered), *self.learned, *self.feedback))
        )

    def block(self) -> str:
        """All the rules, numbered, for a model."""
        rules = dict.fromkeys((*self.static, *self.guidance()))
        return "\n".join(f"{number}. {rule}" for number, rule in enumerate(rules, 1))

    def violations(self, output: str, input: str) -> list[str]:
        """Each measured rule that the output breaks, as "name: what is wrong"."""
        if not output.strip():
            return ["the output is empty"]
        return [
            f"{rule.name}: {violation}"
            for rule in self.measured
            if (violation := rule.violation(output, input))
        ]

    def score(self, output: str, input: str) -> float:
        """The `format` metric: the percentage of measured rules that the output keeps."""
        if not output.strip():
            return 0.0
        if not self.measured:
            return 100.0
        return 100 * (1 - len(self.violations(output, input)) / len(self.measured))

    def to_markdown(self) -> str:
        """The text of policy.md."""
        blocks = ["# House rules"]
        for source, heading in _HEADINGS.items():
            if lines := [_write_line(source, rule) for rule in getattr(self, source)]:
                blocks += [f"## {heading}", "\n".join(lines)]
        return "\n\n".join(blocks) + "\n"

    @classmethod
    def from_markdown(cls, text: str) -> Self:
        """Reads an edited policy.md, or any list with one rule a line."""
        found: dict[str, list[Rule | str]] = {source: [] for source in _HEADINGS}
        for line in map(str.strip, text.split("\n")):
            if not _HEADING.fullmatch(line):
                source, rule = _read_line(_LIST_MARK.sub("", line))
                found[source].append(rule)
        return cls.model_validate(found)


def _write_line(source: str, rule: Rule | str) -> str:
    if isinstance(rule, str):
        return f"- {rule} {_NOTES[source]}"
    return f"- {rule.written} (kept by {rule.support:.0%})"


def _read_line(line: str) -> tuple[str, Rule | str]:
    """The source of the rule on a line, and the rule."""
    for source, note in _NOTES.items():
        if line.endswith(note):
            return source, line.removesuffix(note)
    support = _SUPPORT.search(line)
    sentence = line[: support.start()].rstrip() if support else line
    rule = read_rule(sentence, min(int(support[1]) / 100, 1.0) if support else 1.0)
    return ("measured", rule) if rule else ("static", sentence)
