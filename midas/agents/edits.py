"""The critic's request for small edits, and the edits in its reply."""

import re
from collections.abc import Iterator
from functools import partial

from midas.agents.client import fill, write_grouped
from midas.agents.messages import Edit, Edits, ProposeEdits
from midas.agents.replies import quote_data, quote_prompt, tagged, unquote_prompt
from midas.llm.calls import Completion
from midas.prompt.template import RULES_HEADING
from midas.prompt.wording import lost_statements, statements

MOST_EDITS = 3
_EDIT = re.compile(r"<edit\b((?:\"[^\"]*\"|[^>\"])*?)(?:/>|>(.*?)</edit\s*>)", re.I | re.S)
_ATTRIBUTE = re.compile(r"(\w+) *= *(?:\"([^\"]*)\"|'([^']*)'|([\d,]+))")
_RULE_NUMBER = re.compile(r"^\d{1,2}[.)] +")


def write_edit_request(request: ProposeEdits, template: str, task: str, room: int) -> str:
    history = quote_prompt("\n".join(request.history))
    return fill(
        template,
        room,
        partial(write_grouped, request.cases, numbered=True),
        setting=request.setting,
        prompt=quote_prompt(request.prompt),
        rules=quote_prompt("\n".join(f"{n}. {rule}" for n, rule in enumerate(request.rules, 1))),
        history=history and f"Edits tried so far:\n<history>\n{history}\n</history>",
        counts=quote_data(request.counts),
        task=task,
    )


def read_edits(request: ProposeEdits, reply: Completion) -> Edits | None:
    """Also reads the paper's form, a whole new prompt, as the edits that lead to it."""
    edits = [_edit(request, *found) for found in _EDIT.findall(reply.text)]
    whole = tagged(reply.text, "Suggestion", complete=not reply.cut_off)
    if not edits and not whole:
        return None
    edits = edits or list(_edits_towards(request, unquote_prompt(whole or "", request.prompt)))
    return Edits(
        edits=tuple(edit for edit in edits if set(edit.add) != set(edit.drop))[:MOST_EDITS],
        critique=tagged(reply.text, "Critique") or "",
    )


def _edit(request: ProposeEdits, attributes: str, text: str) -> Edit:
    given = {name.lower(): "".join(value) for name, *value in _ATTRIBUTE.findall(attributes)}

    def numbers(name: str) -> list[int]:
        return list(map(int, re.findall(r"\d{1,9}", given.get(name, ""))))

    rule = _RULE_NUMBER.sub("", " ".join(unquote_prompt(text, request.prompt).split()))
    dropped = [request.rules[n - 1] for n in numbers("replaces") if 0 < n <= len(request.rules)]
    removed = given.get("removes", "").strip()
    dropped += [
        each for each in statements(request.prompt) if len(removed) > 8 and removed in each
    ][:1]
    shown = {case.row.id for case in request.cases}
    fixes = tuple(row for row in numbers("fixes") if row in shown)
    return Edit(add=(rule,) if rule else (), drop=tuple(dropped), fixes=fixes)


def _edits_towards(request: ProposeEdits, whole: str) -> Iterator[Edit]:
    present = "\n".join([request.prompt, RULES_HEADING, *request.rules])
    added = tuple(each for each in lost_statements(whole, present) if not each.endswith(":"))
    yield Edit(add=added)
    if dropped := tuple(rule for rule in request.rules if lost_statements(rule, whole)):
        yield Edit(add=added, drop=dropped)
