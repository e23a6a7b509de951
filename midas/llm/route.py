"""The way to one role's model: its key, its price, and what it has turned out to refuse."""

import os
import re
from dataclasses import dataclass, field
from typing import Any

from pydantic import SecretStr

from midas.config.models import ModelConfig, Role
from midas.errors import InputError
from midas.frozen import Frozen
from midas.llm.calls import Call, ChatMessage, Cost, ModelInfo
from midas.llm.sizes import fewest_tokens, most_tokens
from midas.llm.sizes import likely_input_tokens as likely_input_tokens
from midas.llm.wire import Describe, Send
from midas.mailbox import Failure, Mailbox

# Without it, litellm would send the provider's own key to whatever api_base names.
NO_KEY = "no-key"
_REASONING_ROOM = (2048, 8192, 24576)
_OUTPUT_LIMIT_NAMED = re.compile(r"max_tokens|completion")
# The embedded model queues requests, and no network stands between that could hang.
_EMBEDDED_TIMEOUT = 24 * 3600


class Route(Frozen):
    """A role's model with all that is needed to call it."""

    model: ModelConfig
    info: ModelInfo
    key: SecretStr | None = None


def _key_in(variable: str, model: ModelConfig) -> SecretStr:
    if key := os.environ.get(variable, "").strip():
        return SecretStr(key)
    raise InputError(f"{model.model} needs a key: set the environment variable {variable}")


def configured_key(model: ModelConfig) -> SecretStr | None:
    """The key that the config asks for, or None to use the provider's usual variable."""
    if model.api_key_env:
        return _key_in(model.api_key_env, model)
    return SecretStr(NO_KEY) if model.api_base else None


async def describe(model: ModelConfig, gateway: Mailbox) -> ModelInfo:
    """What litellm knows of a model, overridden by the config."""
    info = await gateway.ask(Describe(model=model))
    if isinstance(info, Failure):
        raise InputError(info.message)
    given = {"context_window": model.context_window, "price": model.price}
    return info.model_copy(update={name: value for name, value in given.items() if value})


async def find_routes(models: dict[Role, ModelConfig], gateway: Mailbox) -> dict[Role, Route]:
    """The route of each role. Keys are read here, so a cluster's nodes need none."""
    routes = {}
    for role, model in models.items():
        info, key = await describe(model, gateway), configured_key(model)
        here = [name for name in info.key_variables if os.environ.get(name)]
        if key is None and (here or info.key_missing):
            key = _key_in((here or info.key_variables)[0], model)
        routes[role] = Route(model=model, info=info, key=key)
    return routes


@dataclass
class Quirks:
    """How requests to one model must differ from the usual ones, as its replies have shown."""

    refused: set[str] = field(default_factory=set)
    reasoning_room: int = 0
    most_room: int = _REASONING_ROOM[-1]

    def learn_refusal(self, failure: Failure, send: Send) -> bool:
        """Stop sending the parameter that a failure names. False if we did not send it."""
        named = {"temperature": "temperature", "max_tokens": "max_completion_tokens"}
        blamed = {name for name, sign in named.items() if sign in failure.message}
        self.refused |= blamed
        return bool(blamed & send.arguments.keys())

    def make_room_to_reason(self, room_tried: int) -> bool:
        """Allow more output than a request that was cut off had. False if there is no more."""
        larger = [room for room in _REASONING_ROOM if room_tried < room <= self.most_room]
        self.reasoning_room = max([self.reasoning_room, *larger[:1]])
        return bool(larger)

    def give_up_room(self, failure: Failure, room_tried: int) -> bool:
        """Go back a step if the model cannot write that much. False if that was not the cause."""
        smaller = [room for room in _REASONING_ROOM if room < room_tried]
        if not (smaller and _OUTPUT_LIMIT_NAMED.search(failure.message)):
            return False
        self.reasoning_room = self.most_room = min(self.most_room, smaller[-1])
        return True

    def output_limit(self, call: Call) -> int:
        return call.max_tokens + self.reasoning_room


def prepare(call: Call, route: Route, quirks: Quirks) -> Send:
    """A call as the request that this model accepts."""
    model, messages = route.model, call.messages
    limit_name = "max_completion_tokens" if "max_tokens" in quirks.refused else "max_tokens"
    arguments: dict[str, Any] = {
        **model.params,
        "model": model.model,
        "api_base": model.api_base,
        "timeout": _EMBEDDED_TIMEOUT if model.embedded else model.timeout,
        limit_name: quirks.output_limit(call),
    }
    if "temperature" not in quirks.refused:
        arguments["temperature"] = call.temperature
    if model.embedded and call.opening:
        messages = [*messages, ChatMessage(role="assistant", content=call.opening)]
    if model.embedded and call.closing:
        arguments["stop"] = [call.closing]
    return Send(messages=messages, arguments=arguments, key=route.key)


def too_long(call: Call, route: Route) -> Failure | None:
    """Some servers cut a long request without a word, so a row that cannot fit is not sent."""
    window = route.info.context_window
    if call.role != "generator" or not window or most_tokens(call.messages) <= window:
        return None
    if (least := fewest_tokens(call.messages)) <= window:
        return None
    message = f"a request of over {least:,} tokens exceeds the context of {window:,}"
    return Failure(kind="too_long", message=message)


def worst_cost(send: Send, info: ModelInfo) -> Cost:
    return Cost.of_call(most_tokens(send.messages), send.output_limit, info.price)
