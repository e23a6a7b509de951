"""Times the embedded model against transformers' own continuous batching on the same requests.

    python -m benchmarks.embedded_speed [requests.jsonl] [--model M]

Each line is {"messages": [...], "max_tokens": N}, and replies are greedy. With no file, the
requests are those of a small search: three prompts, each on the same rows of the bundled sample.
"""

import argparse
import asyncio
import csv
import json
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from pathlib import Path

from midas.llm.embedded import EmbeddedModel
from midas.llm.embedded.files import locate

BATCH = 16
_CACHE_TOKENS = 32_768
_INSTRUCTION = "Summarise the support ticket in one line, with its area, urgency and issue."


class Stopwatch:
    """What the process used between `start` and `stop`. Peak memory includes loading."""

    def start(self) -> None:
        self._began = time.perf_counter(), time.process_time()

    def stop(self) -> None:
        self.seconds = time.perf_counter() - self._began[0]
        self.cpu_seconds = time.process_time() - self._began[1]
        self.peak_bytes = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def sample_requests(rows: int) -> list[dict]:
    """The instruction alone, with 4 examples as turns, and with 12 in the system message."""
    with (files("midas") / "demo/tickets.csv").open(encoding="utf-8", newline="") as file:
        tickets = [(row["ticket"], row["summary"]) for row in csv.DictReader(file)]
    turns = [turn for pair in tickets[:4] for turn in zip(("user", "assistant"), pair, strict=True)]
    listed = "\n\n".join([_INSTRUCTION, *map("\n".join, tickets[4:16])])
    starts = [[("system", _INSTRUCTION)], [("system", _INSTRUCTION), *turns], [("system", listed)]]
    return [
        {
            "messages": [{"role": r, "content": text} for r, text in [*start, ("user", ticket)]],
            "max_tokens": 32,
        }
        for start in starts
        for ticket, _ in tickets[-rows:]
    ]


def run_embedded(name: str, requests: list[dict], stopwatch: Stopwatch) -> list[tuple[str, int]]:
    """Each reply's text and token count."""
    model = EmbeddedModel(name)
    slots = asyncio.Semaphore(BATCH)

    async def answer(request: dict) -> tuple[str, int]:
        async with slots:
            reply = await model.complete(
                request["messages"], max_tokens=request["max_tokens"], temperature=0
            )
        return reply.text, reply.output_tokens

    async def answer_all() -> list:
        return await asyncio.gather(*map(answer, requests))

    stopwatch.start()
    replies = asyncio.run(answer_all())
    stopwatch.stop()
    return replies


def run_transformers(
    name: str, requests: list[dict], stopwatch: Stopwatch, **settings: int
) -> list[tuple[str, int]]:
    """The same on the same prompt tokens, with its sharing of prefixes on."""
    import torch
    from transformers import AutoModelForCausalLM, ContinuousBatchingConfig

    from midas.llm.embedded.chat import ChatFormat
    from midas.llm.embedded.network import fastest_dtype

    folder = locate(name)
    chat = ChatFormat(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=fastest_dtype(torch.device("cpu")))
    model.generation_config.do_sample = False
    config = ContinuousBatchingConfig(
        max_requests_per_batch=BATCH, num_blocks=_CACHE_TOKENS // settings["page_size"], **settings
    )
    with model.continuous_batching_context_manager(continuous_batching_config=config) as manager:
        stopwatch.start()
        prompts = [chat.encode(request["messages"]) for request in requests]
        for number, (prompt, request) in enumerate(zip(prompts, requests, strict=True)):
            manager.add_request(prompt.tokens, str(number), request["max_tokens"])
        replies = {}
        while len(replies) < len(requests):
            result = manager.get_result(timeout=600)
            if result is None or result.error:
                raise RuntimeError(f"transformers gave no reply: {result}")
            replies[int(result.request_id)] = result.generated_tokens
        stopwatch.stop()
    return [(chat.decode(prompt, replies[n]), len(replies[n])) for n, prompt in enumerate(prompts)]


def timed(run, *arguments, **settings) -> tuple[Stopwatch, list]:
    stopwatch = Stopwatch()
    replies = run(*arguments, stopwatch, **settings)
    return stopwatch, replies


def measure(label: str, run, *arguments, **settings) -> tuple[Stopwatch, list]:
    """In a new process, which keeps the embedded model's process-wide settings from the other."""
    with ProcessPoolExecutor(1) as pool:
        watch, replies = pool.submit(timed, run, *arguments, **settings).result()
    tokens = sum(length for _, length in replies)
    print(
        f"{label}: {len(replies)} replies of {tokens} tokens in {watch.seconds:.1f} s "
        f"({watch.cpu_seconds:.1f} s of CPU), peak memory {watch.peak_bytes / 1e9:.2f} GB",
        flush=True,
    )
    return watch, replies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("requests", type=Path, nargs="?", help="a JSON Lines file")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--rows", type=int, default=16, help="of the sample, for each prompt")
    parser.add_argument("--page-size", type=int, default=32, help="of transformers' cache")
    parser.add_argument("--step-tokens", type=int, default=256, help="of a pass in transformers")
    options = parser.parse_args()
    if options.requests:
        requests = [json.loads(line) for line in options.requests.read_bytes().splitlines()]
    else:
        requests = sample_requests(options.rows)
    ours, our_replies = measure("embedded", run_embedded, options.model, requests)
    settings = {"page_size": options.page_size, "max_batch_tokens": options.step_tokens}
    theirs, replies = measure("transformers", run_transformers, options.model, requests, **settings)
    same = sum(one[0] == other[0] for one, other in zip(our_replies, replies, strict=True))
    print(f"speed-up: {theirs.seconds / ours.seconds:.2f}x; {same} identical replies")


if __name__ == "__main__":
    main()
