"""The base of every section of the config."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    """Settings whose unknown keys are errors that name the nearest valid key."""

    # A key pasted into the wrong field must not come back in the error's text.
    model_config = ConfigDict(
        extra="forbid", defer_build=True, hide_input_in_errors=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                nearest = get_close_matches(str(key), cls.model_fields, n=1, cutoff=0)[0]
                raise ValueError(f"unknown key '{key}'; the nearest valid key is '{nearest}'")
        return given
