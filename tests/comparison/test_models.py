import pytest

from midas import InputError, RunError
from midas.comparison.models import compare_models, conclusion
from midas.runtime.backends import in_process
from midas.store.folder import StoredRun
from tests.comparison.samples import option
from tests.provider import SECRET_RULE, simulated_reply, write_output
from tests.runs import SMALL_SPLITS, refusing

pytestmark = pytest.mark.direct

LARGE, SMALL, TINY = (f"openai/{name}" for name in ("large", "small", "tiny"))
PRICES = {
    LARGE: {"input": 100, "output": 400},
    SMALL: {"input": 1, "output": 4},
    TINY: {"input": 0.1, "output": 0.4},
}


def reply(seen):
    """The large model does well untaught, the small one can be taught, and the tiny one cannot."""
    if seen.role != "generator" or seen.body["model"] == "small":
        return simulated_reply(seen)
    if seen.body["model"] == "large":
        return write_output(f"Subject: {seen.text}").removeprefix("Subject: ")
    return "Hello."


@pytest.fixture
def compare(configure, provider):
    provider.reply = reply

    def run(listed=(SMALL, TINY), margin=None, prices=PRICES, **settings):
        usual = {"models": {"default": provider.model(LARGE)}, "splits": SMALL_SPLITS}
        config = configure(**usual | settings)
        return compare_models(config, listed, margin=margin, prices=prices, backend=in_process)

    return run


def generated_by(provider, model):
    return [s for s in provider.seen if s.body["model"] == model and s.role == "generator"]


def test_it_names_the_cheapest_model_that_is_no_worse(compare, provider, tmp_path):
    comparison = compare(budget={"calls": 150})
    cheapest, present = comparison.cheapest, comparison.present
    assert (present.model, present.prompt, cheapest.model) == (LARGE, "present", SMALL)
    assert cheapest.prompt.startswith("optimised")
    assert cheapest.gain == pytest.approx(cheapest.score - present.score)
    assert comparison.margin == pytest.approx(present.score / 20)
    assert {each.verdict for each in comparison.options if each.model == TINY} == {"worse"}
    assert comparison.summary.startswith(f"{SMALL} with the")
    runs = [StoredRun(path) for path in (tmp_path / "run").iterdir() if path.is_dir()]
    assert (len(runs), len({run.setup.splits for run in runs})) == (3, 1)
    assert {seen.body["model"] for seen in provider.seen if seen.role == "critic"} == {"large"}


def test_the_cost_is_what_the_server_billed_at_the_price_given(compare, provider):
    per_token = {"input": 2, "output": 2}
    comparison = compare([SMALL], prices={LARGE: per_token, SMALL: per_token}, strategy="zero-shot")
    billed = [seen.tokens for seen in generated_by(provider, "large") if "Case" in seen.text]
    assert len(billed) == 8
    assert comparison.present.usd_per_1000_rows == pytest.approx(sum(billed) / 8 * 2e-6 * 1000)


def test_it_resumes_and_takes_other_prices_and_margins_without_paying_again(compare, provider):
    provider.intercept = refusing(lambda seen: seen.body["model"] == "tiny", 401, "bad key")
    with pytest.raises(RunError):
        compare(strategy="few-shot")
    provider.intercept, paid = None, len(generated_by(provider, "small"))
    first = compare(strategy="few-shot")
    assert len(generated_by(provider, "small")) == paid
    calls = len(provider.seen)
    dearer = PRICES | {LARGE: {"input": 200, "output": 800}}
    again = compare(strategy="few-shot", margin=100, prices=dearer)
    assert len(provider.seen) == calls
    assert again.cheapest.model == TINY
    free = compare(strategy="few-shot", prices=PRICES | {TINY: {"input": 0, "output": 0}})
    assert f"{TINY} counts as free" in free.notes[-1]
    assert again.present.usd_per_1000_rows == pytest.approx(2 * first.present.usd_per_1000_rows)


def test_prices_in_the_config_are_kept(compare, provider, tmp_path):
    roles = {
        "default": provider.model(LARGE, price=PRICES[LARGE]),
        "critic": {"model": SMALL, "price": PRICES[SMALL]},
    }
    listed = [LARGE, SMALL, {"model": TINY, "price": PRICES[TINY]}]
    comparison = compare(listed, prices={}, models=roles, strategy="zero-shot")
    assert [each.model for each in comparison.options] == [TINY, SMALL]
    assert not (tmp_path / "run/present").exists()
    assert all(StoredRun(tmp_path / "run" / each.run).usage.usd for each in comparison.options)


def test_with_no_model_in_use_the_first_is_the_one_to_beat(compare, provider):
    endpoint = {"default": {"api_base": f"{provider.url}/v1"}}
    comparison = compare([LARGE, SMALL, TINY], models=endpoint, strategy="zero-shot")
    assert comparison.present.model == LARGE
    assert comparison.summary.startswith(f"Keep {LARGE}")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"listed": [SMALL, TINY, "openai/other"]}, "price of openai/other is unknown"),
        ({"listed": [SMALL, SMALL]}, "list it once"),
        ({"listed": SMALL}, "as a list"),
        ({"listed": [{"temperature": 1}]}, "need its name"),
        ({"listed": [SMALL, {"model": TINY, "api_key_env": "UNSET_KEY"}]}, "UNSET_KEY"),
        ({"listed": [SMALL, TINY, "anthropic/other"]}, "ANTHROPIC_API_KEY"),
        ({"prices": PRICES | {"openai/smal": PRICES[SMALL]}}, "did you mean 'openai/small'"),
        ({"margin": -1}, "0 or more"),
        ({"margin": float("nan")}, "0 or more"),
        ({"final_test": False}, "final test"),
    ],
)
def test_a_mistake_is_refused_before_any_call(compare, provider, monkeypatch, settings, message):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    with pytest.raises(InputError, match=message):
        compare(**settings)
    assert not provider.seen


@pytest.mark.parametrize(
    ("options", "named", "words"),
    [
        (
            [("a", 1, (-1.9, 3)), ("b", 2, (5, 9))],
            "a",
            "a with the optimised prompt is",
        ),
        ([("a", 1, (-2.1, 9)), ("b", 2, (-1, 1))], "b", "$2.00 for 1,000 rows, against $10"),
        ([("a", 1, (-9, -1)), ("b", 2, (-3, 3))], None, "too small to tell whether b with"),
        ([("a", 1, (-9, -2.1)), ("b", 20, (5, 9))], None, "Keep large"),
        ([("a", 10, (5, 9))], None, "Nothing tested costs less"),
    ],
)
def test_the_conclusion(options, named, words):
    cheapest, summary = conclusion(option("large", 10), [option(*each) for each in options], 2)
    assert (cheapest and cheapest.model) == named
    assert words in summary


def test_later_models_start_from_what_the_first_learned(compare, tmp_path):
    async def learns_on_the_small_model(search):
        draft = search.start.draft
        if search.config.models.of("generator").model == SMALL:
            draft = draft.but(guidance=('Start with "Subject:".', SECRET_RULE))
        search.select(search.propose(draft))

    compare(strategy=learns_on_the_small_model, prompt="Sum it up.")
    first, later = (StoredRun(tmp_path / f"run/openai-{n}-optimised") for n in ("small", "tiny"))
    assert SECRET_RULE in later.setup.start.text
    assert (later.setup.seed, later.setup.splits) == (first.setup.seed, first.setup.splits)
