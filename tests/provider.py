"""A simulated provider on loopback, in OpenAI's and Anthropic's wire formats.

Its generator writes the house style only when the request teaches it, so a search has something
to find. It proves the plumbing, never quality.
"""

import asyncio
import re
import socket
import threading
import time
from dataclasses import dataclass, field
from random import Random

from aiohttp import web

THINGS = ["printer", "laptop", "router", "invoice", "badge", "monitor", "mailbox", "scanner"]
FAULTS = ["is broken", "runs slowly", "went missing", "shows errors", "needs renewal"]
SECRET_RULE = "Name the site."
_TICKET = re.compile(r"Case \d+: the (\w+) (\w+ \w+) at site (\w+)")


def tickets(count=80, start=0):
    """Rows with the columns `input` and `reference`."""
    rows = []
    for number in range(start, start + count):
        random = Random(number)
        thing, fault = random.choice(THINGS), random.choice(FAULTS)
        site = random.choice(["north", "south", "east", "west"])
        text = f"Case {number}: the {thing} {fault} at site {site}, and we would like some help."
        rows.append({"input": text, "reference": f"Subject: {thing} {fault} {site}"})
    return rows


def role_of(text):
    if "Grade a system's output" in text:
        return "scorer"
    if "numbered rules" in text:
        return "patterns"
    if re.search("<Critique>|<Suggestion>|<instruction>|<user_prompt>", text):
        return "critic"
    return "generator"


@dataclass
class Seen:
    """One request as the server saw it."""

    number: int
    body: dict
    headers: dict
    at: float = field(default_factory=time.monotonic)
    tokens: int = 0
    """What was billed, once it has been answered."""

    @property
    def text(self):
        parts = [self.body.get("system", ""), *(m["content"] for m in self.body["messages"])]
        return "\n".join(
            part if isinstance(part, str) else "".join(block["text"] for block in part)
            for part in parts
        )

    @property
    def role(self):
        return role_of(self.text)


def write_output(text):
    if not (found := _TICKET.findall(text)):
        return "OK"
    thing, fault, site = found[-1]
    if "Subject:" not in text:
        return f"Someone wrote in to say that their {thing} {fault}."
    return f"Subject: {thing} {fault}" + f" {site}" * (SECRET_RULE in text)


def judge(text):
    output, target = (
        set(re.search(f"<{tag}>(.*?)</{tag}>", text, re.S)[1].split())
        for tag in ("output", "target")
    )
    score = round(100 * len(output & target) / len(output | target))
    labels = re.findall(r"^(.+): <number>", text, re.M)
    return "".join(f"{label}: {score}\n" for label in labels) + "Explanation: by shared words."


def criticise(text, number):
    prompt = (
        f'Write one line that starts with "Subject:". {SECRET_RULE} Draft {number}.\n\n{{input}}'
    )
    critique = "<Critique>- Coverage: the site is missing.</Critique>"
    if "<edit" in text:
        return f'{critique}<edit>Write one line that starts with "Subject:". {SECRET_RULE}</edit>'
    for tag in ("Suggestion", "instruction", "user_prompt"):
        if f"<{tag}>" in text:
            return f"{critique}<{tag}>{prompt}</{tag}>"
    return critique


def simulated_reply(seen):
    if seen.role == "scorer":
        return judge(seen.text)
    if seen.role == "patterns":
        return "1. Say which thing is affected.\n2. Write in French."
    if seen.role == "critic":
        return criticise(seen.text, seen.number)
    return write_output(seen.text)


def error(status, message, code=None, **headers):
    body = {"type": "error", "error": {"message": message, "type": code, "code": code}}
    headers = {name.replace("_", "-"): str(value) for name, value in headers.items()}
    return web.json_response(body, status=status, headers=headers)


class Provider:
    """Set `reply` to change what is said, and `intercept` to answer in the server's place.

    `intercept(seen, request)` is async, and gives a response or None.
    """

    serving = {}
    """Those that are running, by URL."""

    def __init__(self):
        self.reply = simulated_reply
        self.intercept = None
        self.delay = 0.0
        self.seen = []
        self.in_flight = self.most_in_flight = 0
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def model(self, name="openai/simulated", **settings):
        """The settings of a model that this server plays."""
        base = self.url if name.startswith("anthropic/") else f"{self.url}/v1"
        return {"model": name, "api_base": base} | settings

    def __enter__(self):
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        self.serving[self.url] = self
        return self

    def __exit__(self, *_):
        del self.serving[self.url]
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def respond(self, seen, text, *, cut_off=False, usage=True):
        """A response in the format of the request."""
        read, written = len(seen.text) // 4 + 1, len(text or "") // 4 + 1
        seen.tokens = read + written
        body = {"id": "simulated", "model": seen.body["model"]}
        if "anthropic-version" in seen.headers:
            body |= {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "text", "text": text}] if text else [],
                "stop_reason": "max_tokens" if cut_off else "end_turn",
                "usage": {"input_tokens": read * usage, "output_tokens": written * usage},
            }
        else:
            message = {"role": "assistant", "content": text}
            reason = "length" if cut_off else "stop"
            body["choices"] = [{"index": 0, "message": message, "finish_reason": reason}]
            if usage:
                body["usage"] = {"prompt_tokens": read, "completion_tokens": written}
        return web.json_response(body)

    async def _start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.SockSite(self._runner, self._socket, backlog=1024).start()

    async def _handle(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        return await self.answer(await request.json(), headers, request)

    async def answer(self, body, headers, request=None):
        seen = Seen(len(self.seen), body, headers)
        self.seen.append(seen)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            if self.intercept and (response := await self.intercept(seen, request)) is not None:
                return response
            await asyncio.sleep(self.delay)
            return self.respond(seen, self.reply(seen))
        finally:
            self.in_flight -= 1
