"""The commands and their flags. This imports nothing heavy, so that help is instant."""

from argparse import Action, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

_Flags = Callable[[ArgumentParser], None]


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print("midas", version("midas-prompt"))
        parser.exit()


def _template(text: str) -> str:
    return text.replace("\\n", "\n")


def _threshold(text: str) -> float:
    # No score is under NaN, so it would pass everything.
    with suppress(ValueError):
        if 0 <= float(text) <= 100:
            return float(text)
    raise ArgumentTypeError("give a score from 0 to 100")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _metrics(parser: ArgumentParser, explained: str, *, required: bool = False) -> None:
    parser.add_argument(
        "--metric",
        metavar="NAME",
        type=_names,
        action="extend",
        default=[],
        required=required,
        help=f"{explained}; repeat it for several",
    )


def _run(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", type=Path, help="a run's folder")


def _data(parser: ArgumentParser, nargs: str | None = None) -> None:
    add = parser.add_argument
    add(
        "data", metavar="DATA", type=Path, nargs=nargs, help="CSV, TSV, JSON, JSONL, Excel, Parquet"
    )
    add("--sheet", help="the Excel sheet to read")
    add("--encoding", help="of a text file that is not UTF-8 or UTF-16, such as cp1252")


def _input(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--input",
        metavar="T",
        type=_template,
        help="a column, or a template: '{body}\\n\\n{answer}'",
    )
    add("--context", metavar="T", type=_template, help="the column of passages, for questions")


def _reference(parser: ArgumentParser) -> None:
    explained = "a column or template for the wanted output; repeat it for several"
    parser.add_argument("--reference", metavar="T", type=_template, action="append", help=explained)


def _model(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", metavar="M", help="any litellm model, or local/<Hugging Face id or folder>")
    add("--api-base", metavar="URL", help="the endpoint, such as http://127.0.0.1:8000/v1")
    add("--api-key-env", metavar="NAME", help="the environment variable that holds the key")
    add("--max-concurrency", metavar="N", type=int, help="requests in flight at once")
    add("--ray-address", metavar="ADDRESS", help="a Ray cluster to join, such as auto")


def _budget(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--calls", metavar="N", type=int, help="cap on model calls")
    add("--tokens", metavar="N", type=int, help="cap on tokens")
    add("--usd", metavar="X", type=float, help="cap on dollars")
    add("--minutes", metavar="X", type=float, help="cap on time, not counting a final test")


def _out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="RUN", type=Path, help="the folder (default: in runs/)")


def _json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _task(parser: ArgumentParser) -> None:
    _data(parser, "?")
    for flags in (_input, _reference, _model, _budget, _out, _json):
        flags(parser)
    add = parser.add_argument
    add("--config", metavar="FILE", type=Path, help="a YAML config; flags override it")
    add("--prompt", metavar="T", type=_template, help="the seed prompt")
    add("--objective", metavar="NAME", help="auto, judge, rouge1, bertscore, module:function, …")
    add("--policy", metavar="FILE", type=Path, help="an edited policy.md")
    add("--group", metavar="COL", help="keeps related rows in one split")
    add("--feedback", metavar="COL", help="reviewers' comments")
    add("--seed", metavar="N", type=int, help="of the splits and the search")


def _optimize(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--strategy", metavar="NAME", help="race, midas, crispo, opro, zera, zero-shot, few-shot")
    add(
        "--from",
        dest="start_from",
        metavar="RUN",
        type=Path,
        help="start from its winner and rules",
    )
    add("--dry-run", action="store_true", help="estimate the cost without calling a model")


def _resume(parser: ArgumentParser) -> None:
    explained = "the run's config with other endpoints, keys, limits or data paths"
    parser.add_argument("--config", metavar="FILE", type=Path, help=explained)


def _suffix(parser: ArgumentParser) -> None:
    add = parser.add_argument
    _metrics(parser, "to raise", required=True)
    add("--iterations", metavar="N", type=int, help="default: 20")
    add("--full", action="store_true", help="tune the whole prompt too, as the paper's baseline")


def _apply(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--out",
        metavar="FILE",
        type=Path,
        required=True,
        help=".csv .tsv .xlsx .jsonl .json .parquet",
    )
    add("--repair", action="store_true", help="ask once more where an output breaks a house rule")
    add("--overwrite", action="store_true", help="replace FILE if it exists")


def _evaluate(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--prompt", metavar="T", type=_template, help="score this instead of the winner")
    _metrics(parser, "instead of the run's own")
    add("--by", metavar="COL", help="break the scores down by a column")
    add(
        "--fail-under", metavar="X", type=_threshold, help="exit with 1 if the first score is lower"
    )
    add("--include-learned", action="store_true", help="also score rows that the run learned from")


def _export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--format", choices=["text", "json", "promptfoo"], default="text", help="default: text")
    add("--without-examples", action="store_true", help="the best prompt that holds no rows")


def _policy(parser: ArgumentParser) -> None:
    parser.add_argument("--feedback", metavar="COL", help="reviewers' comments")


def _compare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--strategies",
        metavar="NAME",
        nargs="+",
        default=["midas", "race"],
        help="the baseline first (default: midas race)",
    )
    add("--seeds", metavar="N", type=int, default=3, help="runs of each (default: 3)")


def _score(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--prediction", metavar="COL", required=True, help="the outputs to score")
    _metrics(parser, "default: rouge1, rouge2 and rougeL")


def _init(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="FILE", type=Path, default=Path("midas.yaml"), help="default: midas.yaml"
    )


_COLUMNS = (_data, _input, _reference)
# Name: what it does, its handler in this package, its flags, and an example.
COMMANDS: dict[str, tuple[str, str, tuple[_Flags, ...], str]] = {
    "demo": (
        "Optimise on the bundled sample with the embedded model. No key, no server.",
        "searching.demo",
        (_out, _json),
        "--out runs/demo",
    ),
    "init": (
        "Write a commented config from a file's columns.",
        "init.init",
        (*_COLUMNS, _init),
        "tickets.csv",
    ),
    "optimize": (
        "Find the prompt that reproduces the references, and test it on unseen rows.",
        "searching.optimize",
        (_task, _optimize),
        "tickets.csv --input body --reference 'Subject: {subject}' --out runs/subject",
    ),
    "resume": (
        "Go on with a run that was stopped, or give a finished one more budget.",
        "searching.resume",
        (_run, _budget, _resume, _json),
        "runs/subject --calls 5000",
    ),
    "suffix": (
        "Tune a postscript to a finished run's prompt for further metrics, in a new run.",
        "searching.suffix",
        (_run, _suffix, _budget, _out, _json),
        "runs/subject --metric faithfulness --out runs/faithful",
    ),
    "compare": (
        "Run several strategies and seeds on the same splits and budget.",
        "searching.compare",
        (_task, _compare),
        "--config midas.yaml --strategies midas crispo race --seeds 3 --out runs/compared",
    ),
    "apply": (
        "Write the winning prompt's output for every row, into a new column.",
        "using.apply",
        (_run, _data, _input, _apply, _model, _budget),
        "runs/subject new.xlsx --out done.xlsx --repair",
    ),
    "evaluate": (
        "Score a run's prompt, or one given as text, on other data or another model.",
        "using.evaluate",
        (_run, *_COLUMNS, _evaluate, _model, _budget, _json),
        "runs/subject march.csv --by language --fail-under 35",
    ),
    "export": (
        "Print the winning prompt for use without this package.",
        "reading.export",
        (_run, _export),
        "runs/subject --format json",
    ),
    "report": ("Write RUN/report.html again.", "reading.report", (_run,), "runs/subject"),
    "check": (
        "Say whether newer references still follow the run's rules; exit with 1 if not.",
        "reading.check",
        (_run, *_COLUMNS, _json),
        "runs/subject march.csv",
    ),
    "policy": (
        "Print the house rules found in the references.",
        "measuring.policy",
        (*_COLUMNS, _policy),
        "tickets.csv --input body --reference 'Subject: {subject}'",
    ),
    "score": (
        "Score a column of outputs against references. No model writes anything.",
        "measuring.score",
        (*_COLUMNS, _score, _json),
        "done.csv --prediction output --reference subject --metric rouge1 --json",
    ),
}


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="midas",
        description="Learn a house style from examples and find the prompt that reproduces it.",
        epilog="example:\n  midas demo",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (job, handler, flags, example) in COMMANDS.items():
        command = commands.add_parser(
            name,
            help=job,
            allow_abbrev=False,
            description=job,
            epilog=f"example:\n  midas {name} {example}",
            formatter_class=RawDescriptionHelpFormatter,
        )
        command.set_defaults(handler=handler)
        for add_flags in flags:
            add_flags(command)
    return parser
