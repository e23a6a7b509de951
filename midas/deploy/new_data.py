"""A table that a run has not seen: how it is read, and whether it keeps the run's rules."""

from pathlib import Path
from typing import Any

from midas.config.data import DataConfig
from midas.config.run import validated
from midas.data.loading import load_rows
from midas.deploy.deployment import Deployment
from midas.errors import InputError
from midas.store.folder import StoredRun
from midas.style.drift import Drift, find_drift

Data = DataConfig | str | Path | Any
"""A DataConfig; or a file, rows or a data frame with the same columns as the run's data."""

_INPUT_SETTINGS = ("input", "context", "passages", "choices")
_READ_BY = {*_INPUT_SETTINGS, "reference", "first_choice"}
_FEWEST_ROWS_TO_CHECK = 10


def read_like(run: StoredRun, source: Data, **columns: Any) -> DataConfig:
    """Another table, read as the run's own was, but for the settings in `columns`."""
    if isinstance(source, DataConfig):
        return source
    kept = run.config.data.model_dump(include=_READ_BY)
    return validated(DataConfig, kept | {"path": source} | columns)


def read_for(deployment: Deployment, data: DataConfig) -> DataConfig:
    """`data` as this deployment's prompt needs it.

    A rival run reads its own input columns, unless the user has named others.
    """
    if first := deployment.scored_by:
        usual, own = first.config.data, deployment.run.config.data
        kept = (name for name in _INPUT_SETTINGS if getattr(data, name) == getattr(usual, name))
        data = data.model_copy(update={name: getattr(own, name) for name in kept})
    return data


def check_style(run: StoredRun, data: DataConfig) -> Drift:
    rows = load_rows(data).rows
    if len(rows) < _FEWEST_ROWS_TO_CHECK:
        raise InputError(
            f"{len(rows)} rows cannot show drift: give {_FEWEST_ROWS_TO_CHECK} or more"
        )
    return find_drift(run.state.policy.measured, rows)
