"""The way to one role's model, and a call as the request that this model accepts."""

from typing import Any

from pydantic import SecretStr

from midas.config.models import ModelConfig, Price, Role
from midas.errors import InputError
from midas.frozen import Frozen
from midas.llm.calls import Call, ChatMessage, ModelInfo, Sampling
from midas.llm.catalog import is_ollama
from midas.llm.credentials import Credentials, key_in, read_credentials
from midas.llm.quirks import Quirks
from midas.llm.sizes import fewest_tokens, likely_input_tokens, most_tokens
from midas.llm.wire import Describe, Send
from midas.mailbox import Failure, Mailbox

# The embedded model queues requests, and no network stands between that could hang.
_EMBEDDED_TIMEOUT = 24 * 3600
# Only the dispatcher may repeat a request or set its limit, or the budget would not know.
_TAKEN_OVER = ("max_completion_tokens", "max_retries", "num_retries")


class Route(Frozen):
    """A role's model with all that is needed to call it."""

    model: ModelConfig
    info: ModelInfo
    credentials: Credentials = Credentials()

    @property
    def key(self) -> SecretStr | None:
        return self.credentials.key

    @property
    def server(self) -> str:
        """What roles have in common when they share slots. Providers count them by model."""
        hosted = not (self.model.api_base or self.model.embedded or self.credentials.moved)
        return self.model.model if hosted else self.model.endpoint

    def dearest_price(self, input_tokens: int) -> Price | None:
        prices = self.info.dearest_prices
        if not prices:
            return self.info.price
        return prices[max(above for above in prices if above <= input_tokens)]


async def describe(
    model: ModelConfig, gateway: Mailbox, credentials: Credentials | None = None
) -> ModelInfo:
    """What litellm knows of a model, overridden by the config."""
    info = await gateway.ask(Describe(model=model, credentials=credentials or Credentials()))
    if isinstance(info, Failure):
        raise InputError(info.message)
    given = {"context_window": model.context_window, "price": model.price}
    return info.model_copy(update={name: value for name, value in given.items() if value})


async def find_routes(models: dict[Role, ModelConfig], gateway: Mailbox) -> dict[Role, Route]:
    """The route of each role, by this process's environment."""
    routes = {}
    for role, model in models.items():
        credentials = read_credentials(model)
        info = await describe(model, gateway, credentials)
        here = [name for name in info.key_variables if credentials.variables.get(name)]
        if credentials.key is None and (here or info.key_missing):
            key = key_in((here or info.key_variables)[0], model)
            credentials = credentials.model_copy(update={"key": key})
        routes[role] = Route(model=model, info=info, credentials=credentials)
    return routes


def sampling(route: Route, quirks: Quirks) -> Sampling:
    """What the generator's requests say by now."""
    model, info = route.model, route.info
    renamed = "max_tokens" in quirks.refused and info.limit_name == "max_tokens"
    return Sampling(
        temperature=(model.temperature or 0) if _takes_temperature(route, quirks) else None,
        limit_name="max_completion_tokens" if renamed else info.limit_name,
        reasoning_room=info.thinking_budget + quirks.reasoning_room,
        fixed_limit=model.params.get("max_completion_tokens"),
    )


def output_limit(call: Call, route: Route, quirks: Quirks, room: int) -> int:
    """The reply's length, and as much of the room to reason as the model has space for."""
    if fixed := route.model.params.get("max_completion_tokens"):
        return int(fixed)
    wanted = call.max_tokens + route.info.thinking_budget + room
    if wanted > call.max_tokens:
        wanted = min(wanted, route.info.most_output_tokens or wanted)
        for window in filter(None, (route.info.context_window, quirks.window)):
            wanted = min(wanted, window - likely_input_tokens(call.messages) * 5 // 4)
    return max(wanted, call.max_tokens)


def prepare(
    call: Call, route: Route, quirks: Quirks, limit: int, *, marked: bool, slots: int | None
) -> Send:
    """`marked` asks the provider to cache the fixed messages, and `slots` the gateway to queue."""
    model, messages = route.model, call.messages
    renamed = "max_tokens" in quirks.refused or "max_completion_tokens" in model.params
    limit_name = "max_completion_tokens" if renamed else "max_tokens"
    arguments: dict[str, Any] = {
        **{name: value for name, value in model.params.items() if name not in _TAKEN_OVER},
        "model": litellm_name(model),
        "api_base": model.api_base,
        "timeout": _EMBEDDED_TIMEOUT if model.embedded else model.timeout,
        limit_name: limit,
    }
    if _takes_temperature(route, quirks):
        arguments["temperature"] = call.temperature
    if is_ollama(model):
        # Left alone, Ollama drops the oldest turns of a long request, which are the examples.
        arguments["num_ctx"] = route.info.context_window
        arguments["extra_body"] = {"truncate": False} | arguments.get("extra_body", {})
    if "system" in quirks.refused:
        messages = _without_system_role(messages)
    if model.embedded and call.opening:
        messages = [*messages, ChatMessage(role="assistant", content=call.opening)]
    if model.embedded and call.closing:
        arguments["stop"] = [call.closing]
    price = route.info.price
    return Send(
        messages=messages,
        arguments=arguments,
        credentials=route.credentials,
        cached_messages=call.fixed_messages if marked and "system" not in quirks.refused else 0,
        slots=(route.server, slots) if slots else None,
        listed_price=bool(price and price.output and not model.price),
    )


def litellm_name(model: ModelConfig) -> str:
    """litellm's `ollama/` flattens the turns into one text, and `ollama_chat/` does not."""
    return f"ollama_chat/{model.model.partition('/')[2]}" if is_ollama(model) else model.model


def too_long(call: Call, route: Route) -> Failure | None:
    """Some servers cut a long request without a word, so a row that cannot fit is not sent."""
    window = route.info.context_window
    if call.role != "generator" or not window or most_tokens(call.messages) <= window:
        return None
    if (least := fewest_tokens(call.messages)) <= window:
        return None
    message = f"a request of over {least:,} tokens exceeds the context of {window:,}"
    return Failure(kind="too_long", message=message)


def _takes_temperature(route: Route, quirks: Quirks) -> bool:
    return route.info.takes_temperature and "temperature" not in quirks.refused


def _without_system_role(messages: list[ChatMessage]) -> list[ChatMessage]:
    """The system's words become the user's. Such models also insist that turns alternate."""
    turns: list[ChatMessage] = []
    for message in messages:
        role, text = "user" if message["role"] == "system" else message["role"], message["content"]
        if turns and turns[-1]["role"] == role:
            text = f"{turns.pop()['content']}\n\n{text}"
        turns.append(ChatMessage(role=role, content=text))
    return turns
