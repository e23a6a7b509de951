"""The embedded model as litellm's provider `local`."""

import asyncio
from functools import cache
from typing import Any

import litellm

from midas.config.models import EMBEDDED_PREFIX
from midas.errors import MidasError
from midas.llm.embedded import EmbeddedModel, PromptTooLong

_PROVIDER = EMBEDDED_PREFIX.rstrip("/")


class EmbeddedProvider(litellm.CustomLLM):  # type: ignore[misc]
    """Loads each model once, whichever roles ask for it."""

    def __init__(self) -> None:
        super().__init__()
        self._models: dict[str, asyncio.Future[EmbeddedModel]] = {}

    async def acompletion(
        self, model: str, messages: list[dict[str, str]], optional_params: dict[str, Any], **_: Any
    ) -> Any:
        if model not in self._models:
            self._models[model] = asyncio.ensure_future(asyncio.to_thread(EmbeddedModel, model))
        try:
            loaded = await asyncio.shield(self._models[model])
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
