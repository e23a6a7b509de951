"""The flags of the commands that compare runs."""

from argparse import ArgumentParser

from midas.cli.options.common import Command, add_task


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


COMMANDS: dict[str, Command] = {
    "compare": (
        "Run several strategies and seeds on the same splits and budget.",
        "comparing.compare",
        (add_task, _compare),
        "--config midas.yaml --strategies midas crispo race --seeds 3 --out runs/compared",
    ),
}
