"""The flags of the commands that read a run."""

from argparse import ArgumentParser

from midas.cli.options.common import COLUMNS, Command, add_json, add_run


def _export(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--format",
        choices=["text", "json", "promptfoo", "python"],
        default="text",
        help="text (default) and promptfoo give the best prompt that retrieves no examples",
    )
    add("--without-examples", action="store_true", help="the best prompt that holds no rows")


COMMANDS: dict[str, Command] = {
    "export": (
        "Print the winning prompt for use without this package.",
        "reading.export",
        (add_run, _export),
        "runs/subject --format python",
    ),
    "report": ("Write RUN/report.html again.", "reading.report", (add_run,), "runs/subject"),
    "check": (
        "Say whether newer references still follow the run's rules; exit with 1 if not.",
        "reading.check",
        (add_run, *COLUMNS, add_json),
        "runs/subject march.csv",
    ),
}
