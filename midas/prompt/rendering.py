"""The one function that makes chat messages of a prompt and a row.

The Python export holds this file, so it uses the standard library alone, and plain values:

- a *form* has the prompt's `messages`, its `variables` by spelling, its `answer_tag`, how
  it shows `examples`, and how it reads its `inputs` from a record;
- a *row* has an `input`, and perhaps a `context`, `variables`, `history` and an `output`.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from midas.data.inputs import missing_columns, read_inputs, readable
from midas.text import clip

Message = dict[str, str]
Plain = Mapping[str, Any]

EXAMPLES = "{examples}"


def render(form: Plain, row: Plain, shown: Sequence[Plain] = ()) -> list[Message]:
    """The request for one row. Examples fill `{examples}`, or else are earlier turns."""
    messages, variables = form["messages"], form["variables"]
    at = question_position(messages)
    before, question, after = messages[:at], messages[at], messages[at + 1 :]
    examples = [_shortened(form, example) for example in shown]
    turns, listing = [], "\n\n".join(map(_listed, examples))
    if examples and not any(EXAMPLES in message["content"] for message in messages):
        # Said once and first, the instruction is a prefix that providers can cache.
        instruction, frame = split_instruction(question["content"], variables)
        before, question = with_system_text(before, instruction), question | {"content": frame}
        for example in examples:
            asked = _filled(frame, variables, example, "")
            turns.append({"role": "user", "content": example["input"] if asked == frame else asked})
            turns.append({"role": "assistant", "content": example["output"]})

    def filled(part: Iterable[Message]) -> list[Message]:
        return [m | {"content": _filled(m["content"], variables, row, listing)} for m in part]

    opening, history = filled(before), list(row.get("history", ()))
    while history and history[0]["role"] == "system":
        opening = with_system_text(opening, history.pop(0)["content"])
    return [*opening, *turns, *history, *filled([question, *after])]


def row_of(form: Plain, given: Any, variables: Plain) -> dict[str, Any]:
    """The row that a caller means by one text or one record, and by named variables."""
    names = set(form["variables"].values())
    record = dict(given) if isinstance(given, Mapping) else {}
    if given is not None and not isinstance(given, Mapping):
        own = names - {"context", *variables}
        record = {own.pop() if len(own) == 1 else "input": given}
    record |= variables
    spec = form["inputs"]
    absent = missing_columns(spec, record) if spec else sorted(names - record.keys())
    # A text given as `input` is the input itself, not a column that it is made from.
    if spec and not absent and (isinstance(given, Mapping) or "input" not in record):
        return read_inputs(spec, record)
    texts = {"context": ""} | {name: readable(record[name]) for name in names if name in record}
    if names - texts.keys():
        raise ValueError(f"the prompt has no value for {', '.join(absent)}: give it by name")
    row = {"input": "\n\n".join(text for text in texts.values() if text)} | texts
    return {"input": row["input"], "context": row["context"], "variables": texts}


def answer_in(form: Plain, reply: str) -> str:
    """The part of a reply that is the output: what its last closed tag holds, if any."""
    if form["answer_tag"]:
        tag = re.escape(form["answer_tag"])
        opened = re.split(f"<{tag}>", reply, flags=re.IGNORECASE)[1:]
        pieces = [re.split(f"</{tag}>", each, flags=re.IGNORECASE) for each in opened]
        closed = [each for each in pieces if len(each) > 1]
        reply = (closed or pieces)[-1][0] if pieces else reply
    return reply.strip()


def question_position(messages: Sequence[Message]) -> int:
    return max(at for at, message in enumerate(messages) if message["role"] == "user")


def any_of(spellings: Iterable[str]) -> re.Pattern[str]:
    """Longest first, since `{{name}}` holds `{name}`."""
    return re.compile("|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)")


def split_instruction(template: str, spellings: Iterable[str]) -> tuple[str, str]:
    """The paragraphs before the first variable, and the rest."""
    first = any_of(spellings).search(template)
    cut = template.rfind("\n\n", 0, first.start() if first else len(template))
    return (template[:cut].strip(), template[cut:].strip()) if cut > 0 else ("", template)


def with_system_text(messages: Sequence[Message], text: str) -> list[Message]:
    """The messages with a paragraph added to their system message."""
    if not text:
        return list(messages)
    if not messages or messages[0]["role"] not in ("system", "developer"):
        return [{"role": "system", "content": text}, *messages]
    return [messages[0] | {"content": f"{messages[0]['content']}\n\n{text}".strip()}, *messages[1:]]


def _filled(text: str, variables: Mapping[str, str], row: Plain, listing: str) -> str:
    values = {**row.get("variables", {}), "input": row["input"], "context": row.get("context", "")}
    texts = {spelling: values.get(name, "") for spelling, name in variables.items()}
    texts[EXAMPLES] = listing
    # One pass, so that a variable's name inside the data stays text.
    return any_of(texts).sub(lambda found: texts[found[0]], text)


def _shortened(form: Plain, example: Plain) -> dict[str, Any]:
    tokens, tag = form["examples"]["input_tokens"], form["answer_tag"]
    output = example.get("output", "")

    def cut(text: str) -> str:
        return clip(text, tokens) if tokens else text

    return {
        "input": cut(example["input"]),
        "context": cut(example.get("context", "")),
        "variables": {name: cut(text) for name, text in example.get("variables", {}).items()},
        "output": f"<{tag}>{output}</{tag}>" if tag else output,
    }


def _listed(example: Plain) -> str:
    context = f"Context: {example['context']}\n" if example["context"] else ""
    return f"{context}Input: {example['input']}\nOutput: {example['output']}"
