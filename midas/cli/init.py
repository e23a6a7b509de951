"""`midas init`: a commented config, with the likeliest columns filled in."""

import json
import os
import re
import shlex
from argparse import Namespace
from itertools import islice
from statistics import fmean
from typing import Any

from midas.cli.display import say
from midas.cli.flags import data_flags
from midas.config.data import DataConfig
from midas.data.cells import readable
from midas.data.loading import RowMaker
from midas.data.tables import open_table
from midas.errors import InputError

_ROWS_READ = 200
_OUTPUT_NAME = re.compile(r"summar|reference|target|highlight|subject|title|note|output", re.I)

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

prompt: Summarise this text.   # the prompt to beat: put the one that you use today
objective: auto                # a judge model if it passes a check, else a fitting metric
budget: {{calls: 2500}}          # also tokens, usd and minutes; the first reached ends the search
# rules:                       # your own house rules, beside those that are found
#   - Never name the customer.
"""


def init(options: Namespace) -> int:
    given, out = data_flags(options), options.out
    table = open_table(options.data, sheet=options.sheet, encoding=options.encoding)
    records = list(islice(table.records(), _ROWS_READ))
    if len(table.columns) < 2 or not records:
        raise InputError(f"{options.data} needs rows, with a column of inputs and one of outputs")
    lengths = {
        column: fmean(len(readable(record.get(column))) for record in records) / 6
        for column in table.columns
    }
    chosen = _likeliest_columns(lengths, given) | given
    RowMaker(DataConfig(path=options.data, **chosen), table.columns)
    data = {"path": os.path.relpath(options.data, out.parent)} | chosen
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
    say(
        f"The input is {_quoted(chosen['input'])} and the reference {_quoted(chosen['reference'])}."
    )
    say(f"Check them in the file, then: midas optimize --config {shlex.quote(str(out))}")
    return 0


def _likeliest_columns(lengths: dict[str, float], given: dict[str, Any]) -> dict[str, str]:
    """The output is named like one, or is the second longest; the input is the longest."""
    longest_first = sorted(lengths, key=lambda column: -lengths[column])
    source = next(column for column in longest_first if column != given.get("reference"))
    others = [column for column in longest_first if column != given.get("input", source)]
    return {"input": source, "reference": next(filter(_OUTPUT_NAME.search, others), others[0])}


def _quoted(value: Any) -> str:
    """JSON is YAML, and keeps a column's name from becoming anything but text."""
    return json.dumps(value, ensure_ascii=not str(value).isprintable())
