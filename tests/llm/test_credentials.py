"""Keys, addresses and accounts are the driver's, and are stored nowhere."""

import os
import pickle
from unittest.mock import patch

import pytest

from midas.config.models import ModelConfig
from midas.errors import InputError
from midas.llm.credentials import read_credentials
from midas.llm.gateway import Gateway
from tests.llm.dispatching import answer_with, bedrock_reply, gemini_reply, openai_reply, rows, send
from tests.provider import Provider, error
from tests.reliability.harness import KEY, files_holding

BEDROCK = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"
AWS = {
    "AWS_ACCESS_KEY_ID": "AKIASIMULATED",
    "AWS_SECRET_ACCESS_KEY": KEY,
    "AWS_REGION": "eu-west-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
PROVIDERS = ("OPENAI", "ANTHROPIC", "AZURE", "AWS", "GEMINI", "GOOGLE", "VERTEX", "TOGETHER")


def environment(**variables):
    others = {name: value for name, value in os.environ.items() if not name.startswith(PROVIDERS)}
    return patch.dict(os.environ, others | variables, clear=True)


class OnAnotherNode:
    """A gateway that gets its messages pickled, and has an environment of its own."""

    def __init__(self, **variables):
        self._variables = variables | {"AWS_EC2_METADATA_DISABLED": "true"}

    async def ask(self, request):
        gateway = Gateway()
        gateway._owns_process = True
        with environment(**self._variables):
            return await gateway.ask(pickle.loads(pickle.dumps(request)))


@pytest.mark.parametrize(
    ("name", "variables", "address", "reply", "sign"),
    [
        ("openai/m", {"OPENAI_API_KEY": KEY}, "OPENAI_BASE_URL", None, KEY),
        ("anthropic/m", {"ANTHROPIC_AUTH_TOKEN": KEY}, "ANTHROPIC_BASE_URL", None, KEY),
        ("gemini/m", {"GOOGLE_API_KEY": KEY}, "GEMINI_API_BASE", gemini_reply, KEY),
        ("together_ai/m", {"TOGETHER_API_KEY": KEY}, "TOGETHER_AI_API_BASE", None, KEY),
        ("azure/m", {"AZURE_AD_TOKEN": KEY}, "AZURE_API_BASE", openai_reply, f"Bearer {KEY}"),
        (BEDROCK, AWS, "AWS_BEDROCK_RUNTIME_ENDPOINT", bedrock_reply, "/eu-west-1/bedrock/"),
    ],
)
def test_a_node_uses_the_drivers_address_and_credentials(
    provider, tmp_path, name, variables, address, reply, sign
):
    answer_with(provider, lambda _: reply and reply())
    with Provider() as other, environment(**variables, **{address: provider.url}):
        node = OnAnotherNode(**{address: other.url, "OPENAI_API_BASE": other.url})
        (answer,), _ = send(tmp_path, {"model": name, "retries": 0}, rows(1), gateway=node)
    assert answer.text == "OK" and sign in str(provider.seen[0].headers) and not other.seen
    assert not files_holding(KEY, tmp_path)


def test_googles_credentials_file_travels_and_a_machines_own_identity_does_not(tmp_path):
    (account := tmp_path / "account.json").write_text('{"type": "service_account"}')
    driver = {"GOOGLE_APPLICATION_CREDENTIALS": str(account), "AWS_WEB_IDENTITY_TOKEN_FILE": "a"}
    with environment(**driver, VERTEXAI_LOCATION="europe-west4"):
        sent = [read_credentials(ModelConfig(model=name)) for name in ("vertex_ai/m", BEDROCK)]
    with environment(VERTEXAI_PROJECT="other", AWS_WEB_IDENTITY_TOKEN_FILE="b"):
        for credentials in sent:
            credentials.adopt()
        assert {name: os.environ[name] for name in os.environ if name.startswith(PROVIDERS)} == {
            "VERTEXAI_CREDENTIALS": account.read_text(),
            "VERTEXAI_LOCATION": "europe-west4",
            "AWS_WEB_IDENTITY_TOKEN_FILE": "b",
        }


@pytest.mark.parametrize(
    ("name", "variables", "reply", "sign"),
    [
        (BEDROCK, AWS, bedrock_reply, "AWS4-HMAC-SHA256 Credential=AKIASIMULATED"),
        ("azure/m", {"AZURE_AD_TOKEN": KEY}, openai_reply, f"Bearer {KEY}"),
        ("azure/m", {"AZURE_OPENAI_API_KEY": KEY}, openai_reply, KEY),
    ],
)
def test_a_cloud_signs_in_its_own_way_at_an_api_base(
    provider, tmp_path, name, variables, reply, sign
):
    answer_with(provider, lambda _: reply())
    with environment(**variables):
        (answer,), _ = send(tmp_path, provider.model(name), rows(1))
    assert answer.text == "OK" and sign in str(provider.seen[0].headers)


def test_headers_are_sent_and_their_secrets_come_from_the_environment(provider, tmp_path):
    answer_with(provider, lambda seen: error(400, f"No {KEY}") if "Row" in seen.text else None)
    headers = {"X-Team": "support", "Proxy-Auth": "os.environ/HOUSE_PASS"}
    model = provider.model(params={"extra_headers": headers, "prompt_cache_key": "tickets"})
    with pytest.raises(InputError, match="set the environment variable HOUSE_PASS"):
        send(tmp_path, model, rows(1))
    with environment(HOUSE_PASS=f"Bearer {KEY}", OPENAI_ORG_ID="org"):
        (reply,), _ = send(tmp_path, model, rows(1))
    seen = provider.seen[0]
    assert (seen.headers["x-team"], seen.headers["proxy-auth"]) == ("support", f"Bearer {KEY}")
    assert seen.body["prompt_cache_key"] == "tickets"
    assert "No [key]" in reply.message and not files_holding(KEY, tmp_path)
