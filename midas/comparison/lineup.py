"""The models of a comparison, with their settings and prices, checked before anything is paid."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from midas.config.models import ROLES, ModelConfig, ModelsConfig, Price
from midas.config.run import Config, validated
from midas.errors import InputError, suggest
from midas.llm.catalog import known_info
from midas.llm.gateway import Gateway
from midas.llm.route import find_routes
from midas.runtime.workers import check_models

ModelSpec = str | Mapping[str, Any] | ModelConfig
PriceSpec = Price | Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Entrant:
    """A generator. The other roles are the same for all, so that one judge scores every model."""

    name: str
    roles: ModelsConfig
    price: Price

    @property
    def folder(self) -> str:
        return _folder(self.name)


@dataclass(frozen=True)
class Lineup:
    present: Entrant
    """One of `entrants`, if it is to be optimised too."""
    entrants: tuple[Entrant, ...]

    @classmethod
    async def of(
        cls, config: Config, models: Sequence[ModelSpec], prices: Mapping[str, PriceSpec]
    ) -> Self:
        if isinstance(models, str) or not models:
            raise InputError("give the models as a list, with at least one")
        given = [_settings(spec, config.models) for spec in models]
        folders = [_folder(model.model) for model in given]
        for model, folder in zip(given, folders, strict=True):
            if folders.count(folder) > 1:
                raise InputError(f"{model.model} would share a folder with another: list it once")
        roles = config.models
        if "model" not in roles.of("generator").model_fields_set:
            roles = roles.model_copy(update={"default": given[0].inheriting(roles.default)})
        lineups = [roles.with_generator(model) for model in (ModelConfig(), *given)]
        in_use, *others = [await _entrant(each, config) for each in _with_prices(lineups, prices)]
        return cls(next((e for e in others if _same(e, in_use)), in_use), tuple(others))


def _folder(model: str) -> str:
    return re.sub(r"[^a-z0-9.]+", "-", model.lower())[-100:].strip("-.") + "-optimised"


def _settings(spec: ModelSpec, configured: ModelsConfig) -> ModelConfig:
    """A bare name has the endpoint and the price that the config gives that model in any role."""
    if not isinstance(spec, str):
        model = validated(ModelConfig, spec)
        if "model" not in model.model_fields_set:
            raise InputError("each model's settings need its name, under 'model'")
        return model
    generator = configured.of("generator")
    known = [configured.default, *map(configured.of, ROLES)]
    named = next((each for each in known if each.model == spec), None)
    reach = {"api_base", "api_key_env", "price"} if named and spec != generator.model else set()
    taken = named.model_dump(include=reach, exclude_unset=True) if named else {}
    return validated(ModelConfig, taken | {"model": spec})


def _with_prices(
    lineups: Sequence[ModelsConfig], prices: Mapping[str, PriceSpec]
) -> list[ModelsConfig]:
    """A price holds in every role that its model plays, so that a cap in dollars counts it."""
    used = sorted({each.of(role).model for each in lineups for role in ROLES})
    if unused := next((name for name in prices if name not in used), None):
        raise InputError(
            f"a price is given for '{unused}', which is not used; {suggest(unused, used)}"
        )

    def priced(model: ModelConfig) -> ModelConfig:
        if model.model not in prices:
            return model
        return model.model_copy(update={"price": validated(Price, prices[model.model])})

    return [ModelsConfig(**{role: priced(each.of(role)) for role in ROLES}) for each in lineups]


async def _entrant(roles: ModelsConfig, config: Config) -> Entrant:
    generator = roles.of("generator")
    check_models({"generator": generator}, config.ray)
    if not (generator.api_base or generator.embedded):
        # Only litellm knows which key a provider needs.
        await find_routes({"generator": generator}, Gateway())
    if (price := known_info(generator).price) is None:
        raise InputError(
            f"the price of {generator.model} is unknown: give --price {generator.model}=IN,OUT "
            "in dollars per million tokens"
        )
    return Entrant(generator.model, roles, price)


def _same(one: Entrant, other: Entrant) -> bool:
    first, second = (
        each.roles.of("generator").model_dump(exclude={"price"}) for each in (one, other)
    )
    return first == second
