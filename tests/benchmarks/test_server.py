import asyncio
import io
import json

import aiohttp
import pytest

from benchmarks import backends
from benchmarks.backends import Call, EndpointError, RealModels, RemoteModel
from benchmarks.server import Meter, Server
from midas.llm.embedded import Completion, PromptTooLong

HELLO = [{"role": "user", "content": "hello"}]


class Echo:
    """Replies with the call's sample, and records how many calls overlap."""

    def __init__(self):
        self.running = self.most_at_once = 0

    async def complete(self, call):
        if call.max_tokens > 1000:
            raise PromptTooLong("too long")
        self.running += 1
        self.most_at_once = max(self.most_at_once, self.running)
        await asyncio.sleep(0.02)
        self.running -= 1
        return Completion(text=str(call.sample), input_tokens=7, output_tokens=3, cut_off=False)

    def delay(self, model):
        return 0


def post_all(server, runs, **body):
    """One request for each run named, all at once. Gives the replies and run a's usage."""

    async def post(client, url):
        async with client.post(url, json={"model": "generator", "messages": HELLO} | body) as reply:
            return await reply.json() | {"status": reply.status}

    async def talk():
        async with server.listening() as url, aiohttp.ClientSession() as client:
            posts = [post(client, f"{url}/{run}/v1/chat/completions") for run in runs]
            replies = await asyncio.gather(*posts)
            return replies, await (await client.get(f"{url}/a/usage")).json()

    return asyncio.run(talk())


def texts(replies):
    return {reply["choices"][0]["message"]["content"] for reply in replies}


def test_runs_share_the_slots_and_are_metered_apart():
    backend = Echo()
    _, usage = post_all(Server(backend, slots=2), "aaabbbbb")
    assert backend.most_at_once == 2
    assert (usage["calls"], usage["tokens"]) == (3, 30)
    assert 0 < usage["slot_use"] < 1


def test_repeats_differ_only_above_temperature_zero_and_recur_in_a_new_server():
    assert len(texts(post_all(Server(Echo()), "aaa", temperature=0)[0])) == 1
    sampled = texts(post_all(Server(Echo()), "aaa", temperature=1)[0])
    assert len(sampled) == 3
    assert texts(post_all(Server(Echo()), "aaa", temperature=1)[0]) == sampled


@pytest.mark.parametrize(
    ("body", "cause"), [({"max_tokens": 5000}, "context length"), ({"messages": 1}, "messages")]
)
def test_a_bad_request_is_refused_and_costs_nothing(body, cause):
    [reply], usage = post_all(Server(Echo()), "a", **body)
    assert reply["status"] == 400 and cause in reply["error"]["message"]
    assert usage["tokens"] == 0


def test_requests_are_logged():
    log = io.StringIO()
    post_all(Server(Echo(), log=log), "a", max_tokens=9, temperature=0)
    assert json.loads(log.getvalue()) == {"messages": HELLO, "max_tokens": 9, "temperature": 0}


def test_real_replies_are_kept_on_disk_by_model_with_their_tokens(tmp_path, monkeypatch):
    computed = []

    class Model:
        def __init__(self, name):
            self.name = name

        async def complete(self, messages, **settings):
            computed.append(self.name)
            return Completion(text=self.name, input_tokens=7, output_tokens=3, cut_off=False)

    def complete_with(name):
        models = RealModels({"generator": name}, tmp_path / "replies.sqlite")
        return asyncio.run(models.complete(Call(model="generator", messages=HELLO, max_tokens=9)))

    monkeypatch.setattr(backends, "EmbeddedModel", Model)
    assert complete_with("small") == complete_with("small") != complete_with("large")
    assert computed == ["small", "large"]


def test_the_same_request_from_two_runs_at_once_is_computed_once(tmp_path, monkeypatch):
    computed = []

    class Model:
        def __init__(self, name):
            pass

        async def complete(self, messages, **settings):
            computed.append(messages)
            return Completion(text="", input_tokens=7, output_tokens=3, cut_off=False)

    monkeypatch.setattr(backends, "EmbeddedModel", Model)
    server = Server(RealModels({"generator": "small"}, tmp_path / "replies.sqlite"))
    _, usage = post_all(server, "aab", model="small", temperature=0)
    assert (len(computed), usage["tokens"]) == (1, 20)


@pytest.mark.parametrize(("model", "cost"), [("generator", 10), ("critic", 200)])
def test_the_critics_tokens_cost_its_price(model, cost):
    server = Server(Echo())
    server.meters["a"] = Meter(critic_price=20)
    _, usage = post_all(server, "a", model=model)
    assert (usage["tokens"], usage["cost"]) == (10, cost)


def ask_remote(path="/a/v1", **settings):
    async def talk():
        async with Server(Echo()).listening() as url:
            call = Call(model="critic", messages=HELLO, **settings)
            return await RemoteModel(url + path, "strong").complete(call)

    return asyncio.run(talk())


def test_a_remote_model_gives_its_own_token_counts_and_refusals():
    reply = Completion(text="0", input_tokens=7, output_tokens=3, cut_off=False)
    assert ask_remote(max_tokens=9) == reply
    with pytest.raises(PromptTooLong):
        ask_remote(max_tokens=5000)
    with pytest.raises(EndpointError) as refusal:
        ask_remote("/nowhere", max_tokens=9)
    assert refusal.value.status == 404
