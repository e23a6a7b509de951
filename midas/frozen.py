"""The base of every message and record."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """An immutable, typed value."""

    # Each actor uses few of the types, so building their validators late shortens its start.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
