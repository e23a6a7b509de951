"""A row of a user's table, and the parts that the table is split into."""

from typing import Any

from pydantic import Field

from midas.frozen import Frozen


class Row(Frozen):
    """One input with the outputs that the team wrote for it."""

    id: int
    input: str
    references: tuple[str, ...] = ()
    context: str = ""
    group: str = ""
    feedback: str = ""
    variables: dict[str, str] = {}
    """The text of each column that the prompt names."""
    history: tuple[dict[str, str], ...] = ()
    """The chat turns before the input."""
    record: dict[str, Any] = {}
    """All of its columns, kept only where the user's own code reads them."""
    labels: tuple[str, ...] = Field((), exclude_if=lambda names: not names)
    """The columns and paths of `record` that hold its reference or its feedback."""

    def __hash__(self) -> int:
        return hash((self.id, self.input))

    @property
    def reference(self) -> str:
        """The first reference, which is the one shown to models. Empty without labels."""
        return self.references[0] if self.references else ""


class Splits(Frozen):
    """Disjoint parts of the data, each in a seeded order whose every prefix is representative."""

    holdout: tuple[Row, ...]
    """Read for house rules."""
    train: tuple[Row, ...]
    dev: tuple[Row, ...]
    test: tuple[Row, ...]
    spare: tuple[Row, ...] = ()
    """Further rows, for examples and for finding errors."""

    @property
    def examples(self) -> tuple[Row, ...]:
        """The rows that a prompt may show."""
        return self.holdout + self.train + self.spare
