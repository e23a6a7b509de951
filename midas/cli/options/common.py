"""The flags that several commands share."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path

Flags = Callable[[ArgumentParser], None]
Command = tuple[str, str, tuple[Flags, ...], str]
"""What it does, its handler in `midas.cli`, its flags, and an example."""


def template(text: str) -> str:
    return text.replace("\\n", "\n")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def add_metrics(parser: ArgumentParser, explained: str, *, required: bool = False) -> None:
    parser.add_argument(
        "--metric",
        metavar="NAME",
        type=names,
        action="extend",
        default=[],
        required=required,
        help=f"{explained}; repeat it for several",
    )


def add_run(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=Path, help="a run's folder")


def add_data(parser: ArgumentParser, nargs: str | None = None) -> None:
    add = parser.add_argument
    add(
        "data", metavar="DATA", type=Path, nargs=nargs, help="CSV, TSV, JSON, JSONL, Excel, Parquet"
    )
    add("--sheet", help="the Excel sheet to read")
    add("--encoding", help="of a text file that is not UTF-8 or UTF-16, such as cp1252")


def add_input(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--input",
        metavar="T",
        type=template,
        help="a column, or a template: '{body}\\n\\n{answer}'",
    )
    add("--context", metavar="T", type=template, help="the column of passages, for questions")


def add_reference(parser: ArgumentParser) -> None:
    explained = "a column or template for the wanted output; repeat it for several"
    parser.add_argument("--reference", metavar="T", type=template, action="append", help=explained)


def _price(text: str) -> tuple[str, dict[str, float]]:
    model, _, figures = text.rpartition("=")
    try:
        read, written = map(float, figures.split(","))
    except ValueError:
        raise ArgumentTypeError(
            "give IN,OUT or MODEL=IN,OUT, such as openai/small=0.1,0.4"
        ) from None
    return model, {"input": read, "output": written}


def add_model(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="M", help="any litellm model, or local/<Hugging Face id or folder>")
    add("--api-base", metavar="URL", help="the endpoint, such as http://127.0.0.1:8000/v1")
    add("--api-key-env", metavar="NAME", help="the environment variable that holds the key")
    add("--max-concurrency", metavar="N", type=int, help="requests in flight at once")
    add(
        "--price",
        metavar="[M=]IN,OUT",
        dest="prices",
        type=_price,
        action="append",
        help="dollars per million tokens; with several models, name each",
    )
    add("--ray-address", metavar="ADDRESS", help="a Ray cluster to join, such as auto")


def add_budget(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--calls", metavar="N", type=int, help="cap on model calls")
    add("--tokens", metavar="N", type=int, help="cap on tokens")
    add("--usd", metavar="X", type=float, help="cap on dollars")
    add("--minutes", metavar="X", type=float, help="cap on time, not counting a final test")


def add_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="RUN", type=Path, help="the folder (default: in runs/)")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_task(parser: ArgumentParser) -> None:
    add_data(parser, "?")
    for flags in (add_input, add_reference, add_model, add_budget, add_out, add_json):
        flags(parser)
    add = parser.add_argument
    add("--config", metavar="FILE", type=Path, help="a YAML config; flags override it")
    add("--prompt", metavar="T", type=template, help="your prompt: its text, or a file")
    add(
        "--keep", metavar="T", type=template, action="append", help="a passage of it that must stay"
    )
    add("--program", metavar="MODULE:NAME", help="your function that uses the prompt")
    add("--objective", metavar="NAME", help="auto, judge, rouge1, bertscore, module:function, …")
    add("--policy", metavar="FILE", type=Path, help="an edited policy.md")
    add("--group", metavar="COL", help="keeps related rows in one split")
    add("--feedback", metavar="COL", help="reviewers' comments")
    add("--seed", metavar="N", type=int, help="of the splits and the search")


COLUMNS = (add_data, add_input, add_reference)
