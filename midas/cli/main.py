"""The entry point: parse the command, run it, and turn errors into one line and an exit status."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from midas.cli.parser import build_parser
from midas.errors import MidasError

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(arguments)
    for stream in (sys.stdout, sys.stderr):
        # Results are data for files and pipes, whatever the terminal's locale.
        getattr(stream, "reconfigure", dict)(encoding="utf-8", errors="replace")
    # A scheduler's stop is as orderly as Ctrl-C.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    module, function = options.handler.split(".")
    try:
        # Imported only now, so that --help and mistakes in the arguments are instant.
        status: int = getattr(import_module(f"midas.cli.{module}"), function)(options)
        sys.stdout.flush()
    except MidasError as error:
        print(f"midas: {error}", *getattr(error, "__notes__", ()), sep=". ", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt as interrupt:
        print("midas: interrupted", *getattr(interrupt, "__notes__", ()), sep=". ", file=sys.stderr)
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python must not flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    return status
