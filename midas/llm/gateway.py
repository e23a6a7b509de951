"""The one place that calls litellm. Importing it is slow, so only gateways do."""

import asyncio
import os
import re
from functools import cache
from typing import Any

from midas.config.models import EMBEDDED_PREFIX, Price
from midas.errors import MidasError
from midas.llm.calls import Completion, ModelInfo
from midas.llm.failures import classify
from midas.llm.route import NO_KEY, likely_input_tokens
from midas.llm.wire import Describe, Send
from midas.mailbox import Failure, Responder
from midas.text import estimate_tokens

_THINKING = re.compile(r"<think(?:ing)?>.*?(?:</think(?:ing)?>|\Z)", re.DOTALL)
# Some chat templates open the tag themselves, so that the reply holds only its end.
_THINKING_END = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_ACCOUNT_HEADERS = {
    "OPENAI_ORGANIZATION": "OpenAI-Organization",
    "OPENAI_ORG_ID": "OpenAI-Organization",
    "OPENAI_PROJECT_ID": "OpenAI-Project",
}


def _import_litellm() -> Any:
    # Otherwise the import downloads a price list and reads a .env file that may not be ours.
    os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    return litellm


def switch_off_litellm_pricing() -> None:
    """We price calls ourselves, and litellm's sums are a third of its work. Affects the process."""
    _import_litellm().Logging.response_cost_calculator = _no_price


def _no_price(*_: Any, **__: Any) -> None:
    return None


@cache
def _key_unless_given(model: str) -> str | None:
    """Left alone, litellm sends OPENAI_API_KEY to a compatible provider that has no key set."""
    litellm = _import_litellm()
    _, provider, own_key, _ = litellm.get_llm_provider(model)
    borrows = provider in (*litellm.openai_compatible_providers, "custom_openai")
    return (own_key or NO_KEY) if borrows else None


def _hiding_the_account(arguments: dict[str, Any]) -> dict[str, Any]:
    """Left alone, OpenAI's client names the user's account to whichever server it calls."""
    blanked = {header: "" for name, header in _ACCOUNT_HEADERS.items() if name in os.environ}
    elsewhere = blanked and (arguments["api_base"] or _key_unless_given(arguments["model"]))
    return arguments | {"extra_headers": blanked} if elsewhere else arguments


class Gateway(Responder):
    """Makes single attempts, and turns each exception into a message that can cross processes."""

    def __init__(self) -> None:
        super().__init__({Describe: self._describe, Send: self._send})
        self._litellm = _import_litellm()

    async def _describe(self, request: Describe) -> ModelInfo | Failure:
        name = request.model.model
        if request.model.embedded:
            return await self._describe_embedded(name.removeprefix(EMBEDDED_PREFIX))
        try:
            provider = self._litellm.get_llm_provider(name, api_base=request.model.api_base)[1]
        except self._litellm.BadRequestError:
            remedy = f"write it as provider/model, such as openai/{name.split('/')[-1]}"
            return Failure(kind="fatal", message=f"no provider is known for '{name}': {remedy}")
        listed = self._litellm.model_cost
        known: Any = listed.get(name) or listed.get(name.removeprefix(f"{provider}/")) or {}
        read, written = known.get("input_cost_per_token"), known.get("output_cost_per_token")
        priced = read is not None and written is not None
        environment = self._litellm.validate_environment(name)
        absent = [] if environment["keys_in_environment"] else environment["missing_keys"]
        missing = [name for name in absent if name.endswith("_API_KEY")]
        return ModelInfo(
            context_window=known.get("max_input_tokens"),
            price=Price(input=read * 1e6, output=written * 1e6) if priced else None,
            key_variables=(*missing, f"{provider.upper()}_API_KEY"),
            key_missing=bool(missing),
        )

    async def _describe_embedded(self, name: str) -> ModelInfo | Failure:
        from midas.llm.embedded.files import context_window, locate

        try:
            folder = await asyncio.to_thread(locate, name)
        except MidasError as error:
            return Failure(kind="fatal", message=str(error))
        return ModelInfo(context_window=context_window(folder), price=Price(input=0, output=0))

    async def _send(self, request: Send) -> Completion | Failure:
        model = request.arguments["model"]
        key = request.key.get_secret_value() if request.key else None
        if model.startswith(EMBEDDED_PREFIX):
            from midas.llm.embedded_provider import register

            register()
        try:
            # litellm's own timeout is per read, so a server that drips bytes would outlast it.
            async with asyncio.timeout(request.arguments["timeout"]):
                response = await self._litellm.acompletion(
                    messages=request.messages,
                    api_key=key or _key_unless_given(model),
                    max_retries=0,
                    drop_params=True,
                    **_hiding_the_account(request.arguments),
                )
        except Exception as error:
            return classify(error, model, key)
        if not response.choices:
            message = f"{model} sent a reply with no choices"
            return Failure(kind="transient", message=message, may_be_billed=True)
        return _completion(response, request)


def _completion(response: Any, request: Send) -> Completion:
    choice, usage = response.choices[0], getattr(response, "usage", None)
    written = choice.message.content or ""
    thoughts = getattr(choice.message, "reasoning_content", None) or ""
    text = _THINKING_END.sub("", _THINKING.sub("", written))
    hidden = getattr(getattr(usage, "completion_tokens_details", None), "reasoning_tokens", 0)
    return Completion(
        text=text,
        input_tokens=getattr(usage, "prompt_tokens", 0) or likely_input_tokens(request.messages),
        output_tokens=getattr(usage, "completion_tokens", 0) or estimate_tokens(thoughts + written),
        cut_off=choice.finish_reason == "length",
        reasoned=bool(thoughts or hidden or text != written),
    )
