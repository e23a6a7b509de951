"""Settings of the judge, of the metric `fields` and of the neural metrics."""

from typing import Literal

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    field_validator,
)

from midas.config.section import Section


class Dimension(Section):
    """One thing that the judge scores from 0 to 100, where 100 is best."""

    name: str = Field(pattern=r"^\S[^\n]*$")
    weight: PositiveFloat = 1.0
    description: str = ""


_PAPER_DIMENSIONS = [
    ("Core Meaning", 0.4, "the output says what the target says, with its key facts"),
    ("Unsupported Additions", 0.3, "100 if nothing is invented, 0 if much of it is"),
    ("Format & Style Fidelity", 0.3, "the same layout, labels, length and tone as the target"),
]


class JudgeConfig(Section):
    """What the Scorer agent looks at. Weights are scaled to sum to 1."""

    dimensions: list[Dimension] = Field(
        min_length=1,
        default_factory=lambda: [
            Dimension(name=name, weight=weight, description=description)
            for name, weight, description in _PAPER_DIMENSIONS
        ],
    )

    guide: str = ""
    """What outputs are judged against where a row has no reference."""

    @field_validator("dimensions")
    @classmethod
    def _names_differ(cls, dimensions: list[Dimension]) -> list[Dimension]:
        names = {dimension.name.lower() for dimension in dimensions} - {"explanation"}
        if len(names) < len(dimensions):
            raise ValueError("give each dimension its own name, and call none 'Explanation'")
        return dimensions


FieldKind = Literal["label", "boolean", "number", "exact", "list", "text"]


class FieldsConfig(Section):
    """How the metric `fields` weighs and compares the keys of a JSON answer."""

    model_config = ConfigDict(frozen=True)

    weights: dict[str, NonNegativeFloat] = {}
    """By top-level key. Left out: 1."""
    kinds: dict[str, FieldKind] = {}
    """By path, such as `customer.tier`. Left out: what the references' values show."""


class NeuralConfig(Section):
    """The models behind the neural metrics: Hugging Face ids or folders."""

    bertscore: str | None = None
    """Left out: an English model for English references, otherwise a multilingual one."""
    bertscore_layer: PositiveInt | None = None
    """Left out: the layer that bert-score lists for the model."""
    faithfulness: str = "facebook/bart-large-mnli"
    """A classifier with the label `entailment`."""
