"""Where the rows come from and how they are split."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, NonNegativeInt, PositiveInt, PrivateAttr, model_validator

from midas.config.section import Section


def _records_of_frame(source: Any) -> Any:
    if hasattr(source, "to_dicts"):
        return source.to_dicts()
    if hasattr(source, "to_pylist"):
        return source.to_pylist()
    if hasattr(source, "to_dict"):
        return source.to_dict(orient="records")
    return source


Source = Annotated[Path | list[dict[Any, Any]], BeforeValidator(_records_of_frame)]
"""A file, or records in memory: a list of dicts, or a pandas, Polars or Arrow table."""


@dataclass(frozen=True)
class Needs:
    """What a run asks of its rows, which follows from its prompt and code, not from `data`."""

    variables: tuple[str, ...] = ()
    whole_rows: bool = False
    system_turns: bool | None = None


class DataConfig(Section):
    """The table, and the columns or templates that make a row of it."""

    path: Source | None = None
    rows: Source | None = None
    train: Source | None = None
    dev: Source | None = None
    test: Source | None = None
    input: str = "input"
    reference: str | list[str] | dict[str, str] | None = "reference"
    context: str | None = None
    passages: PositiveInt | None = None
    choices: list[str] = []
    first_choice: NonNegativeInt | None = None
    group: str | None = None
    feedback: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    _needs: Needs = PrivateAttr(default=Needs())

    @property
    def needs(self) -> Needs:
        return self._needs

    def filling(self, variables: Sequence[str], *, whole_rows: bool = False) -> Self:
        """A copy whose rows have these columns or paths as variables, and perhaps their record."""
        return self._needing(variables=tuple(dict.fromkeys(variables)), whole_rows=whole_rows)

    def with_system_turns(self, kept: bool) -> Self:
        """A copy whose chat rows keep or drop their system message, as an earlier table's did.

        Otherwise it is dropped where all the rows of the main table share it.
        """
        return self._needing(system_turns=kept)

    def unlabelled(self) -> Self:
        """A copy whose rows have no references."""
        return self.model_copy(update={"reference": None})

    def _needing(self, **changes: Any) -> Self:
        copy = self.model_copy()
        copy._needs = replace(self._needs, **changes)
        return copy

    @property
    def source(self) -> Path | list[dict[Any, Any]]:
        """The main table, under whichever of its three names it was given."""
        return next(each for each in (self.path, self.rows, self.train) if each is not None)

    @model_validator(mode="after")
    def _one_main_table(self) -> Self:
        if sum(each is not None for each in (self.path, self.rows, self.train)) != 1:
            raise ValueError("give exactly one of 'path', 'rows' and 'train'")
        return self


class SplitSizes(Section):
    """Rows in each split. What is left out grows with the data."""

    holdout: NonNegativeInt | None = None
    train: PositiveInt | None = None
    dev: PositiveInt | None = None
    test: PositiveInt | None = None
    spare: NonNegativeInt = 2000
