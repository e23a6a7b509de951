"""`midas init`: a commented config, with the likeliest columns filled in."""

import json
import os
import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

from midas.cli.flags import data_flags
from midas.cli.output import say
from midas.config.data import DataConfig
from midas.config.run import validated
from midas.data.columns import Columns, reference_templates
from midas.data.guessing import Guess, describe_columns, guess_columns
from midas.data.loading import stream_rows
from midas.data.tables import about
from midas.data.templates import Template, find_column, placeholders
from midas.errors import InputError

_COLUMNS_LISTED = 60
_NO_PROMPT = "# prompt: Summarise this text. # the prompt to beat: put the one that you use today"
_CONFIG = """\
# Paths are relative to this file. docs/config.md lists every setting.
data:
  # The columns, with their usual length in words:
{columns}
{data}
  # `input` and `reference` take a column, a path or a template such as "Subject: {{subject}}".
  # group: customer            # keeps related rows in one split
  # feedback: comments         # reviewers' reasons, which join the house rules

# Without `models`, a small embedded model runs on this machine.
# models:
#   default:
#     model: openai/my-model   # any litellm model
#     api_base: http://127.0.0.1:8000/v1
#     api_key_env: MY_KEY      # the name of the variable, not the key
#   critic: {{model: openai/a-stronger-model}}

{prompt}
objective: auto                # a judge model if it passes a check, else a fitting metric
budget: {{calls: 2500}}          # also tokens, usd and minutes; the first reached ends the search
# rules:                       # your own house rules, beside those that are found
#   - Never name the customer.
"""


def init(options: Namespace) -> int:
    given, out = data_flags(options), options.out
    if options.no_reference:
        given["reference"] = None
    config = validated(DataConfig, {"path": options.data} | given)
    columns = Columns(config)
    cells = describe_columns(columns.table)
    prompt = _prompt_text(options.prompt) if options.prompt else ""
    with about(options.data):
        used, variables = _used_columns(config, columns), _variables(prompt, columns)
        has_input = columns.is_chat or (variables and "input" not in placeholders(prompt))
        settled: dict[str, Any] = {"input": None} if has_input else {}
        settled |= {"reference": None} if _has_chat_answers(columns) else {}
        guess = guess_columns(cells, settled | given, used + variables)
    chosen = _to_write(guess, columns)
    # Reading as far as the first usable row shows that the choice works.
    checked = validated(DataConfig, {"path": options.data} | chosen).filling(variables)
    any(stream_rows(checked, options.data))
    data = {"path": _as_seen_from(out, options.data)} | chosen
    listed = list(cells.items())[:_COLUMNS_LISTED]
    text = _CONFIG.format(
        columns="\n".join(f"  #   {_quoted(name)}: {each.words:.0f}" for name, each in listed),
        data="\n".join(
            [f"  # {doubt}" for doubt in guess.doubts]
            + [f"  {key}: {_quoted(value)}" for key, value in data.items()]
        ),
        prompt=f"prompt: {{file: {_quoted(_as_seen_from(out, options.prompt))}}}"
        if options.prompt
        else _NO_PROMPT,
    )
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {out} ({error.strerror}): give another --out") from None
    print(out)
    for line in _account(chosen, columns, variables) + guess.doubts:
        say(line)
    say(f"Check these columns in the file, then: midas optimize --config {shlex.quote(str(out))}")
    return 0


def _used_columns(config: DataConfig, columns: Columns) -> list[str]:
    """Those that the flags name, and the conversation in a table of chats."""
    given = config.model_fields_set
    texts = [
        *([config.input] if "input" in given else []),
        *(reference_templates(config) if "reference" in given else []),
        *filter(None, [config.context, columns.chat_column]),
    ]
    return [name for text in texts for name in Template(text, columns.table).columns]


def _variables(prompt: str, columns: Columns) -> list[str]:
    """The columns that the prompt names. {input} and {context} are filled by settings instead."""
    names = [name for name in placeholders(prompt) if name not in ("input", "context")]
    found = (find_column(name, columns.table) for name in names if not columns.is_withheld(name))
    return list(dict.fromkeys(filter(None, found)))


def _prompt_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read the prompt {path} ({error.strerror})") from None


def _has_chat_answers(columns: Columns) -> bool:
    return columns.answers_in_chat and columns.has_reference


def _to_write(guess: Guess, columns: Columns) -> dict[str, Any]:
    says_no_reference = not _has_chat_answers(columns)
    return {
        key: value
        for key, value in guess.settings.items()
        if value is not None or (key == "reference" and says_no_reference)
    }


def _account(chosen: dict[str, Any], columns: Columns, variables: list[str]) -> list[str]:
    lines = {
        "Each record is a chat: its last user turn is the input.": columns.is_chat,
        "Its last assistant turn is the reference.": _has_chat_answers(columns),
        f"The prompt's variables: {', '.join(map(_quoted, variables))}": variables,
        ", ".join(f"{key}: {_quoted(value)}" for key, value in chosen.items()): chosen,
        "With no references, a judge scores against `rules`: write them in the file.": (
            chosen.get("reference", "") is None
        ),
    }
    return [line for line, applies in lines.items() if applies]


def _as_seen_from(config: Path, path: Path) -> str:
    if path.is_absolute():
        return str(path)
    return os.path.relpath(path.resolve(), config.resolve().parent)


def _quoted(value: Any) -> str:
    """JSON is YAML, and keeps a column's name from becoming anything but text."""
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)
