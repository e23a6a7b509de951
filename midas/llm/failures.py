"""Sort a provider's errors by what should happen next."""

import os
import re
import time
from email.utils import parsedate_to_datetime

from midas.mailbox import Failure, FailureKind

# Gemini says "exceeded your current quota" of a limit that passes too, and then says when to retry.
_NO_CREDIT = re.compile(
    r"insufficient_quota|exceeded your current quota(?!.*retry)|credit balance is too low"
)
_TOO_LONG = re.compile(
    r"context.?(window|length|size)|too long|too many tokens|maximum context|reduce the length"
)
_UNKNOWN_MODEL = re.compile(r"model_not_found|(invalid|unknown) model|not a valid model")
_BAD_KEY = re.compile(r"api.key not valid|(invalid|incorrect|missing).api.key|missing credentials")
_REFUSED_PARAMETER = re.compile(r"temperature|max_completion_tokens")
_UNREACHABLE = {"ConnectError", "ConnectTimeout", "ClientConnectorError"}
_TIMEOUT_STATUSES = (408, 504)
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
_LIBRARY_PREFIX = re.compile(r"^(?:[\w.]+(?:Error|Exception)\w*\s*[:-]\s*)+")
_LIBRARY_SUFFIX = re.compile(r"\.? (?:Handle with `litellm|Traceback \(most).*")


def classify(error: Exception, model: str, key: str | None) -> Failure:
    """The failure for an exception from litellm, in one line that holds no key."""
    said = " ".join(_without_secrets(str(error), key).split())
    said = _LIBRARY_SUFFIX.sub("", said)
    status, origins = getattr(error, "status_code", None), _origins(error)
    kind, cause = _diagnose(status, f"{said} {getattr(error, 'body', '')}".lower(), origins)
    detail = _LIBRARY_PREFIX.sub("", said)[:300] or "no reply in time"
    # litellm gives a dropped connection or a garbled reply the status of a server's error.
    turned_away = "HTTPStatusError" in origins and status not in _TIMEOUT_STATUSES
    return Failure(
        kind=kind,
        message=f"{model} {cause} ({detail})",
        retry_after=_retry_after(error),
        may_be_billed=kind == "transient" and not turned_away,
    )


def _origins(error: BaseException | None) -> set[str]:
    """The class names of an error and of all that led to it."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return {type(each).__name__ for each in chain}


def _diagnose(status: int | None, said: str, origins: set[str]) -> tuple[FailureKind, str]:
    if status == 402 or _NO_CREDIT.search(said):
        return "fatal", "has no quota left: add credit with the provider"
    if status in (401, 403) or _BAD_KEY.search(said):
        return "fatal", "refused the key: check the variable that api_key_env names"
    if status == 404 or _UNKNOWN_MODEL.search(said):
        return "fatal", "was not found: check the model's name and api_base"
    if status == 429:
        return "rate_limit", "is over its rate limit: set max_concurrency or requests_per_minute"
    if status in (400, 413, 422):
        if status == 413 or _TOO_LONG.search(said):
            return "too_long", "cannot fit the request in its context"
        if _REFUSED_PARAMETER.search(said):
            return "parameter", "refused a parameter"
        return "refused", "refused the request"
    if origins & _UNREACHABLE:
        return "unreachable", "cannot be reached: check api_base and that the server is up"
    return "transient", "failed"


def _without_secrets(text: str, key: str | None) -> str:
    secrets = [value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)]
    for secret in [key or "", *secrets]:
        if len(secret) >= 6:
            text = text.replace(secret, "[key]")
    return text


def _retry_after(error: Exception) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or {}
    value = str(headers.get("retry-after", ""))
    try:
        if value.replace(".", "", 1).isdigit():
            return float(value)
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except ValueError:
        return None
