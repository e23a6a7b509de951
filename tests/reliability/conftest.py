import pytest

from midas import Config
from tests.provider import Provider, tickets
from tests.reliability.harness import SLOTS, STEADY, run, steady_reply


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The result of the steady search when nothing goes wrong, and the requests that it made."""
    with Provider() as provider:
        provider.reply = steady_reply
        settings = {
            "data": {"rows": tickets()},
            "models": {"default": provider.model()},
            "objective": "rouge1",
            "out": tmp_path_factory.mktemp("undisturbed"),
        }
        return run(Config.parse(settings | STEADY)), provider.seen


@pytest.fixture
def steady(provider, configure):
    """Makes the config of that search, with other settings for its model."""
    provider.reply = steady_reply

    def make(name="openai/simulated", **settings):
        model = provider.model(name, **{"max_concurrency": SLOTS} | settings)
        return configure(models={"default": model}, **STEADY)

    return make
