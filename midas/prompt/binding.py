"""Make a prompt of the user's messages, by matching their variables with a table's columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from midas.config.data import DataConfig
from midas.data.columns import Columns, input_spec
from midas.errors import InputError
from midas.prompt.rendering import EXAMPLES, Message, any_of
from midas.prompt.template import Prompt
from midas.prompt.wording import asking_for, with_variables

_VARIABLE = re.compile(r"\{\{ *([^\W\d][^{}\"\n]*?) *\}\}|\{([^\s{}\"](?:[^{}\"\n]*[^\s{}\"])?)\}")
_LIKE_A_NAME = re.compile(r"[\w .\-/]+")
_TEMPLATE_LOGIC = re.compile(r"\{%-? *(?:if|for)\b.*?%\}|\{\{#.*?\}\}")
_FILTERED = re.compile(r"\{\{-? *([\w .\-/]+?) *\|.*?\}\}")
_BUILT_IN = ("input", "context")


@dataclass(frozen=True)
class Bound:
    prompt: Prompt
    data: DataConfig
    """Reads the table so that its rows fill the prompt."""
    notes: tuple[str, ...]


def bind(
    messages: Sequence[Message],
    data: DataConfig,
    columns: Columns,
    *,
    keep: Sequence[str] = (),
    rules: Sequence[str] = (),
    answer_tag: str | None = None,
    given_by_code: bool = False,
    whole_rows: bool = False,
) -> Bound:
    """With `given_by_code`, the user's own program may fill variables that are no column."""
    messages = [
        m | {"content": re.sub(r"\{\{ *examples *\}\}", EXAMPLES, m["content"])} for m in messages
    ]
    text = "\n".join([*(message["content"] for message in messages), *rules])
    kept = passages_in(text, keep)
    for found in _FILTERED.finditer(text):
        is_variable = found[1] in _BUILT_IN or columns.has(found[1])
        if is_variable and not any(found[0] in passage for passage in kept):
            raise InputError(
                f"the prompt's {found[0]} has a filter, which is not run: write "
                f"{{{{ {found[1]} }}}}, and put the filtered text in that column"
            )
    variables, unfilled, notes = {}, {}, []
    for spelling, name in _variables_in(text):
        is_column = name not in _BUILT_IN and columns.has(name)
        is_merge_tag = any(spelling in passage or passage == name for passage in kept)
        if is_column and columns.is_withheld(name):
            notes.append(f"{spelling} names the reference or the feedback, so it is never filled.")
        elif is_column or name in _BUILT_IN:
            variables[spelling] = name
        elif is_merge_tag or not _LIKE_A_NAME.fullmatch(name):
            continue
        elif given_by_code and name.isidentifier():
            variables[spelling] = name
        elif spelling.startswith("{{"):
            raise InputError(
                f"the prompt's {spelling} is no column; the columns are "
                f"{', '.join(columns.names[:30])}. If the model should write it, add it to `keep`"
            )
        else:
            unfilled[spelling] = name
    notes += _doubts(text, unfilled, columns)
    if "context" in variables.values() and not data.context:
        if columns.has("context") and not columns.is_withheld("context"):
            data = data.model_copy(update={"context": "context"})
        elif not given_by_code:
            raise InputError("the prompt has {context}, but data.context names no column: set it")
    names = [n for n in dict.fromkeys(variables.values()) if n not in _BUILT_IN and columns.has(n)]
    if given_by_code and not (names or columns.input_columns or columns.is_chat):
        # With no column named, all that the program may read make up the row's input.
        names = [name for name in columns.names if not columns.is_withheld(name)]
    missing = (
        _left_out(variables, names, data, columns) if not (given_by_code and variables) else []
    )
    variables |= {f"{{{name}}}": name for name in missing}
    if answer_tag and f"<{answer_tag}>" not in text:
        gap = "\n\n" if any_of(variables).search(text) else " "
        messages = asking_for(answer_tag, messages, gap)
    spellings = [s for name in ("context", "input") for s in variables if variables[s] == name]
    data = data.filling(names, whole_rows=whole_rows)
    prompt = Prompt(
        messages=tuple(with_variables(messages, spellings)),
        variables=variables,
        keep=kept,
        rules=tuple(rules),
        answer_tag=answer_tag,
        inputs=input_spec(data),
    )
    return Bound(prompt, data, tuple(notes))


def filling(prompt: Prompt, data: DataConfig, *, whole_rows: bool = False) -> DataConfig:
    """`data`, read so that its rows fill this prompt."""
    spec, whole_rows = prompt.inputs, whole_rows or data.needs.whole_rows
    if spec.get("context") and not data.context:
        data = data.model_copy(update={"context": "context"})
    if chat := spec.get("chat"):
        data = data.with_system_turns(chat["keeps_system"])
    return data.filling(list(spec.get("variables", ())), whole_rows=whole_rows)


def _variables_in(text: str) -> Iterator[tuple[str, str]]:
    found = {each[0]: each[1] or each[2] for each in _VARIABLE.finditer(text)}
    return ((spelling, name) for spelling, name in found.items() if spelling != EXAMPLES)


def _left_out(
    variables: dict[str, str], names: Sequence[str], data: DataConfig, columns: Columns
) -> list[str]:
    """The built-in variables that the data needs, and the prompt does not show in another way."""

    def is_shown(column: str) -> bool:
        return any(columns.same(column, name) for name in names)

    has_input = "input" in data.model_fields_set
    needed = {
        "context": data.context and not is_shown(data.context),
        "input": data.choices
        or not (any(map(is_shown, columns.input_columns)) if has_input else names),
    }
    return [name for name in needed if needed[name] and name not in variables.values()]


def _doubts(text: str, unfilled: dict[str, str], columns: Columns) -> Iterator[str]:
    """Notes on braces that stay text, though the user's own service may well fill them."""
    for spelling, name in unfilled.items():
        for column in get_close_matches(name, columns.names, n=1, cutoff=0.8):
            if not columns.is_withheld(column):
                yield f"{spelling} is no column, so it is sent as text: did you mean '{column}'?"
    if logic := _TEMPLATE_LOGIC.search(text):
        yield f"{logic[0]} is sent as text: a template's conditions and loops are not run."


def passages_in(text: str, keep: Sequence[str]) -> tuple[str, ...]:
    return tuple(_as_written(passage, text) for passage in keep)


def _as_written(passage: str, text: str) -> str:
    """A passage to keep as the prompt has it, whatever lines it is wrapped over."""
    found = re.search(r"\s+".join(map(re.escape, passage.split())), text)
    if not found or not found[0]:
        raise InputError(
            f"keep: {passage[:80]!r} is not in the prompt: copy it exactly, or put it under `rules`"
        )
    return found[0]
