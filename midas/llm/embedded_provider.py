"""The embedded model as litellm's provider `local`."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import litellm

from midas.config.models import EMBEDDED_PREFIX
from midas.errors import MidasError
from midas.llm.embedded import EmbeddedModel, PromptTooLong

_PROVIDER = EMBEDDED_PREFIX.rstrip("/")
_LOADER = ThreadPoolExecutor(max_workers=1)
_model = cache(EmbeddedModel)


async def load(name: str) -> EmbeddedModel:
    """Each model is loaded once, whichever roles and event loops ask for it."""
    return await asyncio.wrap_future(_LOADER.submit(_model, name))


class EmbeddedProvider(litellm.CustomLLM):  # type: ignore[misc]
    async def acompletion(
        self, model: str, messages: list[dict[str, str]], optional_params: dict[str, Any], **_: Any
    ) -> Any:
        try:
            loaded = await load(model)
            completion = await loaded.complete(
                messages,
                max_tokens=optional_params["max_tokens"],
                temperature=optional_params.get("temperature", 0),
                seed=optional_params.get("seed"),
                stop=optional_params.get("stop", ()),
            )
        except PromptTooLong as error:
            raise litellm.ContextWindowExceededError(str(error), model, _PROVIDER) from None
        except MidasError as error:
            raise litellm.NotFoundError(str(error), model, _PROVIDER) from None
        choice = {
            "message": {"role": "assistant", "content": completion.text},
            "finish_reason": "length" if completion.cut_off else "stop",
        }
        usage = {
            "prompt_tokens": completion.input_tokens,
            "completion_tokens": completion.output_tokens,
        }
        return litellm.ModelResponse(model=model, choices=[choice], usage=usage)


@cache
def register() -> None:
    litellm.custom_provider_map.append(
        {"provider": _PROVIDER, "custom_handler": EmbeddedProvider()}
    )
    litellm.utils.custom_llm_setup()
