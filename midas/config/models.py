"""Which model plays each role, and how it is reached."""

import re
from typing import Any, Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from midas.config.params import check_params, without_secrets
from midas.config.section import Section

Role = Literal["generator", "scorer", "critic", "patterns", "rewriter"]
ROLES: tuple[Role, ...] = get_args(Role)
EMBEDDED_PREFIX = "local/"
EMBEDDED_MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"
_MAKERS = {"gpt": "openai", "chatgpt": "openai", "o": "openai", "claude": "anthropic"}


class Price(Section):
    """Dollars per million tokens."""

    input: NonNegativeFloat
    output: NonNegativeFloat

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6


class ModelConfig(Section):
    """A model, its endpoint and its sampling settings."""

    model: str = Field(EMBEDDED_MODEL, min_length=1)
    api_base: str | None = None
    api_key_env: str | None = None
    price: Price | None = None
    max_concurrency: PositiveInt = 32
    requests_per_minute: PositiveInt | None = None
    tokens_per_minute: PositiveInt | None = None
    timeout: PositiveFloat = 120
    retries: NonNegativeInt = 6
    outage_minutes: NonNegativeFloat = 10
    context_window: PositiveInt | None = None
    temperature: NonNegativeFloat | None = None
    max_tokens: PositiveInt | None = None
    params: dict[str, Any] = {}

    @property
    def embedded(self) -> bool:
        return self.model.startswith(EMBEDDED_PREFIX)

    @property
    def provider(self) -> str:
        """The name before the slash; for a bare name such as gpt-4o, its maker or its family."""
        if "/" in self.model:
            return self.model.partition("/")[0]
        family = re.split("[^a-zA-Z]", self.model)[0]
        return _MAKERS.get(family, family)

    @property
    def endpoint(self) -> str:
        """The server, or for a hosted model its provider."""
        if self.api_base:
            return self.api_base.rstrip("/").removesuffix("/v1")
        return self.provider

    def inheriting(self, default: "ModelConfig") -> "ModelConfig":
        """These settings, with the gaps filled from `default` where that is safe."""
        own = self.model_dump(exclude_unset=True)
        inherited = default.model_dump(exclude_unset=True)
        merged = ModelConfig(**inherited | own)
        withheld: set[str] = set()
        # An endpoint given without a model is there to serve the models that the roles name.
        shared_endpoint = default.api_base and "model" not in inherited and not merged.embedded
        if merged.provider != default.provider and not shared_endpoint:
            withheld = {"api_base", "api_key_env", "price"}
        elif merged.endpoint != default.endpoint:
            withheld = {"api_key_env", "price"}
        elif merged.model != default.model:
            withheld = {"price"}
        if "api_key_env" in withheld:
            inherited["params"] = without_secrets(default.params)
            if "model" in inherited and merged.model != default.model:
                withheld |= {"params", "context_window"}
        return ModelConfig(**{key: inherited[key] for key in inherited.keys() - withheld} | own)

    # The config is stored in the run folder, so it must not be able to hold a key.
    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        looks_like_key = name and len(name) > 24 and name != name.upper()
        if name is not None and (looks_like_key or not name.isidentifier()):
            raise ValueError("give the name of an environment variable, not the key itself")
        return name

    @field_validator("api_base")
    @classmethod
    def _is_a_plain_url(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "http://unset")
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("give a URL such as http://127.0.0.1:8000/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("leave credentials and queries out of the URL, and use api_key_env")
        return url

    @field_validator("params")
    @classmethod
    def _may_be_stored_and_sent(cls, params: dict[str, Any]) -> dict[str, Any]:
        check_params(params, own_settings=cls.model_fields)
        return params


class ModelsConfig(Section):
    """The default model, and the roles that differ from it."""

    default: ModelConfig = ModelConfig()
    generator: ModelConfig | None = None
    scorer: ModelConfig | None = None
    critic: ModelConfig | None = None
    patterns: ModelConfig | None = None
    rewriter: ModelConfig | None = None

    def of(self, role: Role) -> ModelConfig:
        """The complete settings of a role. Without a rewriter, the critic does its work."""
        own: ModelConfig | None = getattr(self, role)
        if own is None:
            return self.of("critic") if role == "rewriter" else self.default
        return own.inheriting(self.default)

    def with_generator(self, other: ModelConfig) -> "ModelsConfig":
        """These models with another generator, which inherits from the old one as a role would."""
        roles = {role: self.of(role) for role in ROLES}
        return ModelsConfig(**roles | {"generator": other.inheriting(roles["generator"])})

    @model_validator(mode="after")
    def _replies_leave_room(self) -> Self:
        for role in ROLES:
            model = self.of(role)
            if model.context_window and (model.max_tokens or 0) >= model.context_window:
                raise ValueError(f"the {role}'s max_tokens fills its context_window: lower it")
        return self

    @field_validator("*", mode="before")
    @classmethod
    def _name_alone(cls, given: Any) -> Any:
        return {"model": given} if isinstance(given, str) else given
