"""The flags of the commands that compare runs."""

from argparse import ArgumentParser

from midas.cli.options.common import Command, add_task, names


def _compare(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--strategies",
        metavar="NAME",
        nargs="+",
        type=names,
        help="the baseline first (default: midas race); with --models, the one to use",
    )
    add("--seeds", metavar="N", type=int, help="runs of each strategy (default: 3)")
    add(
        "--models",
        metavar="M",
        nargs="+",
        help="compare these models, against --model or the config's: names, or settings in YAML",
    )
    add(
        "--margin",
        metavar="X",
        type=float,
        help="the loss in points that counts as no worse (default: a twentieth of the score)",
    )


COMMANDS: dict[str, Command] = {
    "compare": (
        "Run several strategies and seeds, or several models, on the same splits and budget.",
        "comparing.compare",
        (add_task, _compare),
        "--config midas.yaml --strategies midas crispo race --seeds 3 --out runs/compared",
    ),
}
