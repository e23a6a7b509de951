"""Structured logs that leave a host program's own logging setup alone."""

import json
from pathlib import Path
from typing import Any


def file_logger(path: Path) -> Any:
    """A logger that appends one JSON object a line to a file in a run's folder."""
    # Slow to import, and a dry run or a finished one logs nothing.
    import structlog

    return structlog.wrap_logger(
        _AppendingLogger(path),
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.JSONRenderer(json.dumps),
        ],
        wrapper_class=structlog.make_filtering_bound_logger("info"),
        run=path.parent.name,
    )


class _AppendingLogger:
    def __init__(self, path: Path) -> None:
        self._path = path

    def info(self, line: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(line + "\n")

    warning = error = info
