"""Starts a system, then scores its incumbents: the same test rows and code for every system."""

import asyncio
import hashlib
import json
import os
import shutil
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.backends import Backend, Call, Messages
from benchmarks.contest.contestant import ASSIGNMENT, SUBMISSION, TEST_INPUTS
from benchmarks.contest.records import Assignment, Entry, Outcome, Point, Submission, Usage
from benchmarks.contest.session import output_in, plain_request, rouge1
from benchmarks.server import Meter, Server
from benchmarks.tasks import Task
from midas.config.data import SplitSizes
from midas.data.splits import make_splits
from midas.errors import RunError
from midas.frozen import Frozen
from midas.llm.embedded import PromptTooLong
from midas.rows import Row, Splits

_OUTCOME, _LOG = "outcome.json", "log.txt"
_REPOSITORY = Path(__file__).parents[2]


class Trial(Frozen):
    """One system on one task with one seed."""

    system: str
    """A name, or a name, a colon and settings as JSON."""
    task: str
    seed: int
    budget: int
    test_rows: int
    holdout_rows: int | None = None
    models: str
    """Tells trials on different backends apart."""
    checkpoints: tuple[float, ...] | None = None
    """The shares of the budget at which the incumbent is scored; left out, every one is."""

    @property
    def name(self) -> str:
        digest = hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]
        return f"{self.task}-{self.system.partition(':')[0]}-{self.seed}-{digest}"

    @property
    def sizes(self) -> SplitSizes:
        return SplitSizes(test=self.test_rows, holdout=self.holdout_rows)


class Referee:
    """Runs trials, and keeps each one's outcome in a folder of its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.resolve()
        self._starting = asyncio.Lock()

    def kept(self, trial: Trial) -> Outcome | None:
        """The outcome of a trial that has already finished."""
        path = self._folder / trial.name / _OUTCOME
        return Outcome.model_validate_json(path.read_bytes()) if path.exists() else None

    async def run(self, trial: Trial, task: Task, server: Server, url: str) -> Outcome:
        """Run a trial from its start."""
        splits = make_splits(task.data, trial.sizes, trial.seed).splits
        folder = self._folder / trial.name
        _hand_out(folder, _assignment(trial, task, splits, server.slots, url), splits.test)
        await self._run_process(folder, server)
        submission = Submission.model_validate_json((folder / SUBMISSION).read_bytes())
        entries = [
            _seed_entry(task, splits.test),
            *entries_to_score(submission.entries, trial.budget, trial.checkpoints),
        ]
        outcome = Outcome(
            system=trial.system,
            task=trial.task,
            seed=trial.seed,
            usage=submission.usage,
            points=[await score(entry, splits.test, server.backend) for entry in entries],
            last_request=entries[-1].requests[0],
        )
        for bulky in (ASSIGNMENT, TEST_INPUTS, SUBMISSION):
            (folder / bulky).unlink()
        unfinished = folder / f"{_OUTCOME}.part"
        unfinished.write_bytes(outcome.model_dump_json().encode())
        unfinished.replace(folder / _OUTCOME)
        return outcome

    async def _run_process(self, folder: Path, server: Server) -> None:
        # Start-up is on a system's clock and needs the CPU, so systems start one at a time.
        async with self._starting:
            meter = server.meters[folder.name] = Meter()
            process = await _spawn(folder)
            ended = asyncio.create_task(_supervise(process))
            ended.add_done_callback(lambda _: meter.first_call.set())
            await meter.first_call.wait()
        if await ended != 0:
            raise RunError(f"{folder.name} failed: see {folder / _LOG}")


def entries_to_score(
    entries: Sequence[Entry], budget: int, checkpoints: Sequence[float] | None
) -> list[Entry]:
    """The incumbent at each checkpoint and the last one; without checkpoints, all of them."""
    if checkpoints is None:
        return list(entries)
    held = {sum(entry.usage.tokens <= share * budget for entry in entries) for share in checkpoints}
    return [entries[count - 1] for count in sorted(held | {len(entries)}) if count]


async def score(entry: Entry, test: Sequence[Row], backend: Backend) -> Point:
    """An entry's ROUGE-1 on each test row. No run is charged for these calls."""

    async def score_row(messages: Messages, row: Row) -> float:
        call = Call(model="generator", messages=messages, max_tokens=entry.max_tokens)
        try:
            return rouge1(output_in((await backend.complete(call)).text), row)
        except PromptTooLong:
            return 0.0

    scores = await asyncio.gather(*map(score_row, entry.requests, test))
    return Point(usage=entry.usage, scores=scores)


def _seed_entry(task: Task, test: Sequence[Row]) -> Entry:
    requests = [plain_request(task.prompt, row.input) for row in test]
    return Entry(usage=Usage(), requests=requests, max_tokens=task.max_tokens)


def _assignment(trial: Trial, task: Task, splits: Splits, slots: int, url: str) -> Assignment:
    system, _, settings = trial.system.partition(":")
    return Assignment(
        system=system,
        settings=json.loads(settings or "{}"),
        task=task,
        sizes=trial.sizes,
        seed=trial.seed,
        budget=trial.budget,
        url=f"{url}/{trial.name}",
        concurrency=slots,
        examples=splits.examples,
        dev=splits.dev,
    )


def _hand_out(folder: Path, assignment: Assignment, test: Sequence[Row]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / ASSIGNMENT).write_bytes(assignment.model_dump_json().encode())
    (folder / TEST_INPUTS).write_text(json.dumps([row.input for row in test]))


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
