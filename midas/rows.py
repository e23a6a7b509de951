"""A row of a user's table, and the parts that the table is split into."""

from midas.frozen import Frozen


class Row(Frozen):
    """One input with the outputs that the team wrote for it."""

    id: int
    input: str
    references: tuple[str, ...] = ()
    context: str = ""
    group: str = ""
    feedback: str = ""

    @property
    def reference(self) -> str:
        """The first reference, which is the one shown to models."""
        return self.references[0]


class Splits(Frozen):
    """Disjoint parts of the data, each in a seeded order whose every prefix is representative."""

    holdout: tuple[Row, ...]
    """Read for house rules and never scored."""
    train: tuple[Row, ...]
    dev: tuple[Row, ...]
    test: tuple[Row, ...]
    spare: tuple[Row, ...] = ()
    """Further rows that serve only as examples."""

    @property
    def examples(self) -> tuple[Row, ...]:
        """The rows that a prompt may show."""
        return self.holdout + self.train + self.spare
