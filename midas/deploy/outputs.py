"""The winning prompt's output for a row, held against the house rules."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from midas.agents.messages import Generate, Generated, Repair
from midas.config.data import DataConfig
from midas.config.run import validated
from midas.deploy.batch import Batch, in_order
from midas.deploy.deployment import Deployment
from midas.deploy.given_rows import rows_of
from midas.errors import InputError
from midas.evaluators.messages import Outcome
from midas.mailbox import Failure
from midas.rows import Row
from midas.style.policy import Policy

COLUMNS = ("output", "broken_rules", "error")
NO_INPUT = "there is no input"
_CUT_OFF = "the output was cut off at the token limit"
_CARRIED_OVER = "Copy no name or number from an example: {words}"


@dataclass(frozen=True)
class Output:
    """What was written for one input. With an `error`, the text is empty or unfinished."""

    text: str = ""
    broken_rules: tuple[str, ...] = ()
    error: str = ""
    carried_over: tuple[str, ...] = ()
    """Names and numbers from an example that the input lacks. They are a broken rule too."""

    @property
    def cells(self) -> tuple[str, str, str]:
        """For `COLUMNS`."""
        return self.text, "\n".join(self.broken_rules), self.error


class OutputWriter:
    """Writes one row's output, and with `repair` asks once more if it breaks a house rule."""

    def __init__(self, deployment: Deployment, batch: Batch, *, repair: bool) -> None:
        if repair and deployment.run.config.program:
            raise InputError("repair cannot ask again inside your program: check outputs there")
        self._prompt = deployment.prompt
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
        return checked(await self._batch.ask("generator", request), row, self._policy)


def checked(reply: Generated | Outcome | Failure, row: Row, policy: Policy) -> Output:
    if isinstance(reply, Failure):
        return Output(error=reply.message)
    broken = tuple(policy.violations(reply.output, row.input))
    if reply.carried_over:
        broken += (_CARRIED_OVER.format(words=", ".join(reply.carried_over)),)
    error = _CUT_OFF if reply.cut_off else "" if reply.output else "the output is empty"
    return Output(reply.output, broken, error, reply.carried_over)


async def write_texts(
    deployment: Deployment, texts: Iterable[Any], contexts: Iterable[Any] | None, *, repair: bool
) -> list[Output]:
    if isinstance(texts, str | Mapping) or isinstance(contexts, str):
        raise InputError("write_many takes lists of texts or rows; for one text, use write")
    # A data frame would give its columns' names.
    given: Any = validated(DataConfig, {"rows": texts}).rows if hasattr(texts, "columns") else texts
    inputs = list(given)
    passages = [""] * len(inputs) if contexts is None else list(contexts)
    if len(passages) != len(inputs):
        raise InputError(f"{len(inputs)} texts have {len(passages)} contexts: give one for each")
    rows = rows_of(deployment.run, zip(inputs, passages, strict=True))
    async with deployment.batch(len(rows)) as batch:
        writer = OutputWriter(deployment, batch, repair=repair)
        return [output async for _, output in in_order(rows, writer.write, batch.slots)]
