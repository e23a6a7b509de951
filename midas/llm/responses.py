"""Read one of litellm's responses: its text, why it ended, and what it cost."""

import re
from typing import Any

from midas.llm.calls import Completion
from midas.llm.sizes import likely_input_tokens
from midas.llm.wire import Send
from midas.mailbox import Failure
from midas.text import estimate_tokens

# Thinking comes first. The same tags further on are part of the answer.
_THINKING = re.compile(r"\A(?:\s*<(think|thinking)>.*?</\1>)+", re.DOTALL)
_UNFINISHED_THINKING = re.compile(r"\s*<think(?:ing)?>")
# Some chat templates open the tag themselves, so that the reply holds only its end.
_THINKING_END = re.compile(r"""(?<![ `'"(])</think>|</think>(?=\n\n)""")
_BROKEN_OFF = ("error", "ERROR", "network_error")


def read_response(response: Any, request: Send, litellm: Any) -> Completion | Failure:
    model = request.arguments["model"]
    if not response.choices:
        message = f"{model} sent a reply with no choices"
        return Failure(kind="transient", message=message, may_be_billed=True)
    choice = response.choices[0]
    details = getattr(choice, "provider_specific_fields", None) or {}
    if details.get("native_finish_reason") in _BROKEN_OFF:
        message = f"{model} failed in the middle of its reply"
        return Failure(kind="transient", message=message, may_be_billed=True)
    written, cut_off = choice.message.content or "", choice.finish_reason == "length"
    thoughts = getattr(choice.message, "reasoning_content", None) or ""
    text = written if thoughts else without_thinking(written, cut_off=cut_off)
    usage = getattr(response, "usage", None) or litellm.Usage()
    # Some servers count thinking in the total alone.
    unlisted = max(0, usage.total_tokens - usage.prompt_tokens - usage.completion_tokens)
    unlisted *= bool(usage.prompt_tokens)
    usage.completion_tokens = usage.completion_tokens + unlisted or estimate_tokens(
        thoughts + written
    )
    usage.prompt_tokens = usage.prompt_tokens or likely_input_tokens(request.messages)
    hidden = getattr(usage.completion_tokens_details, "reasoning_tokens", 0)
    filtered = "a content filter stopped the reply" * (choice.finish_reason == "content_filter")
    # OpenRouter states the bill itself.
    stated = getattr(usage, "cost", None)
    completion = Completion(
        text=text,
        input_tokens=usage.prompt_tokens,
        output_tokens=usage.completion_tokens,
        cut_off=cut_off,
        reasoned=bool(thoughts or hidden or unlisted or text != written),
        refusal=getattr(choice.message, "refusal", None) or filtered,
        usd=stated if isinstance(stated, float) and stated > 0 else None,
        cached_tokens=getattr(usage.prompt_tokens_details, "cached_tokens", 0) or 0,
        cache_write_tokens=getattr(usage.prompt_tokens_details, "cache_write_tokens", 0) or 0,
    )
    if not request.listed_price:
        return completion
    tier = getattr(response, "service_tier", None) or request.arguments.get("service_tier")
    return completion.model_copy(update=_bill(completion, usage, model, tier, litellm))


def without_thinking(written: str, *, cut_off: bool) -> str:
    text = _THINKING.sub("", written)
    if cut_off and _UNFINISHED_THINKING.match(text):
        return ""
    end = _THINKING_END.search(text) if text == written else None
    return text[end.end() :] if end and "<think>" not in text[: end.start()] else text


def _bill(
    completion: Completion, usage: Any, model: str, tier: str | None, litellm: Any
) -> dict[str, float | None]:
    """litellm knows the rates for cached tokens, service tiers and long contexts."""

    def dollars(usage: Any) -> float:
        try:
            return float(sum(litellm.cost_per_token(model, usage_object=usage, service_tier=tier)))
        except Exception:  # It raises a bare Exception for a model that it cannot price.
            return 0

    if details := usage.completion_tokens_details:
        # litellm would price the listed parts alone, which leave out what only the total showed.
        details.text_tokens = max(0, usage.completion_tokens - (details.reasoning_tokens or 0))
    listed, saved = dollars(usage), 0.0
    if completion.cached_tokens or completion.cache_write_tokens:
        plain = {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens}
        saved = dollars(litellm.Usage(**plain)) - listed
    return {"usd": completion.usd or listed or None, "cache_saved_usd": saved}
