"""Rules on how an output is laid out: templates, JSON, headings and bullets."""

import re
from itertools import pairwise
from typing import Any, ClassVar, Literal

from midas.style.anatomy import bullet_marker, json_object, lines, unfenced
from midas.style.base_rule import QUOTED, BaseRule, excerpt, listed, quote, read_list, unquote

SLOT = re.compile(r"<[^<>\n]+>")


class Template(BaseRule):
    """Fixed text with `<slots>` between. Blank lines do not count."""

    kind: Literal["template"] = "template"
    form: str

    pattern: ClassVar[str] = r'Use exactly (?:this form|these lines): (".+")'

    @property
    def name(self) -> str:
        return "template"

    @property
    def text(self) -> str:
        if "\n" in self.form:
            return self.written
        # Small models copy any quotes around a form, and respell its labels unless shown the start.
        start = SLOT.split(self.form)[0].strip()
        verb = f"Start with {quote(start)} and use" if start else "Use"
        return f"{verb} exactly this form: {self.form}"

    @property
    def written(self) -> str:
        form_lines = self.form.split("\n")
        what = "these lines" if len(form_lines) > 1 else "this form"
        return f"Use exactly {what}: {listed(form_lines)}."

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        return {"form": "\n".join(read_list(match[1]))}

    def violation(self, output: str, input: str) -> str | None:
        rest = "\n".join(lines(output))
        first, *literals = SLOT.split(self.form)
        if not rest.startswith(first):
            return f"starts with {excerpt(rest)}; start with {quote(first.strip())}"
        rest = rest.removeprefix(first)
        for slot, literal in zip(SLOT.findall(self.form), literals, strict=True):
            value, found, rest = rest.partition(literal) if literal else (rest, "end", "")
            if not found:
                return f"lacks {quote(literal)} after {slot}"
            if not value.strip() or value.strip() == slot:
                return f"leaves {slot} unfilled"
        if rest and not rest.endswith(literals[-1] if literals else first):
            return f"goes on with {excerpt(rest.strip())}; stop before that"
        return None


class JsonObject(BaseRule):
    """Outputs are JSON objects that have these keys."""

    kind: Literal["json"] = "json"
    keys: tuple[str, ...] = ()
    fenced: bool = False

    pattern: ClassVar[str] = r"Write only a JSON object( in a code block)?(?: with the keys (.+))?"

    @property
    def name(self) -> str:
        return "json"

    @property
    def text(self) -> str:
        keys = f" with the keys {listed(self.keys)}" if self.keys else ""
        return f"Write only {self._shown}{keys}."

    @property
    def _shown(self) -> str:
        return "a JSON object in a code block" if self.fenced else "a JSON object"

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        return {"fenced": bool(match[1]), "keys": read_list(match[2])}

    def violation(self, output: str, input: str) -> str | None:
        inside = unfenced(output)
        record = json_object(inside)
        if record is None or self.fenced == (inside == output):
            return f"is not just {self._shown}"
        missing = [key for key in self.keys if key not in record]
        return f"lacks the keys {listed(missing)}" if missing else None


class Headings(BaseRule):
    """Outputs have all these headings, or `at_least` so many of them."""

    kind: Literal["headings"] = "headings"
    headings: tuple[str, ...]
    at_least: int | None = None
    ordered: bool = True

    pattern: ClassVar[str] = (
        r"Use (?:at least (\d+) of )?these headings( in this order)?, each on its own line: (.+)"
    )

    @property
    def name(self) -> str:
        return "headings"

    @property
    def text(self) -> str:
        some = "" if self.at_least is None else f"at least {self.at_least} of "
        order = " in this order" if self.ordered else ""
        return f"Use {some}these headings{order}, each on its own line: {listed(self.headings)}."

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        return {"at_least": match[1], "ordered": bool(match[2]), "headings": read_list(match[3])}

    def violation(self, output: str, input: str) -> str | None:
        found = [line for line in dict.fromkeys(lines(output)) if line in self.headings]
        missing = [heading for heading in self.headings if heading not in found]
        if self.at_least is None and missing:
            return f"lacks the headings {listed(missing)}"
        if self.at_least is not None and len(found) < self.at_least and missing:
            return f"has {len(found)} of the headings; add some of {listed(missing)}"
        for earlier, later in pairwise(found if self.ordered else ()):
            if self.headings.index(earlier) > self.headings.index(later):
                return f"has {quote(earlier)} before {quote(later)}; swap them"
        return None


class Bullets(BaseRule):
    """Outputs are lists, or hold one. The marker "1." stands for any numbering."""

    kind: Literal["bullets"] = "bullets"
    marker: str
    every_line: bool = True

    pattern: ClassVar[str] = (
        rf"(Write only|Include) a (?:numbered list|list whose lines start with ({QUOTED}))"
    )

    @property
    def name(self) -> str:
        return "bullets"

    @property
    def text(self) -> str:
        return f"{'Write only' if self.every_line else 'Include'} {self._shown}."

    @property
    def _shown(self) -> str:
        if self.marker == "1.":
            return "a numbered list"
        return f"a list whose lines start with {quote(self.marker)}"

    @classmethod
    def settings(cls, match: re.Match[str]) -> dict[str, Any]:
        marker = unquote(match[2]) if match[2] else "1."
        return {"marker": marker, "every_line": match[1] == "Write only"}

    def violation(self, output: str, input: str) -> str | None:
        plain = [line for line in lines(output) if not self._is_item(line)]
        if len(plain) == len(lines(output)):
            return f"lacks {self._shown}"
        if self.every_line and plain:
            return f"has the line {excerpt(plain[0])}; write only {self._shown}"
        return None

    def _is_item(self, line: str) -> bool:
        return bullet_marker(line) == self.marker or line.startswith(f"{self.marker} ")
