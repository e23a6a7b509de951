import pytest

from midas.config.models import EMBEDDED_MODEL, ROLES, ModelConfig, ModelsConfig
from midas.config.run import validated
from midas.errors import InputError

URL = "http://127.0.0.1:8000/v1"
DEFAULT = {
    "model": "openai/small",
    "api_base": URL,
    "api_key_env": "MY_KEY",
    "price": {"input": 1, "output": 2},
    "max_concurrency": 5,
    "temperature": 0.3,
}
GUARDED = {"api_base", "api_key_env", "price"}


@pytest.mark.parametrize(
    ("critic", "inherited"),
    [
        ({"timeout": 9}, GUARDED),
        ("openai/large", {"api_base", "api_key_env"}),
        ("o3-mini", {"api_base", "api_key_env"}),
        ("anthropic/large", set()),
        ("claude-large", set()),
        ("local/some/model", set()),
        ({"api_base": "http://127.0.0.1:9000/v1"}, set()),
    ],
)
def test_a_role_inherits_all_but_what_belongs_to_another_provider_or_model(critic, inherited):
    models = ModelsConfig(default=DEFAULT, critic=critic)
    own, default = models.of("critic"), models.default
    assert {name for name in GUARDED if getattr(own, name) == getattr(default, name)} == inherited
    assert (own.max_concurrency, own.temperature) == (5, 0.3)
    assert models.of("scorer") == default


def test_a_roles_own_settings_win_even_when_null():
    critic = ModelsConfig(default=DEFAULT, critic={"temperature": None, "api_key_env": "OTHER"})
    assert (critic.of("critic").temperature, critic.of("critic").api_key_env) == (None, "OTHER")


def test_without_a_rewriter_the_critic_rewrites():
    assert ModelsConfig(critic="openai/large").of("rewriter").model == "openai/large"


def test_without_a_default_the_other_roles_are_embedded():
    models = ModelsConfig(generator=DEFAULT)
    assert models.of("generator").api_base == URL
    for role in set(ROLES) - {"generator"}:
        assert (models.of(role).model, models.of(role).api_key_env) == (EMBEDDED_MODEL, None)


def test_an_endpoint_without_a_model_serves_the_roles_models():
    models = ModelsConfig(default={"api_base": URL, "api_key_env": "KEY"}, critic="openai/large")
    assert (models.of("critic").api_base, models.of("critic").api_key_env) == (URL, "KEY")


def test_a_key_without_a_model_or_an_endpoint_goes_to_no_provider():
    models = ModelsConfig(default={"api_key_env": "KEY"}, critic="openai/large")
    assert models.of("critic").api_key_env is None


def test_another_generator_leaves_the_other_roles_as_they_were():
    before = ModelsConfig(default=DEFAULT, critic="anthropic/large")
    after = before.with_generator(ModelConfig(model="openai/new"))
    assert (after.of("generator").api_base, after.of("generator").price) == (URL, None)
    assert all(after.of(role) == before.of(role) for role in set(ROLES) - {"generator"})


@pytest.mark.parametrize(
    "settings",
    [
        {"api_key_env": "sk-SECRET"},
        {"api_key": "sk-SECRET"},
        {"api_base": "http://me:SECRET@127.0.0.1/v1"},
        {"params": {"api_key": "SECRET"}},
        {"params": {"aws_secret_access_key": "SECRET"}},
        {"params": {"azure_ad_token": "SECRET"}},
        {"params": {"vertex_credentials": {"private_key": "SECRET"}}},
        {"params": {"extra_headers": {"Ocp-Apim-Subscription-Key": "SECRET"}}},
        {"params": {"extra_headers": {"X-Pass": "Bearer SECRET"}}},
        {"params": {"extra_body": {"api_key": "SECRET"}}},
    ],
)
def test_a_key_in_the_config_is_refused_without_being_repeated(settings):
    with pytest.raises(InputError) as error:
        validated(ModelsConfig, {"default": settings})
    assert "SECRET" not in str(error.value)


def test_a_reply_limit_that_leaves_no_room_for_a_request_is_refused():
    with pytest.raises(InputError, match="critic's max_tokens fills its context_window"):
        validated(ModelsConfig, {"default": {"context_window": 900}, "critic": {"max_tokens": 900}})


@pytest.mark.parametrize(
    ("critic", "kept"),
    [
        ("openai/large", {"top_k", "X-Key", "window"}),
        ({"api_base": "http://127.0.0.1:9000/v1"}, {"top_k", "window"}),
        ({"model": "openai/hosted", "api_base": None}, set()),
        ("anthropic/large", set()),
    ],
)
def test_params_and_the_window_stay_with_their_server_and_secrets_with_their_address(critic, kept):
    params = {"top_k": 5, "extra_headers": {"X-Key": "os.environ/PASS"}}
    default = DEFAULT | {"params": params, "context_window": 4096}
    own = ModelsConfig(default=default, critic=critic).of("critic")
    found = {*own.params, *own.params.get("extra_headers", ()), own.context_window and "window"}
    assert found - {None, "extra_headers"} == kept


@pytest.mark.parametrize(
    "params",
    [
        {"fallbacks": ["openai/other"]},
        {"num_predict": 9000},
        {"max_completion_tokens": "many"},
        {"extra_body": {"max_tokens": 9000}},
        {"extra_body": {"n": 4}},
    ],
)
def test_params_that_would_get_past_the_budget_are_refused(params):
    with pytest.raises(InputError):
        validated(ModelsConfig, {"default": {"params": params}})


def test_params_that_only_look_like_secrets_are_kept():
    params = {
        "prompt_cache_key": "tickets",
        "extra_headers": {"anthropic-beta": "context-1m-2025-08-07"},
        "extra_body": {"skip_special_tokens": False, "stop_token": "END", "keywords": ["a"]},
    }
    assert ModelConfig(params=params).params == params
