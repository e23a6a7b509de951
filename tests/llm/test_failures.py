import time
from email.utils import formatdate

import pytest

from midas.llm.failures import classify


def raised(status, message, **headers):
    error = Exception(message)
    error.status_code, error.litellm_response_headers = status, headers
    return error


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (429, "You exceeded your current quota, please check your plan", "fatal"),
        (429, "You exceeded your current quota. Please retry in 23s", "rate_limit"),
        (401, "API key not valid", "fatal"),
        (400, "This model's maximum context length is 4096 tokens", "too_long"),
        (413, "Request Entity Too Large", "too_long"),
        (400, "temperature is not supported", "parameter"),
        (400, "The content was filtered", "refused"),
        (529, "Overloaded", "transient"),
    ],
)
def test_errors_are_sorted_by_what_should_happen_next(status, message, kind):
    assert classify(raised(status, message), "model").kind == kind


def test_retry_after_is_seconds_or_a_date():
    def wait(value):
        return classify(raised(429, "", **{"retry-after": value}), "model").retry_after

    assert wait("1.5") == 1.5 and wait("soon") is None
    assert 3000 < wait(formatdate(time.time() + 3600, usegmt=True)) <= 3600


def test_a_message_is_one_line_without_keys_or_a_traceback(monkeypatch):
    monkeypatch.setenv("OTHER_TOKEN", "other-secret")
    error = raised(500, "bad own-secret\nand other-secret Traceback (most recent call last): x")
    assert classify(error, "model", ["own-secret"]).message == "model failed (bad [key] and [key])"
