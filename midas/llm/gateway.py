"""The one place that calls litellm. Importing it is slow, so only gateways do."""

import asyncio
import os
import threading
import warnings
from contextlib import suppress
from functools import cache, partial
from typing import Any

from midas.config.models import EMBEDDED_PREFIX, ModelConfig
from midas.config.params import filled, without_secrets
from midas.errors import MidasError
from midas.llm.calls import Completion, ModelInfo
from midas.llm.catalog import known_info
from midas.llm.credentials import NO_KEY, Credentials, revealed
from midas.llm.failures import classify
from midas.llm.prompt_cache import with_mark
from midas.llm.queue import SlotQueue
from midas.llm.responses import read_response
from midas.llm.route import litellm_name
from midas.llm.wire import Describe, Load, Send
from midas.mailbox import Failure, Responder

_ACCOUNT_HEADERS = {
    "OPENAI_ORGANIZATION": "OpenAI-Organization",
    "OPENAI_ORG_ID": "OpenAI-Organization",
    "OPENAI_PROJECT_ID": "OpenAI-Project",
}
_AZURE_SIGN_INS = (
    "AZURE_OPENAI_API_KEY",
    "AZURE_AD_TOKEN",
    "AZURE_OPENAI_AD_TOKEN",
    "AZURE_CLIENT_ID",
)
# A limit that no default equals, so that it can be found again under the provider's name for it.
_TRACER = 1009
_STARTING = threading.Lock()


def _import_litellm() -> Any:
    # Otherwise the import downloads a price list and reads a .env file that may not be ours.
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    # litellm's types for Gemini make pydantic warn on the first call.
    warnings.filterwarnings("ignore", ".* TypedDict class .* using the `ReadOnly` qualifier")
    import litellm

    litellm.suppress_debug_info = True
    return litellm


@cache
def _shared_loop(_process: int) -> asyncio.AbstractEventLoop:
    """litellm's connections and logging belong to one event loop, and a program may have many."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="midas-litellm", daemon=True).start()
    return loop


class Gateway(Responder):
    """Makes single attempts, and turns each exception into a message that can cross processes."""

    def __init__(self) -> None:
        super().__init__({Describe: self._describe, Load: self._load, Send: self._send})
        with _STARTING:
            self._litellm = _import_litellm()
        self._owns_process = False
        self._adopted: list[Credentials] = []
        self._queues: dict[tuple[str, int], SlotQueue] = {}
        self._key_unless_given = cache(self._own_key)

    def take_over_process(self) -> None:
        """In an actor, the environment and litellm's settings are ours to change."""
        self._owns_process = True
        # We ask for each reply's price once. Working it out unasked is a third of litellm's work.
        self._litellm.Logging.response_cost_calculator = lambda *_, **__: None

    def _adopt(self, credentials: Credentials) -> None:
        if self._owns_process and credentials not in self._adopted:
            self._adopted.append(credentials)
            credentials.adopt()

    async def _describe(self, request: Describe) -> ModelInfo | Failure:
        model = request.model
        self._adopt(request.credentials)
        try:
            info = (
                await asyncio.to_thread(known_info, model) if model.embedded else known_info(model)
            )
        except MidasError as error:
            return Failure(kind="fatal", message=str(error))
        if model.embedded:
            return info
        try:
            found = self._litellm.get_llm_provider(litellm_name(model), api_base=model.api_base)
        except self._litellm.BadRequestError:
            remedy = f"write it as provider/model, such as openai/{model.model.split('/')[-1]}"
            message = f"no provider is known for '{model.model}': {remedy}"
            return Failure(kind="fatal", message=message)
        name, provider = found[:2]
        facts = self._keys(model, provider) | self._what_is_sent(model, name, provider)
        return info.model_copy(update=facts)

    async def _load(self, request: Load) -> None:
        from midas.llm.embedded_provider import load

        await load(request.model.model.removeprefix(EMBEDDED_PREFIX))

    def _keys(self, model: ModelConfig, provider: str) -> dict[str, Any]:
        environment = self._litellm.validate_environment(model.model)
        absent = [] if environment["keys_in_environment"] else environment["missing_keys"]
        missing = [name for name in absent if name.endswith("_API_KEY")]
        signs_in = provider.startswith("azure") and (
            model.params.keys() & {"azure_ad_token", "client_id"}
            or any(map(os.environ.get, _AZURE_SIGN_INS))
        )
        return {
            "key_variables": (*missing, f"{provider.upper()}_API_KEY"),
            "key_missing": bool(missing) and not signs_in,
        }

    def _what_is_sent(self, model: ModelConfig, name: str, provider: str) -> dict[str, Any]:
        """How litellm rewrites our settings for this model, or nothing if it cannot say."""
        settings = without_secrets(model.params) | {"temperature": model.temperature or 0}
        limit = "max_completion_tokens" if "max_completion_tokens" in settings else "max_tokens"
        settings |= {limit: _TRACER, "drop_params": True}
        sent: dict[str, Any] = {}
        with suppress(Exception):  # The first call meets the same error, and reports it.
            sent = self._litellm.get_optional_params(name, custom_llm_provider=provider, **settings)
        if not sent:
            return {}
        thinking = sent.get("thinking") or sent.get("thinkingConfig") or {}
        # Claude refuses a temperature while it thinks.
        thinks = "claude" in name and thinking.get("type") in ("enabled", "adaptive")
        return {
            "takes_temperature": "temperature" in sent and not thinks,
            "limit_name": next((key for key in sent if sent[key] == _TRACER), "max_tokens"),
            "thinking_budget": max(
                0, thinking.get("budget_tokens", thinking.get("thinkingBudget", 0))
            ),
        }

    async def _send(self, request: Send) -> Completion | Failure:
        self._adopt(request.credentials)
        if request.slots is None:
            return await self._on_litellms_loop(request)
        if request.slots not in self._queues:
            self._queues[request.slots] = SlotQueue(request.slots[1])
        return await self._queues[request.slots].run(partial(self._on_litellms_loop, request))

    async def _on_litellms_loop(self, request: Send) -> Completion | Failure:
        if self._owns_process:
            return await self._complete(request)
        with _STARTING:
            loop = _shared_loop(os.getpid())
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(self._complete(request), loop)
        )

    async def _complete(self, request: Send) -> Completion | Failure:
        model, credentials = request.arguments["model"], request.credentials
        key = credentials.key.get_secret_value() if credentials.key else None
        named = revealed(credentials.named)
        arguments = {"drop_params": True} | filled(request.arguments, named)
        # litellm's async client overlooks this variable.
        if not key and (token := credentials.variables.get("AZURE_AD_TOKEN")):
            arguments.setdefault("azure_ad_token", token.get_secret_value())
        if model.startswith(EMBEDDED_PREFIX):
            from midas.llm.embedded_provider import register

            register()
        try:
            # litellm's own timeout is per read, so a server that drips bytes would outlast it.
            async with asyncio.timeout(request.arguments["timeout"]):
                response = await self._litellm.acompletion(
                    messages=with_mark(request.messages, request.cached_messages),
                    api_key=key or self._key_unless_given(model),
                    max_retries=0,
                    num_retries=0,
                    **self._hiding_the_account(arguments),
                )
        except Exception as error:
            # A header may hold "Bearer KEY", of which a server echoes the key alone.
            secrets = [
                key or "",
                *(word for value in named.values() for word in value.split()[-1:]),
            ]
            return classify(error, model, secrets)
        return read_response(response, request, self._litellm)

    def _own_key(self, model: str) -> str | None:
        """Left alone, litellm sends OPENAI_API_KEY to a compatible provider that has no key set."""
        _, provider, own_key, _ = self._litellm.get_llm_provider(model)
        borrows = provider in (*self._litellm.openai_compatible_providers, "custom_openai")
        return (own_key or NO_KEY) if borrows else None

    def _hiding_the_account(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Left alone, OpenAI's client names the user's account to whichever server it calls."""
        blanked = {header: "" for name, header in _ACCOUNT_HEADERS.items() if name in os.environ}
        if blanked and (arguments["api_base"] or self._key_unless_given(arguments["model"])):
            return arguments | {"extra_headers": blanked | arguments.get("extra_headers", {})}
        return arguments
