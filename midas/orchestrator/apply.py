"""Write outputs with a run's prompt, for texts or for a whole file."""

from collections.abc import Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from midas.agents.messages import Generate, Generated, Repair
from midas.config.data import DataConfig
from midas.data.loading import RowMaker, wanted_columns
from midas.data.tables import Record, Table, open_table
from midas.data.writing import open_writer
from midas.errors import InputError, RunError
from midas.mailbox import Failure
from midas.orchestrator.batch import BatchProgress, Tally, in_order
from midas.orchestrator.team import Team
from midas.prompt.template import Prompt
from midas.rows import Row
from midas.style.policy import Policy

_ADDED_COLUMNS = ("output", "broken_rules", "error")
_NO_INPUT = "the row has no input"


@dataclass(frozen=True)
class Output:
    """What was written for one input. With an `error`, the text is empty or unfinished."""

    text: str = ""
    broken_rules: tuple[str, ...] = ()
    error: str = ""


class Writer:
    """Writes one row's output, and with `repair` asks once more if it breaks a house rule."""

    def __init__(self, team: Team, prompt: Prompt, policy: Policy, *, repair: bool) -> None:
        self._generator = team.members["generator"]
        self._prompt = prompt
        self._policy = policy
        self._repair = repair
        self.calls_failed = False
        self.stop: Failure | None = None
        """What ended the job early. The rows after it are marked without being tried."""

    async def write(self, row: Row | None) -> Output:
        if row is None or not row.input.strip():
            return Output(error=_NO_INPUT)
        first = await self._attempt(row, None)
        if not (self._repair and first.broken_rules):
            return first
        second = await self._attempt(row, Repair(output=first.text, violations=first.broken_rules))
        better = not second.error and len(second.broken_rules) < len(first.broken_rules)
        return second if better or (first.error and not second.error) else first

    async def _attempt(self, row: Row, repair: Repair | None) -> Output:
        request = Generate(prompt=self._prompt, row=row, phase="final", repair=repair)
        reply: Generated | Failure = self.stop or await self._generator.ask(request)
        if isinstance(reply, Failure):
            self.calls_failed |= reply.kind != "too_long"
            if reply.kind in ("fatal", "budget"):
                self.stop = reply
            return Output(error=reply.message)
        broken = tuple(self._policy.violations(reply.output, row.input))
        if reply.cut_off:
            return Output(reply.output, broken, "the output was cut off at the token limit")
        return Output(reply.output, broken, "" if reply.output else "the output is empty")


@dataclass(frozen=True)
class Applied(BatchProgress):
    """How a file went. `columns` names where the output, broken rules and errors are."""

    breaking_rules: int
    columns: tuple[str, ...]
    stopped_because: str


class SourceFile:
    """A table to apply a prompt to. Making one reads it through, so a bad one costs nothing."""

    def __init__(self, data: DataConfig) -> None:
        wanted = wanted_columns(data, references=False)
        self.table: Table = open_table(
            data.source, sheet=data.sheet, encoding=data.encoding, wanted=wanted
        )
        self._maker = RowMaker(data, self.table.columns, references=False)
        self.size = sum(1 for _ in self.table.records())
        if not self.size:
            raise InputError("the table has no rows: check the file")
        self.added = tuple(_unused(name, self.table.columns) for name in _ADDED_COLUMNS)

    def rows(self) -> Iterator[tuple[Record, Row | None]]:
        for position, record in enumerate(self.table.records()):
            yield record, self._maker.make(position, record)


async def apply_to_file(
    team: Team,
    writer: Writer,
    source: SourceFile,
    out: Path,
    report: Callable[[BatchProgress], None] | None,
) -> Applied:
    """Write every record of the source, in order, with the three added columns."""
    breaking_rules, answered = 0, False
    outputs = in_order(source.rows(), lambda pair: writer.write(pair[1]), team.slots)
    try:
        with open_writer(out, [*source.table.columns, *source.added], like=source.table) as file:
            async with Tally(team, report) as tally, aclosing(outputs):
                async for (record, _), output in outputs:
                    cells = (output.text, "; ".join(output.broken_rules), output.error)
                    file.write(record | dict(zip(source.added, cells, strict=True)))
                    tally.count(failed=bool(output.error))
                    breaking_rules += bool(output.broken_rules)
                    answered |= bool(output.text)
            if writer.stop and not answered:
                raise RunError(writer.stop.message)
    except OSError as error:
        raise RunError(f"cannot write {out} ({error.strerror}): the same command goes on") from None
    done = await tally.now()
    stopped = writer.stop.message if writer.stop else ""
    return Applied(done.rows, done.failed, done.usage, breaking_rules, source.added, stopped)


def _unused(name: str, columns: list[str]) -> str:
    """The user's own column of that name is kept, so ours gets a number."""
    taken = {column.strip().casefold() for column in columns}
    names = (name if number == 1 else f"{name}_{number}" for number in count(1))
    return next(each for each in names if each not in taken)
