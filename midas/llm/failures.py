"""Sort a provider's errors by what should happen next."""

import os
import re
import time
from collections.abc import Iterable
from email.utils import parsedate_to_datetime

from midas.mailbox import Failure, FailureKind

# Gemini says "exceeded your current quota" of a limit that passes too, and then says when to retry.
_NO_CREDIT = re.compile(
    r"insufficient_quota|exceeded your current quota(?!.*retry)|credit balance is too low"
)
_DAILY_QUOTA = re.compile(r"quotaid\W+\w*perday")
_FILTERED = re.compile(r"moderation|flagged|content.?(filter|policy|management)|usage polic")
_NO_SYSTEM_ROLE = re.compile(
    r"system (role|messages?) (is |are )?not supported|n.t support\W+system"
    r"|developer instruction is not enabled|roles must alternate"
)
_TOO_LONG = re.compile(
    r"context.?(window|length|size)|too long|too many tokens|maximum context|reduce the length"
)
_UNKNOWN_MODEL = re.compile(r"model_not_found|(invalid|unknown) model|not a valid model")
_BAD_KEY = re.compile(
    r"api.key not valid|(invalid|incorrect|missing).api.key|(missing|unable to locate) credentials"
)
_REFUSED_PARAMETER = re.compile(r"temperature|max_completion_tokens")
_UNREACHABLE = {"ConnectError", "ConnectTimeout", "ClientConnectorError"}
_NOT_SET_UP = {"ImportError", "ModuleNotFoundError", "DefaultCredentialsError", "ProfileNotFound"}
_PASSING_STATUSES = (408, 409, 424, 425, 429, 499)
_RETRY_DELAY = re.compile(r"retrydelay\W+(\d+(?:\.\d+)?)s")
_TIMEOUT_STATUSES = (408, 504)
_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD")
_LIBRARY_PREFIX = re.compile(r"^(?:[\w.]+(?:Error|Exception)\w*\s*[:-]\s*)+")
_LIBRARY_SUFFIX = re.compile(r"\.? (?:Handle with `litellm|Traceback \(most).*")
NO_SYSTEM_ROLE = "has no system role"


def classify(error: Exception, model: str, secrets: Iterable[str] = ()) -> Failure:
    """The failure for an exception from litellm, in one line that holds no key."""
    said = " ".join(_without_secrets(str(error), secrets).split())
    said = _LIBRARY_SUFFIX.sub("", said)
    status, origins = getattr(error, "status_code", None), _origins(error)
    all_said = f"{said} {getattr(error, 'body', '')}".lower()
    kind, cause = _diagnose(status or 0, all_said, origins)
    detail = _LIBRARY_PREFIX.sub("", said)[:300] or "no reply in time"
    # litellm gives a dropped connection or a garbled reply the status of a server's error.
    turned_away = "HTTPStatusError" in origins and status not in _TIMEOUT_STATUSES
    return Failure(
        kind=kind,
        message=f"{model} {cause} ({detail})",
        retry_after=_retry_after(error, all_said),
        may_be_billed=kind == "transient" and not turned_away,
    )


def cause_of(failure: Failure) -> str:
    """A failure's message without the provider's own words, which may quote a row."""
    return failure.message.partition(" (")[0]


def never_arrived(answer: object) -> bool:
    """Whether a request is known not to have reached the provider."""
    unsent = ("unreachable", "lost")
    return isinstance(answer, Failure) and answer.kind in unsent and not answer.may_be_billed


def _origins(error: BaseException | None) -> set[str]:
    """The class names of an error and of all that led to it."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return {type(each).__name__ for each in chain}


def _diagnose(status: int, said: str, origins: set[str]) -> tuple[FailureKind, str]:
    if _NO_SYSTEM_ROLE.search(said):
        return "parameter", NO_SYSTEM_ROLE
    if status in (400, 403) and _FILTERED.search(said):
        return "refused", "refused the request for its content"
    if cause := _lasting_cause(status, said, origins):
        # These statuses may quote a row, whose words prove nothing: the endpoint is asked next.
        return "refused" if status in (400, 403, 422) else "fatal", cause
    if status == 429:
        return "rate_limit", "is over its rate limit: set max_concurrency or requests_per_minute"
    if 400 <= status < 500 and status not in _PASSING_STATUSES:
        if status == 413 or _TOO_LONG.search(said):
            return "too_long", "cannot fit the request in its context"
        if _REFUSED_PARAMETER.search(said):
            return "parameter", "refused a parameter"
        return "refused", "refused the request"
    if origins & _UNREACHABLE:
        return "unreachable", "cannot be reached: check api_base and that the server is up"
    return "transient", "failed"


def _lasting_cause(status: int, said: str, origins: set[str]) -> str | None:
    """A cause that no retry mends. A server's own error is never one, whatever it quotes."""
    if status >= 500 and "HTTPStatusError" in origins:
        return None
    if status == 429 and _DAILY_QUOTA.search(said):
        return "has used up its daily quota: go on tomorrow, or raise it with the provider"
    if status == 402 or _NO_CREDIT.search(said):
        return "has no quota left: add credit with the provider"
    if status == 401 or _BAD_KEY.search(said):
        return "refused the key: check the variable that api_key_env names"
    if status == 403:
        return "refused access: check the key and what it is allowed"
    if status == 404 or _UNKNOWN_MODEL.search(said):
        return "was not found: check the model's name and api_base"
    return "lacks a package or credentials" if origins & _NOT_SET_UP else None


def _without_secrets(text: str, secrets: Iterable[str]) -> str:
    usual = [value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)]
    for secret in [*secrets, *usual]:
        if len(secret) >= 6:
            text = text.replace(secret, "[key]")
    return text


def _retry_after(error: Exception, said: str) -> float | None:
    headers = getattr(error, "litellm_response_headers", None) or {}
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if (value := str(headers.get(name, ""))).replace(".", "", 1).isdigit():
            return float(value) * seconds
    if delay := _RETRY_DELAY.search(said):
        return float(delay[1])
    try:
        date = parsedate_to_datetime(headers.get("retry-after", ""))
    except ValueError:
        return None
    return max(0.0, date.timestamp() - time.time())
