"""What one record gives to a prompt: its input, context, variables and earlier chat turns.

The Python export holds this file's source, so it uses the standard library alone.

A `spec` is plain JSON, with these keys:

    input      a template, as {"literals": [...], "names": [...]}; null where `chat` or the
               variables make the input
    context    a template or null, of which `passages` (a number, or null for all) are kept
    choices    the names of the option columns
    variables  each variable's column or path
    chat       null, or {"column": name, "keeps_system": whether system turns are history}
"""

import json
import re
import unicodedata
from collections.abc import Callable, Mapping
from string import ascii_uppercase
from typing import Any

_PASSAGE_KEYS = ("text", "content", "contents", "page_content", "passage", "body", "snippet")
_ROLE_SPELLINGS = {
    "system": ("system", "developer"),
    "user": ("user", "human"),
    "assistant": ("assistant", "ai", "bot", "gpt", "model"),
    "tool": ("tool", "function", "ipython", "observation"),
}
_LIST_POSITION = re.compile(r"\s*-?[0-9]{1,9}\s*")


def read_inputs(spec: Mapping[str, Any], record: Mapping[str, Any]) -> dict[str, Any]:
    """The record's `input`, `context`, `variables` and `history`. The input may be empty."""
    variables = {name: readable(value_at(record, at)) for name, at in spec["variables"].items()}
    history: list[dict[str, str]] = []
    if chat := spec["chat"]:
        system, history, text, _ = split_chat(value_at(record, chat["column"]))
        if system and chat["keeps_system"]:
            history.insert(0, {"role": "system", "content": system})
    elif spec["input"]:
        text = fill_template(spec["input"], record)
    elif len(variables) == 1:
        (text,) = variables.values()
    else:
        text = "\n".join(f"{name}: {value}" for name, value in variables.items() if value)
    if text and spec["choices"]:
        pairs = zip(ascii_uppercase, choice_texts(spec["choices"], record), strict=False)
        text = "\n".join([text, *(f"{letter}. {option}" for letter, option in pairs if option)])
    context = ""
    if spec["context"]:
        context = fill_template(
            spec["context"], record, lambda cell: _first_passages(cell, spec["passages"])
        )
    return {"input": text, "context": context, "variables": variables, "history": history}


def missing_columns(spec: Mapping[str, Any], record: Mapping[str, Any]) -> list[str]:
    """The columns and paths that the spec reads and the record lacks."""
    names = [
        *(name for key in ("input", "context") if spec[key] for name in spec[key]["names"]),
        *([spec["chat"]["column"]] if spec["chat"] else []),
        *spec["choices"],
        *spec["variables"].values(),
    ]
    return [name for name in dict.fromkeys(names) if locate_value(record, name) is None]


def value_at(record: Mapping[str, Any], name: str) -> Any:
    """The column of that name, else the dotted path, else either whatever its case and spacing."""
    if name in record:
        return record[name]
    found = locate_value(record, name)
    return found[1] if found else None


def locate_value(holder: Any, name: str) -> tuple[tuple[Any, ...], Any] | None:
    """The keys and list positions that lead to a name, and the value there."""
    holder = opened_json(holder)
    # A key may have dots of its own, so the longest one is tried first.
    ends = [len(name), *(at for at in range(len(name) - 1, 0, -1) if name[at] == ".")]
    for find_key in (_exact_key, _similar_key):
        for end in ends:
            key = find_key(holder, name[:end])
            if key is None:
                continue
            if end == len(name):
                return (key,), holder[key]
            if inner := locate_value(holder[key], name[end + 1 :]):
                return (key, *inner[0]), inner[1]
    return None


def _exact_key(holder: Any, name: str) -> Any:
    if isinstance(holder, list | tuple) and _LIST_POSITION.fullmatch(name):
        return int(name) % len(holder) if -len(holder) <= int(name) < len(holder) else None
    return name if isinstance(holder, Mapping) and name in holder else None


def _similar_key(holder: Any, name: str) -> Any:
    if not isinstance(holder, Mapping) or name in holder:
        return None
    keys, wanted = {_spelling(key): key for key in holder}, _spelling(name)
    # Of several columns with one name, only the later ones carry their number.
    if wanted not in keys and wanted.endswith(" (1)") and f"{wanted[:-4]} (2)" in keys:
        wanted = wanted[:-4]
    return keys.get(wanted)


def _spelling(name: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def opened_json(value: Any) -> Any:
    """The list or object that a text spells in JSON, and any other value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            found = json.loads(value, strict=False)
            if "\\ud" not in value.lower():
                return found
            return json.loads(whole_characters(json.dumps(found, ensure_ascii=False)))
        except (ValueError, RecursionError):
            return value
    return value


def whole_characters(text: str) -> str:
    """JSON can hold half of an emoji, which no request or file can carry."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def as_text(value: Any) -> str:
    """A value written out in full: lists and objects as JSON, None as nothing."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, dict | list | tuple):
        return json.dumps(value, ensure_ascii=False, default=as_text)
    return str(value)


def readable(value: Any) -> str:
    """A value as a model sees it: trimmed, with plain line breaks, a list's items as lines."""
    if not isinstance(value, str):
        if isinstance(value, list):
            return "\n".join(filter(None, map(readable, value)))
        is_empty = value == {} or (isinstance(value, float) and value != value)
        # One missing value turns a data frame's whole numbers into floats.
        value = "" if is_empty else as_text(whole_as_int(value))
    text: str = value.strip()
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def whole_as_int(value: Any) -> Any:
    """7.0 as 7, and any other value as it is."""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**53
    return int(value) if is_whole else value


def fill_template(
    template: Mapping[str, Any], record: Mapping[str, Any], show: Callable[[Any], str] = readable
) -> str:
    """The filled template, or nothing if all its cells are empty."""
    cells = [show(value_at(record, name)) for name in template["names"]]
    return join_template(template["literals"], cells) if any(cells) else ""


def join_template(literals: list[str], cells: list[str]) -> str:
    """The cells, with a literal before, between and after them."""
    if len(cells) == 1:
        return f"{literals[0]}{cells[0]}{literals[1]}".strip()
    parts = [""] * (2 * len(cells) + 1)
    parts[::2], parts[1::2] = literals, cells
    return "".join(parts).strip()


def choice_texts(names: list[str], record: Mapping[str, Any]) -> list[str]:
    """One option for each column, or for each item where a cell is a list."""
    items = [item for name in names for item in _cell_items(value_at(record, name))]
    if len(items) > len(ascii_uppercase):
        raise ValueError(f"a row has {len(items)} choices; give at most 26, one a letter")
    return [readable(item) for item in items]


def _cell_items(cell: Any) -> list[Any]:
    return cell if isinstance(cell, list) else [cell]


def _first_passages(cell: Any, count: int | None) -> str:
    passages = [text for item in _cell_items(cell) if (text := _passage_text(item))]
    return "\n\n".join(passages[:count])


def _passage_text(item: Any) -> str:
    """A passage's title and text. An object with no known key for its text is shown whole."""
    if isinstance(item, dict):
        fields = {str(key).lower(): value for key, value in item.items()}
        if keys := [key for key in _PASSAGE_KEYS if key in fields]:
            text = next(filter(None, (readable(fields[key]) for key in keys)), "")
            return readable([fields.get("title"), text])
    return readable(item)


def chat_role(turn: Any) -> str:
    """Who speaks in a chat turn, or nothing if it is no chat turn."""
    role = turn.get("role") or turn.get("from") if isinstance(turn, Mapping) else None
    role = _spelling(role or "")
    return next((name for name, others in _ROLE_SPELLINGS.items() if role in others), role)


def split_chat(cell: Any) -> tuple[str, list[dict[str, str]], str, str]:
    """A conversation's opening system message, earlier turns, last request and its answer."""
    turns = opened_json(cell) or []
    if not isinstance(turns, list | tuple) or not all(map(chat_role, turns)):
        raise ValueError('a conversation must be a list of {"role": ..., "content": ...}')
    said = [(chat_role(turn), _turn_text(turn)) for turn in turns]
    # A misspelt "assistant" would otherwise put the answer into the input.
    if unknown := [role for role, _ in said if role not in _ROLE_SPELLINGS]:
        raise ValueError(f"unknown role {unknown[0][:40]!r}; use {', '.join(_ROLE_SPELLINGS)}")
    system = said.pop(0)[1] if said and said[0][0] == "system" else ""
    answer = said.pop()[1] if said and said[-1][0] == "assistant" else ""
    asked = max((at for at, (role, _) in enumerate(said) if role == "user"), default=None)
    if asked is None:
        return system, [], "", answer
    # Providers refuse a tool's turn without the call that it answers, so it is quoted instead.
    history = [
        {"role": "user", "content": f"tool: {text}"}
        if role == "tool"
        else {"role": role, "content": text}
        for role, text in said[:asked]
        if text
    ]
    since = [f"{role}: {text}" for role, text in said[asked + 1 :] if text]
    return system, history, "\n\n".join([said[asked][1], *since]).strip(), answer


def _turn_text(turn: Mapping[str, Any]) -> str:
    given = (turn.get(key) for key in ("content", "value", "parts", "text"))
    content = next((each for each in given if each is not None), None)
    if not isinstance(content, list):
        calls = _cell_items(turn.get("tool_calls"))
        functions = [call.get("function", call) for call in calls if isinstance(call, Mapping)]
        return readable([content, *functions])
    for part in content:
        kind = str(part.get("type")) if isinstance(part, Mapping) else ""
        if re.search("image|audio|video|file|document", kind):
            raise ValueError(f"a chat turn has a part of type {kind!r}; give text only")
    return readable([p.get("text") or p if isinstance(p, Mapping) else p for p in content])
