"""Starts a system, then scores its incumbents: the same test rows and code for every system."""

import asyncio
import os
import shutil
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.backends import Backend, Call
from benchmarks.contest.contestant import ASSIGNMENT, SUBMISSION
from benchmarks.contest.grading import Grader
from benchmarks.contest.records import (
    HALF,
    Assignment,
    Entry,
    Outcome,
    Point,
    Submission,
    Trial,
    Usage,
)
from benchmarks.contest.session import output_in
from benchmarks.server import Meter, Server
from benchmarks.tasks import Messages, Task
from midas.errors import RunError
from midas.llm.embedded import PromptTooLong
from midas.rows import Row

_OUTCOME, _LOG = "outcome.json", "log.txt"
_REPOSITORY = Path(__file__).parents[2]


class Referee:
    """Runs trials, and keeps each one's outcome in a folder of its own."""

    def __init__(
        self, folder: Path, checkpoints: Sequence[float] | None = None, generator: str = ""
    ) -> None:
        """Score the incumbents at half the budget and these shares of it; by default, all."""
        self._folder = folder.resolve()
        self._checkpoints = None if checkpoints is None else tuple(sorted({HALF, *checkpoints}))
        self._generator = generator
        self._starting = asyncio.Lock()

    def outcomes(self) -> list[Outcome]:
        """Those of all finished trials."""
        return list(map(_read_outcome, sorted(self._folder.glob(f"*/{_OUTCOME}"))))

    def kept(self, trial: Trial) -> Outcome | None:
        """The outcome of a trial that has finished, and been scored at these checkpoints."""
        path = self._folder / trial.name / _OUTCOME
        outcome = _read_outcome(path) if path.exists() else None
        return outcome if outcome and outcome.checkpoints == self._checkpoints else None

    def discard(self, trial: Trial) -> None:
        """Forget a trial, so that it runs again."""
        shutil.rmtree(self._folder / trial.name, ignore_errors=True)

    async def run(self, trial: Trial, task: Task, server: Server, url: str) -> Outcome:
        """Run a trial from its start, unless only its scoring is left to do."""
        rows, test = task.split(trial.rows, trial.test_rows, trial.seed)
        folder = self._folder / trial.name
        if not (folder / SUBMISSION).exists():
            assignment = Assignment(
                trial=trial,
                task=task,
                url=f"{url}/{trial.name}",
                concurrency=server.slots,
                rows=rows,
                test_inputs=[row.input for row in test],
                generator=self._generator,
            )
            self.discard(trial)
            folder.mkdir(parents=True)
            (folder / ASSIGNMENT).write_bytes(assignment.model_dump_json().encode())
            await self._run_process(trial, server)
        submission = Submission.model_validate_json((folder / SUBMISSION).read_bytes())
        entries = [
            _seed_entry(task, test),
            *entries_to_score(submission.entries, trial.budget, self._checkpoints),
        ]
        grader = Grader(task.objective, rows)
        outcome = Outcome(
            trial=trial,
            objective=task.objective,
            usage=submission.usage,
            checkpoints=self._checkpoints,
            points=[await score(entry, test, grader, server.backend) for entry in entries],
            last_request=entries[-1].requests[0],
        )
        unfinished = folder / f"{_OUTCOME}.part"
        unfinished.write_bytes(outcome.model_dump_json().encode())
        unfinished.replace(folder / _OUTCOME)
        return outcome

    async def _run_process(self, trial: Trial, server: Server) -> None:
        folder = self._folder / trial.name
        # Start-up is on a system's clock and needs the CPU, so systems start one at a time.
        async with self._starting:
            meter = server.meters[trial.name] = Meter(trial.critic.price)
            process = await _spawn(folder)
            ended = asyncio.create_task(_supervise(process))
            ended.add_done_callback(lambda _: meter.first_call.set())
            await meter.first_call.wait()
        if await ended != 0:
            raise RunError(f"{trial.name} failed: see {folder / _LOG}")


def entries_to_score(
    entries: Sequence[Entry], budget: int, checkpoints: Sequence[float] | None
) -> list[Entry]:
    """The incumbent at each checkpoint and the last one; without checkpoints, all of them."""
    if checkpoints is None:
        return list(entries)
    held = {sum(entry.usage.cost <= share * budget for entry in entries) for share in checkpoints}
    return [entries[count - 1] for count in sorted(held | {len(entries)}) if count]


async def score(entry: Entry, test: Sequence[Row], grader: Grader, backend: Backend) -> Point:
    """An entry's score on each test row. No run is charged for these calls."""

    async def generate(messages: Messages) -> str:
        call = Call(model="generator", messages=messages, max_tokens=entry.max_tokens)
        try:
            return output_in((await backend.complete(call)).text)
        except PromptTooLong:
            return ""

    grades = await grader.grade(await asyncio.gather(*map(generate, entry.requests)), test)
    return Point(usage=entry.usage, scores=[each.value for each in grades])


def _seed_entry(task: Task, test: Sequence[Row]) -> Entry:
    requests = [task.request(task.prompt, row.input) for row in test]
    return Entry(usage=Usage(), requests=requests, max_tokens=task.max_tokens)


def _read_outcome(path: Path) -> Outcome:
    return Outcome.model_validate_json(path.read_bytes())


async def _spawn(folder: Path) -> asyncio.subprocess.Process:
    environment = {
        "DSPY_CACHEDIR": str(folder / "dspy"),
        # Otherwise DSPy and litellm each download a price list.
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_OFFLINE_MODE": "true",
        "OPENAI_API_KEY": "unused",
    }
    with (folder / _LOG).open("wb") as log:
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "benchmarks.contest.contestant", folder),
            cwd=_REPOSITORY,
            env=os.environ | environment,
            stdout=log,
            stderr=log,
        )


async def _supervise(process: asyncio.subprocess.Process) -> int:
    """The process's exit status. If the referee is interrupted first, so is the process."""
    try:
        return await process.wait()
    finally:
        if process.returncode is None:
            process.send_signal(signal.SIGINT)
