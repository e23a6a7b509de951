"""The whole config of a run, and reading it from YAML."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import yaml
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError, field_validator

from midas.config.data import DataConfig, SplitSizes
from midas.config.metrics import FieldsConfig, JudgeConfig, NeuralConfig
from midas.config.models import EMBEDDED_PREFIX, ModelsConfig
from midas.config.prompt import AgentPrompts, PromptSource
from midas.config.section import Section
from midas.config.strategies import (
    BUILT_IN,
    CrispoConfig,
    FewShotConfig,
    MidasConfig,
    OproConfig,
    RaceConfig,
    SuffixConfig,
    ZeraConfig,
)
from midas.errors import InputError, suggest

SectionT = TypeVar("SectionT", bound=Section)
MetricSpec = str | Callable[..., Any]
ActorKind = Literal["evaluator", "generator", "scorer", "critic", "patterns", "gateway", "neural"]
_TYPE_NAMES = ("str", "callable", "PromptFile")


class BudgetConfig(Section):
    """Caps on a run. The first one reached ends the search."""

    calls: PositiveInt | None = None
    tokens: PositiveInt | None = None
    usd: PositiveFloat | None = None
    minutes: PositiveFloat | None = None


class RayConfig(Section):
    """The cluster to join, and how many actors of each kind run on it."""

    address: str | None = None
    replicas: dict[ActorKind, PositiveInt] = {}
    resources: dict[ActorKind, dict[str, float]] = {}

    @field_validator("address")
    @classmethod
    def _is_not_a_client_url(cls, address: str | None) -> str | None:
        if address and "://" in address:
            raise ValueError(
                "run on a node of the cluster, or through `ray job submit`, with 'auto'"
            )
        return address


class Config(Section):
    """Everything that a run needs. Only `data` is required."""

    data: DataConfig
    splits: SplitSizes = Field(default_factory=SplitSizes)
    models: ModelsConfig = Field(default_factory=ModelsConfig)
    strategy: str | Callable[..., Any] = "race"
    objective: MetricSpec | dict[MetricSpec, PositiveFloat] = "auto"
    metrics: list[MetricSpec] = []
    prompt: PromptSource | None = None
    keep: list[str] = []
    agent_prompts: AgentPrompts = Field(default_factory=AgentPrompts)
    answer_tag: str | None = Field(None, pattern=r"^[\w-]+$")
    rules: list[str] = []
    policy: Path | None = None
    start_from: Path | None = None
    learn_from: Path | None = None
    add: Path | None = None
    program: str | Callable[..., Any] | None = None
    budget: BudgetConfig = Field(default_factory=BudgetConfig)
    final_test: bool = True
    seed: int = 0
    split_seed: int | None = None
    out: Path | None = None
    ray: RayConfig = Field(default_factory=RayConfig)
    judge: JudgeConfig = Field(default_factory=JudgeConfig)
    fields: FieldsConfig = Field(default_factory=FieldsConfig)
    neural: NeuralConfig = Field(default_factory=NeuralConfig)
    race: RaceConfig = Field(default_factory=RaceConfig)
    midas: MidasConfig = Field(default_factory=MidasConfig)
    crispo: CrispoConfig = Field(default_factory=CrispoConfig)
    opro: OproConfig = Field(default_factory=OproConfig)
    zera: ZeraConfig = Field(default_factory=ZeraConfig)
    few_shot: FewShotConfig = Field(default_factory=FewShotConfig)
    suffix: SuffixConfig | None = None

    @field_validator("strategy")
    @classmethod
    def _is_known(cls, strategy: Any) -> Any:
        if isinstance(strategy, str) and ":" not in strategy and strategy not in BUILT_IN:
            raise ValueError(f"'{strategy}' is unknown; {suggest(strategy, BUILT_IN)}")
        return strategy

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a YAML file. Paths in it are relative to the file."""
        return cls.parse(read_settings(Path(path)))

    @classmethod
    def parse(cls, settings: dict[str, Any]) -> Self:
        return validated(cls, settings)


def validated(kind: type[SectionT], settings: Any) -> SectionT:
    """Settings of a kind, or an error that reports the mistake in one line."""
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        raise InputError(_describe_mistake(error)) from None


def _describe_mistake(error: ValidationError) -> str:
    """The first thing wrong with some settings, and where it is."""
    errors = error.errors()
    # Each branch of a union has its own complaint, and the one that got furthest is the best.
    branches = [each for each in errors if _keys(each["loc"])[:1] == _keys(errors[0]["loc"])[:1]]
    first = max(branches, key=lambda each: len(_keys(each["loc"])))
    where = ".".join(_keys(first["loc"]))
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "model_type":
        message = "give keys and values under it"
    if first["type"] == "literal_error":
        choices = first["ctx"]["expected"].split("'")[1::2]
        message = f"'{first['input']}' is unknown; {suggest(str(first['input']), choices)}"
    return f"config: {where}: {message}" if where else f"config: {message}"


def _keys(location: tuple[int | str, ...]) -> list[str]:
    """Pydantic lists the branches of a union among the keys."""
    return [str(part) for part in location if "[" not in str(part) and part not in _TYPE_NAMES]


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a YAML file, with its relative paths made absolute."""
    try:
        settings = yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read the config {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}," if mark else ""
        raise InputError(
            f"{path}{where} is not valid YAML; put text with colons or braces in double quotes"
        ) from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} holds no settings; `midas init DATA` writes a config")
    # A section whose lines are all commented out reads as null.
    settings = {
        key: value
        for key, value in settings.items()
        if value is not None or key not in Config.model_fields
    }
    folder = path.resolve().parent
    _anchor(settings, ("policy", "start_from", "learn_from", "add", "out"), folder)
    agents = settings.get("agent_prompts")
    for source in (settings.get("prompt"), *(agents.values() if isinstance(agents, dict) else ())):
        _anchor(source, ("file",), folder)
    _anchor(settings.get("data"), ("path", "rows", "train", "dev", "test"), folder)
    _anchor_model_folders(settings.get("models"), folder)
    return settings


def _anchor(section: Any, keys: tuple[str, ...], folder: Path) -> None:
    for key in keys if isinstance(section, dict) else ():
        if isinstance(section.get(key), str):
            section[key] = folder / Path(section[key]).expanduser()


def _anchor_model_folders(models: Any, folder: Path) -> None:
    for role, settings in models.items() if isinstance(models, dict) else ():
        owner, key = (settings, "model") if isinstance(settings, dict) else (models, role)
        name = str(owner.get(key))
        beside = folder / name.removeprefix(EMBEDDED_PREFIX)
        if name.startswith(EMBEDDED_PREFIX) and beside.is_dir():
            owner[key] = f"{EMBEDDED_PREFIX}{beside}"
