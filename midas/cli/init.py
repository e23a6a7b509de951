"""`midas init`: a commented config, with the likeliest columns filled in."""

import json
import os
import shlex
from argparse import Namespace
from typing import Any

from midas.cli.flags import data_flags
from midas.cli.output import say
from midas.config.data import DataConfig
from midas.config.run import validated
from midas.data.guessing import guess_columns, usual_lengths
from midas.data.loading import stream_rows
from midas.data.tables import open_table
from midas.errors import InputError

_CONFIG = """\
# Paths are relative to this file. docs/config.md lists every setting.
data:
  # The columns, with their usual length in words:
{columns}
{data}
  # `input` and `reference` take a column, or a template such as "Subject: {{subject}}".
  # group: customer            # keeps related rows in one split
  # feedback: comments         # reviewers' reasons, which join the house rules

# Without `models`, a small embedded model runs on this machine.
# models:
#   default:
#     model: openai/my-model   # any litellm model
#     api_base: http://127.0.0.1:8000/v1
#     api_key_env: MY_KEY      # the name of the variable, not the key
#   critic: {{model: openai/a-stronger-model}}

# prompt: Summarise this text. # the prompt to beat: put the one that you use today
objective: auto                # a judge model if it passes a check, else a fitting metric
budget: {{calls: 2500}}          # also tokens, usd and minutes; the first reached ends the search
# rules:                       # your own house rules, beside those that are found
#   - Never name the customer.
"""


def init(options: Namespace) -> int:
    given, out = data_flags(options), options.out
    named = [*filter(None, [options.input, options.context]), *(options.reference or ())]
    table = open_table(options.data, sheet=options.sheet, encoding=options.encoding, wanted=named)
    if len(table.columns) < 2:
        raise InputError(f"{options.data} has one column: it needs inputs and wanted outputs")
    lengths = usual_lengths(table)
    chosen = guess_columns(lengths, given)
    # Reading as far as the first usable row shows that the choice works.
    any(stream_rows(validated(DataConfig, {"path": options.data} | chosen), options.data))
    beside = os.path.relpath(options.data.resolve(), out.resolve().parent)
    data = {"path": str(options.data) if options.data.is_absolute() else beside} | chosen
    text = _CONFIG.format(
        columns="\n".join(f"  #   {_quoted(name)}: {size:.0f}" for name, size in lengths.items()),
        data="\n".join(f"  {key}: {_quoted(value)}" for key, value in data.items()),
    )
    try:
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {out} ({error.strerror}): give another --out") from None
    print(out)
    say(", ".join(f"{key}: {_quoted(value)}" for key, value in chosen.items()))
    say(f"Check these columns in the file, then: midas optimize --config {shlex.quote(str(out))}")
    return 0


def _quoted(value: Any) -> str:
    """JSON is YAML, and keeps a column's name from becoming anything but text."""
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)
