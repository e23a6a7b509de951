import json
import math
import re
from collections import Counter

import jinja2
import pytest
import yaml

from midas import InputError, Run
from midas.config.models import ModelConfig
from midas.deploy.json_export import sent_settings
from midas.prompt.template import Examples
from midas.result import Generation
from midas.store.folder import StoredRun
from tests.provider import tickets
from tests.runs import PERFECT, run_won_by

FIXED, SIMILAR = Examples(mode="fixed", k=2), Examples(mode="similar", k=3, input_tokens=12)
LISTING = PERFECT.but(template="Like these:\n\n{examples}\n\nNow {{ this }}: {input}")
SELF_CONTAINED = {
    "none": PERFECT.but(system="Be brief {# and #} {% kind %}."),
    "fixed turns": PERFECT.but(examples=FIXED, answer_tag="summary"),
    "fixed listing": LISTING.but(examples=FIXED),
}
RETRIEVING = {
    "turns": PERFECT.but(examples=SIMILAR),
    "listing": LISTING.but(examples=SIMILAR),
    "fitting": PERFECT.but(examples=Examples(mode="fitting", k=5)),
}
# Text that looks like a placeholder must stay text, in an example and in the input.
ROWS = [row | {"input": row["input"] + " {input} {{x}}"} for row in tickets()]


def evaluated(configure, provider, winner):
    """The run, and for each test row's input the request that the server saw for the winner."""
    model = provider.model(params={"top_p": 0.5})
    folder = run_won_by(configure, winner, data={"rows": ROWS}, models={"default": model})
    bodies = [seen.body for seen in provider.seen if "Summarise this" not in seen.text]
    inputs = [row.input for row in StoredRun(folder).setup.splits.test]
    requests = {
        text: body for text in inputs for body in bodies if text in body["messages"][-1]["content"]
    }
    assert len(requests) == 8
    return Run(folder), requests


def fill(text, document, values):
    names = {placeholder: name for name, placeholder in document["placeholders"].items()}
    pattern = "|".join(map(re.escape, names))
    return re.sub(pattern, lambda found: values.get(names[found[0]], found[0]), text)


def request_of(document, messages):
    settings = {name: document[name] for name in ("max_tokens", "temperature")}
    model = document["model"].removeprefix("openai/")
    return {"model": model, "messages": messages} | settings | document["params"]


def retrieve(examples, text):
    """What the export's `how` and `similarity` describe, written from them alone."""

    def terms(each):
        return Counter(re.findall(r"[^\W_]+", each[:6000].lower()))

    pool = examples["pool"]
    having = Counter(term for entry in pool for term in terms(entry["match"]))

    def vector(each):
        return {
            term: (1 + math.log(count)) * math.log((1 + len(pool)) / having[term])
            for term, count in terms(each).items()
            if term in having
        }

    def similarity(entry):
        own, wanted = vector(entry["match"]), vector(text)
        shared = sum(weight * wanted.get(term, 0) for term, weight in own.items())
        return round(shared / math.hypot(*own.values()), 9)

    ranked = sorted(pool, key=similarity, reverse=True)
    if examples["mode"] == "fitting":
        ranked = ranked[:64]
        total = sum(similarity(entry) ** 3 for entry in ranked)
        votes = [(similarity(e) ** 3 / total, terms(e["example_output"])) for e in ranked]
        usual = math.exp(sum(vote * math.log(1 + output.total()) for vote, output in votes))

        def fit(entry):
            own = terms(entry["example_output"])
            chances = sum(vote * len(own & output) for vote, output in votes)
            return round((chances + 0.2 * len(own & terms(text))) / (own.total() + usual), 9)

        ranked.sort(key=fit, reverse=True)
    return ranked[: examples["k"]][::-1]


def rebuild(document, text):
    def filled(message, values):
        return message | {"content": fill(message["content"], document, values)}

    messages = document["messages"]
    if "examples" not in document:
        return [filled(message, {"input": text}) for message in messages]
    shown, block = retrieve(document["examples"], text), document["examples"]["block"]
    if block:
        before, after = messages[-1]["content"].split(block)
        listing = "\n\n".join(fill(block, document, entry) for entry in shown)
        content = before + listing + fill(after, document, {"input": text})
        return [*messages[:-1], messages[-1] | {"content": content}]
    turns = [filled(message, entry) for entry in shown for message in messages[-3:-1]]
    return [*messages[:-3], *turns, filled(messages[-1], {"input": text})]


@pytest.mark.parametrize("name", SELF_CONTAINED)
def test_json_and_promptfoo_give_the_requests_that_were_evaluated(configure, provider, name):
    run, requests = evaluated(configure, provider, SELF_CONTAINED[name])
    document = json.loads(run.export("json").text)
    config = yaml.safe_load(run.export("promptfoo").text)
    for text, body in requests.items():
        assert request_of(document, rebuild(document, text)) == body
        # Nunjucks, which promptfoo uses, is a port of Jinja.
        assert body["messages"] == [
            message | {"content": jinja2.Template(message["content"]).render(input=text)}
            for message in json.loads(config["prompts"][0]["raw"])
        ]
    settings = {name: body[name] for name in ("max_tokens", "temperature", "top_p")}
    settings |= {"apiBaseUrl": f"{provider.url}/v1", "apiKey": "no-key"}
    settings["max_completion_tokens"] = body["max_tokens"]
    assert config["providers"] == [{"id": "openai:chat:simulated", "config": settings}]
    says_so = "This export holds 2 of your data's rows, as examples." in run.export().notes
    assert says_so == (name != "none")


@pytest.mark.parametrize("name", RETRIEVING)
def test_json_says_enough_to_retrieve_the_examples_that_were_evaluated(configure, provider, name):
    run, requests = evaluated(configure, provider, RETRIEVING[name])
    exported = run.export("json")
    document = json.loads(exported.text)
    for text, body in requests.items():
        assert request_of(document, rebuild(document, text)) == body
    assert f"holds {len(document['examples']['pool'])} of your data's rows" in exported.notes[1]
    assert document["scores"] == run.result.test.best
    assert document["self_contained"]["scores"] == run.result.test.seed
    assert "Case" not in json.dumps(document["self_contained"])


def test_text_is_the_prompt_alone(run):
    assert run.export().text == PERFECT.template
    assert run.export().notes == ("This prompt scored 100.0 on rouge1 in the test.",)
    assert run.export(without_examples=True) == run.export()
    with pytest.raises(InputError, match="did you mean 'json'"):
        run.export("jsonl")


@pytest.mark.parametrize(
    ("examples", "options"), [(SIMILAR, {}), (FIXED, {"without_examples": True})]
)
def test_a_stand_in_without_examples_is_announced_with_its_score(configure, examples, options):
    run = Run(run_won_by(configure, PERFECT.but(examples=examples)))
    exported = run.export(**options)
    assert exported.text == "Summarise this text.\n\n{input}"
    (note,) = exported.notes
    assert f"scored {run.result.test.seed['rouge1']:.1f} on rouge1" in note


def test_settings_that_were_not_sent_are_null_and_no_variable_is_named():
    sent = Generation(model="m", max_tokens=9, temperature=None, limit_name="max_completion_tokens")
    model = ModelConfig(params={"top_p": 0.5, "azure_ad_token": "os.environ/TOKEN"})
    assert sent_settings(sent, model) == {
        "model": "m",
        "max_tokens": None,
        "max_completion_tokens": 9,
        "temperature": None,
        "params": {"top_p": 0.5},
    }


def test_json_states_only_the_settings_that_were_sent(configure, provider):
    run = Run(run_won_by(configure, models={"default": provider.model("openai/gpt-5-mini")}))
    document, body = json.loads(run.export("json").text), provider.seen[-1].body
    assert body.keys() & {"max_tokens", "temperature"} == set()
    for name in ("max_tokens", "max_completion_tokens", "temperature"):
        assert document[name] == body.get(name)
