"""A table that a run has not seen: how it is read, and whether it keeps the run's rules."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from midas.config.data import DataConfig
from midas.config.run import validated
from midas.data.cells import plain
from midas.data.columns import input_spec
from midas.data.inputs import missing_columns, readable
from midas.data.loading import load_rows
from midas.errors import InputError
from midas.prompt.template import Prompt
from midas.rows import Row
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
    return filling(run.result.prompt, source)


def read_by_rival(rival: StoredRun, own: StoredRun, data: DataConfig) -> DataConfig:
    """Another run reads its own input columns, unless the user has named others."""
    usual, theirs = own.config.data, rival.config.data
    kept = (name for name in _INPUT_SETTINGS if getattr(data, name) == getattr(usual, name))
    changed = {name: getattr(theirs, name) for name in kept}
    return filling(rival.result.prompt, data.model_copy(update=changed))


def filling(prompt: Prompt, data: DataConfig, *, whole_rows: bool = False) -> DataConfig:
    """`data`, read so that its rows fill this prompt."""
    spec = prompt.inputs
    if spec.get("context") and not data.context:
        data = data.model_copy(update={"context": "context"})
    if chat := spec.get("chat"):
        data = data.with_system_turns(chat["keeps_system"])
    return data.filling(list(spec.get("variables", ())), whole_rows=whole_rows)


def rows_of(run: StoredRun, given: Iterable[tuple[Any, Any]]) -> list[Row]:
    """A row for each text or record, with its context. Only what the prompt uses is read."""
    return [
        _row(run, _plain(each), readable(plain(context))).but(id=at)
        for at, (each, context) in enumerate(given)
    ]


def with_variables(prompt: Prompt, text: Any, variables: Mapping[str, Any]) -> dict[str, Any]:
    """One record of what `write` was given. A text goes to the one column that is left."""
    given = _plain(text)
    if given is None or isinstance(given, dict):
        return (given or {}) | dict(variables)
    left = missing_columns(prompt.inputs | {"context": None}, variables) if prompt.inputs else []
    return {left[0] if len(left) == 1 else "input": given, **variables}


def _row(run: StoredRun, given: Any, context: str) -> Row:
    prompt = run.result.prompt
    if given is None:
        return Row(id=0, input="")
    if isinstance(given, dict) and not prompt.inputs:
        # A run from release 0.1 knows its columns only from its config.
        prompt = prompt.but(inputs=input_spec(read_like(run, [given])))
    if isinstance(given, dict) and context:
        # The context is given whole, so the columns that it is made from are not needed.
        row = prompt.but(inputs=prompt.inputs | {"context": None}).row(given)
        return row.but(context=context)
    return prompt.row(given, context)


def _plain(given: Any) -> Any:
    """A data frame's row is a record: as text, it would show its labels to the model."""
    for method in ("to_dict", "_asdict", "model_dump"):
        if hasattr(given, method):
            return plain(getattr(given, method)())
    return plain(dict(given) if isinstance(given, Mapping) else given)


def check_style(run: StoredRun, data: DataConfig) -> Drift:
    rows = load_rows(data).rows
    if len(rows) < _FEWEST_ROWS_TO_CHECK:
        raise InputError(
            f"{len(rows)} rows cannot show drift: give {_FEWEST_ROWS_TO_CHECK} or more"
        )
    return find_drift(run.state.policy.measured, rows)
