"""The process in which one system runs: `python -m benchmarks.contest.contestant FOLDER`."""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.contest.records import PEERS, Assignment
from benchmarks.contest.session import CRITIC_MAX_TOKENS, PATIENCE_SECONDS, Session

ASSIGNMENT, TEST_INPUTS, SUBMISSION = "assignment.json", "test-inputs.json", "submission.json"
_CONTEXT_WINDOW = 8192


def main(folder: Path) -> None:
    session = Session(Assignment.model_validate_json((folder / ASSIGNMENT).read_bytes()))
    system, settings = session.assignment.system, session.assignment.settings
    if system in PEERS:
        import_module(f"benchmarks.peers.{system}").optimize(session, **settings)
    else:
        _run_strategy(session, folder / "run")
    submission = session.submission(json.loads((folder / TEST_INPUTS).read_bytes()))
    (folder / SUBMISSION).write_bytes(submission.model_dump_json().encode())


def _run_strategy(session: Session, out: Path) -> None:
    from midas import Config, Orchestrator

    held = None

    def hold(prompt: Any) -> None:
        nonlocal held
        if prompt is not None and prompt.id != held:
            held = prompt.id
            session.report(prompt.render)

    config = Config(**_strategy_settings(session), out=out)
    hold(Orchestrator(config, on_progress=lambda progress: hold(progress.best)).run().prompt)


def _strategy_settings(session: Session) -> dict[str, Any]:
    assignment = session.assignment
    return {
        "data": assignment.task.data,
        "splits": assignment.sizes,
        "models": {
            "default": {
                "model": "openai/generator",
                "api_base": session.api_base,
                "max_concurrency": assignment.concurrency,
                "context_window": _CONTEXT_WINDOW,
                "timeout": PATIENCE_SECONDS,
            },
            "generator": {"max_tokens": assignment.task.max_tokens},
            "critic": {"model": "openai/critic", "max_tokens": CRITIC_MAX_TOKENS},
            "patterns": {"model": "openai/critic", "max_tokens": CRITIC_MAX_TOKENS},
        },
        "strategy": assignment.system,
        "objective": "rouge1",
        "prompt": assignment.task.prompt,
        "seed": assignment.seed,
        "budget": {"tokens": assignment.budget},
        "final_test": False,
    } | assignment.settings


if __name__ == "__main__":
    main(Path(sys.argv[1]))
