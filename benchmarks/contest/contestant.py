"""The process in which one system runs: `python -m benchmarks.contest.contestant FOLDER`."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmarks.contest.records import PEERS, Assignment
from benchmarks.contest.session import PATIENCE_SECONDS, Session
from benchmarks.tasks import as_records, plain_request

if TYPE_CHECKING:
    from midas.runtime.workers import Backend

ASSIGNMENT, SUBMISSION = "assignment.json", "submission.json"
GENERATOR_WINDOW = 8192
# At a dollar for a million generator tokens, a cap in dollars is a cap on cost.
_COST_OF_A_DOLLAR = 1e6


def main(folder: Path) -> None:
    session = Session(Assignment.model_validate_json((folder / ASSIGNMENT).read_bytes()))
    trial = session.assignment.trial
    if trial.system_name in PEERS:
        peer = import_module(f"benchmarks.peers.{trial.system_name}")
        peer.optimize(session, **session.assignment.settings)
    else:
        from midas.runtime.backends import in_process, on_ray
        from midas.runtime.blocking import run_blocking

        run_blocking(run_strategy(session, folder / "run", on_ray if trial.timed else in_process))
    unfinished = folder / f"{SUBMISSION}.part"
    unfinished.write_bytes(session.submission().model_dump_json().encode())
    unfinished.replace(folder / SUBMISSION)


async def run_strategy(session: Session, out: Path, backend: "Backend") -> None:
    """Run one of MIDAS's strategies, and report each new incumbent."""
    from midas import Config, Orchestrator

    held = None

    def hold(prompt: Any) -> None:
        nonlocal held
        if prompt is not None and prompt.id != held:
            held = prompt.id
            session.report(prompt.render)

    config = Config(**strategy_settings(session.assignment), out=out)
    search = Orchestrator(config, on_progress=lambda progress: hold(progress.best), backend=backend)
    hold((await search.arun()).prompt)


def strategy_settings(assignment: Assignment) -> dict[str, Any]:
    """An assignment as a MIDAS config."""
    trial, task = assignment.trial, assignment.task
    critic = {
        "model": "openai/critic",
        "context_window": trial.critic.context_window,
        "max_tokens": trial.critic.max_tokens,
        "price": {"input": trial.critic.price, "output": trial.critic.price},
    }
    # ZERA's judge writes the feedback that its rewrites follow.
    critic_roles = ["critic", "patterns", *(["scorer"] if trial.system_name == "zera" else [])]
    # A cap reserves several times what a dear critic's call costs, which no peer does. So `race`
    # gets room for that and plans for the budget; like a peer, it may end a step past it.
    cap = trial.budget * (2 if trial.system_name == "race" and trial.critic.price > 1 else 1)
    return {
        "data": {
            "rows": as_records(assignment.rows),
            # With a test table of its own, MIDAS sets none of the rows to learn from aside.
            "test": [{"input": text, "reference": "withheld"} for text in assignment.test_inputs],
        },
        "models": {
            "default": {
                "model": f"openai/generator/{assignment.generator}".rstrip("/"),
                "api_base": assignment.api_base,
                "max_concurrency": assignment.concurrency,
                "context_window": GENERATOR_WINDOW,
                "timeout": PATIENCE_SECONDS,
                "price": {"input": 1, "output": 1},
            },
            "generator": {"max_tokens": task.max_tokens},
            **dict.fromkeys(critic_roles, critic),
        },
        "strategy": trial.system_name,
        "objective": task.objective,
        # The same messages as the peers start from.
        "prompt": plain_request(
            task.system or task.prompt, task.prompt if task.system else "{input}"
        ),
        "seed": trial.seed,
        "budget": {"usd": cap / _COST_OF_A_DOLLAR},
        "race": {"spend": trial.budget / cap} | assignment.settings.get("race", {}),
        "final_test": False,
    } | {key: value for key, value in assignment.settings.items() if key != "race"}


if __name__ == "__main__":
    main(Path(sys.argv[1]))
