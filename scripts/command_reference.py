"""Print the command reference: python -m scripts.command_reference > docs/commands.md"""

from argparse import Action, ArgumentParser

from midas.cli.parser import COMMANDS

_OPENING = """\
# Commands

`python -m scripts.command_reference` writes this page from the commands' own help.

| Exit status | Meaning |
|---|---|
| 0 | Done. |
| 1 | The run failed, rows failed, the score is under `--fail-under`, or the style has drifted. |
| 2 | The input, the config or the command is wrong. |
| 130 | Interrupted by Ctrl-C or SIGTERM. |

Results go to standard output. Progress, notes and errors go to standard error: a live line on a
terminal, and elsewhere a plain line for each stage and every 10 seconds.

In a template `T`, `\\n` is a line break. A command that takes a `RUN` reads `DATA` with that run's
columns, unless flags name others.
"""


def reference() -> str:
    return "\n".join([_OPENING, *map(_section, COMMANDS)])


def _section(name: str) -> str:
    job, _, flags, example = COMMANDS[name]
    parser = ArgumentParser(add_help=False)
    for add_flags in flags:
        add_flags(parser)
    rows = "".join(f"| {_spelling(action)} | {action.help} |\n" for action in parser._actions)
    return (
        f"## midas {name}\n\n{job}\n\n```console\n$ midas {name} {example}\n```\n\n"
        f"| Argument | Meaning |\n|---|---|\n{rows}"
    )


def _spelling(action: Action) -> str:
    value = action.metavar or ",".join(action.choices or ())
    words = [*action.option_strings, str(value), "…" * (action.nargs == "+")]
    spelled = f"`{' '.join(filter(None, words))}`"
    return f"{spelled} (required)" if action.required else spelled


if __name__ == "__main__":
    print(reference(), end="")
