"""The rows that a caller of `write` means by texts, records and named variables."""

from collections.abc import Iterable, Mapping
from typing import Any

from midas.data.cells import plain
from midas.data.columns import input_spec
from midas.data.inputs import missing_columns, read_inputs, readable
from midas.deploy.new_data import read_like
from midas.errors import InputError
from midas.prompt.template import Prompt
from midas.rows import Row
from midas.store.folder import StoredRun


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
    if run.config.program:
        # The program fills the variables that are no column.
        if not isinstance(given, dict):
            raise InputError("this run's program reads a row: give a dict of its columns")
        return Row(id=0, record=given, **read_inputs(prompt.inputs, given))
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
