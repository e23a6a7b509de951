"""The entry point: parse the command, run it, and turn errors into one line and an exit status."""

import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from midas.cli.output import say
from midas.cli.parser import build_parser
from midas.errors import MidasError
from midas.garbage import collect_rarely

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        # Results are data for files and pipes, whatever the terminal's locale.
        getattr(stream, "reconfigure", dict)(encoding="utf-8", errors="replace")
    given = sys.argv[1:] if arguments is None else arguments
    options = build_parser().parse_args(given or ["--help"])
    # A scheduler's stop becomes a Ctrl-C, which a script's background job would ignore.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _interrupt_once)
    collect_rarely()
    module, function = options.handler.split(".")
    try:
        # Imported only now, so that --help and mistakes in the arguments are instant.
        status: int = getattr(import_module(f"midas.cli.{module}"), function)(options)
        sys.stdout.flush()
    except MidasError as error:
        _say_why(str(error), error)
        return error.exit_status
    except KeyboardInterrupt as interrupt:
        _say_why("interrupted", interrupt)
        return _INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants. Python must not flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        # Such as a full disk behind standard output.
        _say_why(str(error), error)
        return 1
    return status


def _interrupt_once(*_: object) -> None:
    # `timeout` and others signal both the process and its group. A second would cut tidying short.
    signal.signal(signal.SIGTERM, lambda *_: None)
    signal.raise_signal(signal.SIGINT)


def _say_why(cause: str, error: BaseException) -> None:
    say(". ".join([f"midas: {cause}", *getattr(error, "__notes__", ())]))
