"""The settings of each search strategy. The papers' values are the defaults."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from midas.config.section import Section

BUILT_IN = {
    "race": "midas.strategies.race.search:race",
    "midas": "midas.strategies.midas:midas",
    "crispo": "midas.strategies.crispo:crispo",
    "opro": "midas.strategies.crispo:opro",
    "zera": "midas.strategies.zera:zera",
    "zero-shot": "midas.strategies.baselines:zero_shot",
    "few-shot": "midas.strategies.baselines:few_shot",
}


class RaceConfig(Section):
    """The default search. The three switches turn off one of its parts each."""

    rules: bool = True
    examples: bool = True
    racing: bool = True
    critics: NonNegativeInt = 4
    patience: PositiveInt = 12
    max_prompt_tokens: PositiveInt = 800
    spend: float = Field(1.0, gt=0, le=1)
    """The share of the budget that it plans to use."""


class MidasConfig(Section):
    iterations: PositiveInt = 30
    candidates: PositiveInt = 3
    subset: PositiveInt = 25
    history: PositiveInt = 5
    cases: PositiveInt = 5


class OproConfig(Section):
    iterations: PositiveInt = 100
    candidates: PositiveInt = 3
    history: PositiveInt = 10
    task_examples: NonNegativeInt = 2
    dev_every: PositiveInt = 5
    shots: NonNegativeInt = 0


class CrispoConfig(OproConfig):
    cases: PositiveInt = 10
    critique: bool = True
    reasoning: bool = True
    flexible_template: bool = True
    aspects: Literal["free", "predefined", "none"] | list[str] = "free"


class ZeraConfig(Section):
    iterations: PositiveInt = 30
    rows: PositiveInt = 5
    good_enough: float = 80


class FewShotConfig(Section):
    k: PositiveInt = 3
    embedding: str | None = None
    """A Hugging Face model that measures similarity; left out, shared words do."""


class SuffixConfig(Section):
    """Automatic suffix tuning, after the strategy."""

    metrics: list[str] = Field(min_length=1)
    seed: str = "Say only what the input supports."
    iterations: PositiveInt = 20
    candidates: PositiveInt = 3
    full: bool = False
    """The paper's baseline: tune the prompt together with its suffix."""
