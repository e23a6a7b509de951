"""Progress on standard error: a live line on a terminal, and plain lines anywhere else."""

import sys
import time
from collections.abc import Iterable
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from midas.cli.output import say

_PLAIN_LINE_SECONDS = 10


class Display:
    def __init__(self) -> None:
        console = Console(stderr=True)
        self._spinner = Spinner("dots")
        self._live = Live(self._spinner, console=console, transient=True, refresh_per_second=4)
        self._on_terminal = console.is_terminal
        self._said: set[str] = set()
        self._stage = ""
        self._last_line_at = 0.0

    def __enter__(self) -> Self:
        if self._on_terminal:
            # Starting takes seconds. Whatever comes next writes over this.
            print("starting…", end="\r", file=sys.stderr, flush=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, stage: str, status: str) -> None:
        line, now = f"{stage}: {status}", time.monotonic()
        if self._on_terminal:
            self._spinner.update(text=Text(line))
            # Not before the first news, since a model's download draws its own progress.
            self._live.start()
        elif stage != self._stage or now - self._last_line_at >= _PLAIN_LINE_SECONDS:
            say(line)
            self._stage, self._last_line_at = stage, now

    def note(self, notes: Iterable[str]) -> None:
        """Say each note once."""
        for note in notes:
            if note not in self._said:
                self._said.add(note)
                say(note)
