"""A model's key, address and account, read on the driver so that a cluster's nodes need none."""

import os
import re
from pathlib import Path

from pydantic import SecretStr

from midas.config.models import ModelConfig
from midas.config.params import variables_in
from midas.errors import InputError
from midas.frozen import Frozen
from midas.llm.catalog import provider_of

# Without it, litellm would send the provider's own key to whatever api_base names.
NO_KEY = "no-key"
# Here an api_base names one's own resource, and a key is only one of the ways to sign in.
_CLOUDS = ("azure", "azure_ai", "bedrock", "sagemaker", "vertex_ai")
# A provider's variables start with its name, or with these.
_OTHER_PREFIXES = {
    "bedrock": ("AWS_",),
    "bedrock_mantle": ("AWS_",),
    "custom_openai": ("OPENAI",),
    "friendliai": ("FRIENDLI",),
    "gemini": ("GOOGLE_API_KEY",),
    "huggingface": ("HF_TOKEN", "HF_API_BASE"),
    "meta_llama": ("LLAMA_API",),
    "sagemaker": ("AWS_",),
    "sagemaker_chat": ("AWS_",),
    "vertex_ai": ("GOOGLE_CLOUD_",),
    "volcengine": ("ARK_",),
    "watsonx": ("WX_", "WML_"),
}
# These name a machine's own files or identity, and mean nothing on another.
_OF_THE_MACHINE = re.compile(r"_(FILE|BUNDLE)$|^AWS_(CONTAINER_|EC2_|ROLE_ARN)")
_ADDRESS = re.compile(r"_(API_BASE|BASE_URL)$")


class Credentials(Frozen):
    key: SecretStr | None = None
    """None leaves litellm to find one in `variables`."""
    prefixes: tuple[str, ...] = ()
    variables: dict[str, SecretStr] = {}
    """The provider's environment variables, which are those that start with the `prefixes`."""
    named: dict[str, SecretStr] = {}
    """The variables that `params` name."""

    @property
    def moved(self) -> bool:
        """Whether the environment gives the provider another address."""
        return any(map(_ADDRESS.search, self.variables))

    def adopt(self) -> None:
        """Make the provider's variables in this process those of the driver, and no others."""
        for name in _variables_of(self.prefixes):
            del os.environ[name]
        os.environ.update(revealed(self.variables))


def revealed(secrets: dict[str, SecretStr]) -> dict[str, str]:
    return {name: secret.get_secret_value() for name, secret in secrets.items()}


def read_credentials(model: ModelConfig) -> Credentials:
    """All that the config and this process's environment say about reaching a model."""
    if model.embedded:
        return Credentials()
    provider = provider_of(model)
    prefixes = (re.sub("_(ai|chat)$", "", provider).upper(), *_OTHER_PREFIXES.get(provider, ()))
    variables = _variables_of(tuple(filter(None, prefixes)))
    if provider == "vertex_ai":
        variables |= _google_account()
    return Credentials(
        key=configured_key(model),
        prefixes=tuple(filter(None, prefixes)),
        variables={name: SecretStr(value) for name, value in variables.items()},
        named={name: key_in(name, model) for name in variables_in(model.params)},
    )


def configured_key(model: ModelConfig) -> SecretStr | None:
    """The key that the config asks for, or None to use the provider's usual credentials."""
    if model.api_key_env:
        return key_in(model.api_key_env, model)
    return SecretStr(NO_KEY) if model.api_base and provider_of(model) not in _CLOUDS else None


def key_in(variable: str, model: ModelConfig) -> SecretStr:
    if key := os.environ.get(variable, "").strip():
        return SecretStr(key)
    raise InputError(f"{model.model} needs a key: set the environment variable {variable}")


def _variables_of(prefixes: tuple[str, ...]) -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name.startswith(prefixes) and not _OF_THE_MACHINE.search(name)
    }


def _google_account() -> dict[str, str]:
    """Google's credentials are a file, which litellm also takes as text."""
    given = os.environ.get("VERTEXAI_CREDENTIALS") or os.environ.get(
        "GOOGLE_APPLICATION_CREDENTIALS", "{}"
    )
    if given.lstrip().startswith("{"):
        return {}
    try:
        return {"VERTEXAI_CREDENTIALS": Path(given).read_text(encoding="utf-8")}
    except OSError as error:
        raise InputError(f"Google's credentials file cannot be read: {error.strerror}") from None
