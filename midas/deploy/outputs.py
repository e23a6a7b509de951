"""The winning prompt's output for a row, held against the house rules."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from midas.agents.messages import Generate, Repair
from midas.data.cells import plain, readable
from midas.deploy.batch import Batch, Deployment, in_order
from midas.errors import InputError
from midas.mailbox import Failure
from midas.rows import Row

NO_INPUT = "there is no input"


@dataclass(frozen=True)
class Output:
    """What was written for one input. With an `error`, the text is empty or unfinished."""

    text: str = ""
    broken_rules: tuple[str, ...] = ()
    error: str = ""


class OutputWriter:
    """Writes one row's output, and with `repair` asks once more if it breaks a house rule."""

    def __init__(self, deployment: Deployment, batch: Batch, *, repair: bool) -> None:
        self._prompt = deployment.winner
        self._policy = deployment.run.state.policy
        self._batch = batch
        self._repair = repair

    async def write(self, row: Row | None) -> Output:
        if row is None or not row.input:
            return Output(error=NO_INPUT)
        first = await self._attempt(row, None)
        if not (self._repair and first.broken_rules):
            return first
        second = await self._attempt(row, Repair(output=first.text, violations=first.broken_rules))
        better = first.error or len(second.broken_rules) < len(first.broken_rules)
        return second if better and not second.error else first

    async def _attempt(self, row: Row, repair: Repair | None) -> Output:
        request = Generate(prompt=self._prompt, row=row, phase="final", repair=repair)
        reply = await self._batch.ask("generator", request)
        if isinstance(reply, Failure):
            return Output(error=reply.message)
        broken = tuple(self._policy.violations(reply.output, row.input))
        if reply.cut_off:
            return Output(reply.output, broken, "the output was cut off at the token limit")
        return Output(reply.output, broken, "" if reply.output else "the output is empty")


async def write_texts(
    deployment: Deployment, texts: Iterable[Any], contexts: Iterable[Any] | None, *, repair: bool
) -> list[Output]:
    if isinstance(texts, str) or isinstance(contexts, str):
        raise InputError("write_many takes lists of texts; for one text, use write")
    inputs = _as_cells(texts)
    passages = [""] * len(inputs) if contexts is None else _as_cells(contexts)
    if len(passages) != len(inputs):
        raise InputError(f"{len(inputs)} texts have {len(passages)} contexts: give one for each")
    rows = [Row(id=at, input=text, context=passages[at]) for at, text in enumerate(inputs)]
    async with deployment.batch(len(rows)) as batch:
        writer = OutputWriter(deployment, batch, repair=repair)
        return [output async for _, output in in_order(rows, writer.write, batch.slots)]


def _as_cells(texts: Iterable[Any]) -> list[str]:
    """Read as a table's cells are, so that a text makes the same request either way."""
    return [readable(plain(text)) for text in texts]
