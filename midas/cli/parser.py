"""The parser of the `midas` command."""

from argparse import Action, ArgumentParser, RawDescriptionHelpFormatter
from typing import NoReturn

from midas.cli.options import comparing, reading, searching, tables, using

COMMANDS = (
    searching.COMMANDS | comparing.COMMANDS | using.COMMANDS | reading.COMMANDS | tables.COMMANDS
)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see `{self.prog} --help`\n")


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print("midas", version("midas-prompt"))
        parser.exit()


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
