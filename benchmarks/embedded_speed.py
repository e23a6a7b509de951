"""Times the embedded model against plain batched `transformers.generate` on the same requests.

    python -m benchmarks.embedded_speed requests.jsonl

Each line is {"messages": [...], "max_tokens": N, "temperature": T}, and may have "stop".
"""

import argparse
import asyncio
import json
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from midas.llm.embedded import EmbeddedModel
from midas.llm.embedded.files import locate

BATCH = 16


def run_embedded(name: str, requests: list[dict], concurrency: int) -> tuple[float, list]:
    """The seconds taken, and each reply's text and token count."""
    model = EmbeddedModel(name)
    slots = asyncio.Semaphore(concurrency)

    async def answer(request: dict) -> tuple[str, int]:
        async with slots:
            completion = await model.complete(**request)
        return completion.text, completion.output_tokens

    async def answer_all() -> list:
        return await asyncio.gather(*map(answer, requests))

    start = time.perf_counter()
    replies = asyncio.run(answer_all())
    return time.perf_counter() - start, replies


def run_plain(name: str, requests: list[dict]) -> tuple[float, list]:
    """The same with `generate`, on the same prompt tokens."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    from midas.llm.embedded.chat import ChatFormat
    from midas.llm.embedded.network import fastest_dtype

    folder = locate(name)
    chat = ChatFormat(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=fastest_dtype(torch.device("cpu")))
    replies = {}
    start = time.perf_counter()
    for (max_tokens, temperature, stop), indices in batches(requests):
        prompts = [chat.encode(requests[index]["messages"]) for index in indices]
        inputs = tokenizer.pad({"input_ids": [p.tokens for p in prompts]}, return_tensors="pt")
        sampling = {"temperature": float(temperature), "top_k": 0} if temperature else {}
        rows = model.generate(
            **inputs,
            **sampling,
            do_sample=temperature > 0,
            max_new_tokens=max_tokens,
            stop_strings=list(stop) or None,
            tokenizer=tokenizer,
        )[:, inputs["input_ids"].shape[1] :].tolist()
        for index, prompt, row in zip(indices, prompts, rows, strict=True):
            length = row.index(chat.end_token) + 1 if chat.end_token in row else len(row)
            replies[index] = chat.decode(prompt, row[:length]), length
    return time.perf_counter() - start, [replies[index] for index in range(len(requests))]


def batches(requests: list[dict]) -> list[tuple[tuple, list[int]]]:
    """Requests in their order, grouped by the settings that a `generate` call has only one of."""
    groups: dict[tuple, list[int]] = {}
    for index, request in enumerate(requests):
        settings = request["max_tokens"], request["temperature"], tuple(request.get("stop", ()))
        groups.setdefault(settings, []).append(index)
    return [
        (settings, indices[start : start + BATCH])
        for settings, indices in groups.items()
        for start in range(0, len(indices), BATCH)
    ]


def in_new_process(function, *arguments):
    """Keeps the embedded model's process-wide settings away from the baseline."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("requests", type=Path, help="a JSON Lines file")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--concurrency", type=int, default=BATCH, help="of the embedded model")
    options = parser.parse_args()
    requests = [json.loads(line) for line in options.requests.read_bytes().splitlines()]

    seconds, replies = in_new_process(run_embedded, options.model, requests, options.concurrency)
    report("embedded", seconds, replies)
    plain_seconds, plain_replies = in_new_process(run_plain, options.model, requests)
    report("generate", plain_seconds, plain_replies)
    agreements = [
        ours[0] == plain[0]
        for ours, plain, request in zip(replies, plain_replies, requests, strict=True)
        if request["temperature"] == 0
    ]
    print(f"speed-up: {plain_seconds / seconds:.2f}x")
    print(f"identical greedy replies: {sum(agreements)} of {len(agreements)}")


def report(label: str, seconds: float, replies: list) -> None:
    tokens = sum(length for _, length in replies)
    print(f"{label}: {len(replies)} replies of {tokens} tokens in {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
