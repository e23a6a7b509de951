"""Run the main job against Ollama and llama.cpp's server, on a small model converted here.

    micromamba create -y -p /tmp/ollama -c conda-forge 'ollama=*=cpu*'
    micromamba create -y -p /tmp/llama -c conda-forge 'llama.cpp=*=cpu*'
    PATH=$PATH:/tmp/ollama/bin:/tmp/llama/bin python -m scripts.real_servers

In one environment, their two builds of ggml crash Ollama.
The servers listen on loopback, keep their files in a temporary folder and end with the script.
It checks the protocol: the model is too small to say anything about quality.
"""

import argparse
import os
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import urlopen

from midas import Config, Orchestrator, Run
from midas.llm.embedded.files import locate
from midas.runtime.backends import in_process

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WINDOW, CALLS = 2048, 80
# Each digit is a token to this model, so the text passes the guard and only the server can tell.
TOO_LONG = " ".join(str(number) for number in range(100, 1000))
CHAT_TEMPLATE = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
    "<|im_start|>assistant\n"
)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def serving(command: list[str], url: str, log: Path, **variables: str) -> Iterator[None]:
    """The block runs once `url` answers."""
    with log.open("w") as file:
        server = subprocess.Popen(command, env=os.environ | variables, stdout=file, stderr=file)
    try:
        while server.poll() is None:
            with suppress(OSError), urlopen(url):
                break
            time.sleep(0.5)
        else:
            raise SystemExit(f"{command[0]} did not start:\n{log.read_text()[-2000:]}")
        yield
    finally:
        server.terminate()
        server.wait()


def convert(work: Path, variables: dict[str, str]) -> str:
    """Ollama converts the model to GGUF, under the name `small`. Gives the file's path."""
    shutil.copytree(locate(MODEL), work / "weights")
    (work / "Modelfile").write_text(f'FROM ./weights\nTEMPLATE """{CHAT_TEMPLATE}"""\n')
    options: Any = {
        "cwd": work,
        "env": os.environ | variables,
        "capture_output": True,
        "text": True,
    }
    subprocess.run(["ollama", "create", "small", "--quantize", "q8_0"], check=True, **options)
    described = subprocess.run(["ollama", "show", "small", "--modelfile"], check=True, **options)
    return re.findall(r"^FROM (.+)$", described.stdout, re.MULTILINE)[0]


def tickets() -> list[dict[str, str]]:
    """Very short rows, as a build without vector instructions reads a few tokens a second."""
    things = ["printer", "laptop", "router", "phone", "screen", "scanner"]
    faults = ["broken", "slow", "lost", "loud", "hot"]
    return [
        {"input": f"My {thing} is {fault}.", "reference": f"Subject: {thing} {fault}"}
        for thing, fault in product(things, faults)
    ]


def check(name: str, model: dict[str, Any], strategy: str, out: Path) -> None:
    """Optimise, then use the winner on a new ticket and on one that cannot fit."""
    limits = {"context_window": WINDOW, "max_concurrency": 1, "max_tokens": 8, "timeout": 600}
    settings = {
        "data": {"rows": tickets()},
        "models": {"default": model | limits},
        "objective": "rouge1",
        "strategy": strategy,
        "budget": {"calls": CALLS},
        "out": out,
    }
    started = time.monotonic()
    result = Orchestrator(Config.parse(settings), backend=in_process).run()
    seconds = time.monotonic() - started
    written, refused = Run(out).write_many(["My mouse is wet.", TOO_LONG])
    test, usage = result.test, result.usage
    print(
        f"{name}, {strategy}: {usage} ({usage.cached_tokens:,} cached) in {seconds:.0f} s; "
        f"ROUGE-1 {test.seed['rouge1']:.1f} to {test.best['rouge1']:.1f} on {test.rows} rows\n"
        f"  a new ticket: {written.text!r}\n  too long: {refused.error}",
        flush=True,
    )
    if (
        test.failed_rows
        or usage.calls > CALLS
        or not written.text
        or "context" not in refused.error
    ):
        raise SystemExit(f"{name} failed the check")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--server", choices=["ollama", "llama.cpp"], help="only this one")
    parser.add_argument("--strategies", nargs="+", default=["race"])
    parser.add_argument("--threads", type=int, default=1, help="more are slower on a busy machine")
    arguments = parser.parse_args()
    with TemporaryDirectory(prefix="midas-servers-") as folder:
        work, url = Path(folder), f"http://127.0.0.1:{free_port()}"
        variables = {
            "HOME": folder,
            "OLLAMA_HOST": url,
            "OLLAMA_MODELS": str(work / "models"),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NUM_PARALLEL": "1",
        }
        with serving(["ollama", "serve"], url, work / "ollama.log", **variables):
            weights = convert(work, variables)
            if arguments.server != "llama.cpp":
                threads = {"num_thread": arguments.threads}
                model = {"model": "ollama/small", "api_base": url, "params": threads}
                for strategy in arguments.strategies:
                    check("Ollama", model, strategy, work / "ollama" / strategy)
        if arguments.server != "ollama":
            url = f"http://127.0.0.1:{(port := free_port())}"
            options = f"--host 127.0.0.1 --port {port} --ctx-size {WINDOW} --parallel 1"
            options += f" --threads {arguments.threads} --chat-template chatml"
            command = ["llama-server", "--model", weights, *options.split()]
            with serving(command, f"{url}/health", work / "llama.log"):
                model = {"model": "openai/small", "api_base": f"{url}/v1"}
                for strategy in arguments.strategies:
                    check("llama.cpp", model, strategy, work / "llama" / strategy)


if __name__ == "__main__":
    main()
