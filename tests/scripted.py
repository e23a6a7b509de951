"""Models that say what a test tells them to, with no HTTP and no waiting."""

import asyncio

from benchmarks.offline import backend_with, run_skipping_waits
from midas import Config, Orchestrator
from midas.llm.calls import Call, Completion, GetModelInfo, ModelInfo
from midas.llm.wire import Describe, Send
from midas.mailbox import Failure, Responder
from midas.rows import Row
from midas.text import estimate_tokens
from tests.provider import Seen, simulated_reply, tickets

MODEL = {"model": "openai/scripted", "api_base": "http://127.0.0.1:1/v1", "retries": 0}


def row(id=0, input="The printer is broken.", reference="Subject: printer", **fields):
    return Row(id=id, input=input, references=(reference,), **fields)


def cut_off(text):
    return Completion(text=text, input_tokens=1, output_tokens=1, cut_off=True)


def failure(kind):
    return Failure(kind=kind, message=f"a scripted {kind} failure")


def _as_reply(said, request_text):
    if not isinstance(said, str):
        return said
    read, written = estimate_tokens(request_text), estimate_tokens(said)
    return Completion(text=said, input_tokens=read, output_tokens=written)


class Calls(Responder):
    """Stands behind one agent. It gives its replies in order, and repeats the last."""

    def __init__(self, *replies, window=None):
        super().__init__({Call: self._call, GetModelInfo: self._info})
        self._replies = replies
        self._window = window
        self.made = []

    @property
    def texts(self):
        return [call.messages[-1]["content"] for call in self.made]

    async def _info(self, _):
        return ModelInfo(context_window=self._window)

    async def _call(self, call):
        reply = self._replies[min(len(self.made), len(self._replies) - 1)]
        self.made.append(call)
        text = self.texts[-1]
        return _as_reply(reply(text) if callable(reply) else reply, text)


def ask(agent, request):
    return asyncio.run(agent.ask(request))


class Models(Responder):
    """Stands behind a whole run. `reply` may give None to leave a request to the simulation."""

    def __init__(self, reply=lambda seen: None):
        super().__init__({Describe: self._describe, Send: self._send})
        self.reply = reply
        self.seen = []

    def texts(self, role):
        return [seen.text for seen in self.seen if seen.role == role]

    def run(self, folder, **settings):
        """A run on 40 tickets: 8 held out, 10 to train on, 8 for dev and 14 for the test."""
        usual = {
            "data": {"rows": tickets(40)},
            "models": {"default": MODEL},
            "objective": "rouge1",
            "strategy": "midas",
            "out": folder,
            **{name: {"iterations": 2} for name in ("midas", "crispo", "opro", "zera")},
        }
        orchestrator = Orchestrator(Config.parse(usual | settings), backend=backend_with(self))
        return run_skipping_waits(orchestrator.arun())

    def resume(self, folder, **options):
        going_on = Orchestrator.resume(folder, backend=backend_with(self), **options)
        return run_skipping_waits(going_on.arun())

    async def _describe(self, _):
        return ModelInfo()

    async def _send(self, request):
        await asyncio.sleep(0.1)
        seen = Seen(len(self.seen), request.arguments | {"messages": request.messages}, {})
        self.seen.append(seen)
        said = self.reply(seen)
        return _as_reply(simulated_reply(seen) if said is None else said, seen.text)
