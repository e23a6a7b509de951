"""A table that a run has not seen: how it is read, and whether it keeps the run's rules."""

from pathlib import Path
from typing import Any

from midas.config.data import DataConfig
from midas.config.run import validated
from midas.data.loading import load_rows
from midas.errors import InputError
from midas.prompt.binding import filling
from midas.store.folder import StoredRun
from midas.style.drift import Drift, find_drift

Data = DataConfig | str | Path | Any
"""A DataConfig; or a file, rows or a data frame with the same columns as the run's data."""

_INPUT_SETTINGS = ("input", "context", "passages", "choices")
_READ_BY = {*_INPUT_SETTINGS, "reference", "first_choice"}
_FEWEST_ROWS_TO_CHECK = 10


def read_like(run: StoredRun, source: Data, **columns: Any) -> DataConfig:
    """Another table, read as the run's own was, but for the settings in `columns`."""
    if not isinstance(source, DataConfig):
        kept = run.config.data.model_dump(include=_READ_BY, exclude_unset=True)
        source = validated(DataConfig, kept | {"path": source} | columns)
    return filling(run.result.prompt, source, whole_rows=bool(run.config.program))


def read_by_rival(rival: StoredRun, own: StoredRun, data: DataConfig) -> DataConfig:
    """Another run reads its own input columns, unless the user has named others."""
    usual, theirs = own.config.data, rival.config.data
    kept = (name for name in _INPUT_SETTINGS if getattr(data, name) == getattr(usual, name))
    changed = {name: getattr(theirs, name) for name in kept}
    return filling(
        rival.result.prompt, data.model_copy(update=changed), whole_rows=bool(rival.config.program)
    )


def check_style(run: StoredRun, data: DataConfig) -> Drift:
    rows = load_rows(data).rows
    if len(rows) < _FEWEST_ROWS_TO_CHECK:
        raise InputError(
            f"{len(rows)} rows cannot show drift: give {_FEWEST_ROWS_TO_CHECK} or more"
        )
    return find_drift(run.state.policy.measured + run.setup.overruled, rows)
