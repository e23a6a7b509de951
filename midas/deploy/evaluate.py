"""Score a prompt on new data, alone or against another run, prompt or model."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, aclosing, closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from midas.data.writing import check_fits
from midas.deploy import answers
from midas.deploy.batch import NOT_DONE, Batch, Report, in_order
from midas.deploy.deployment import Deployment
from midas.deploy.destination import Destination
from midas.deploy.evaluation import Evaluation
from midas.deploy.outputs import COLUMNS, Output, checked
from midas.deploy.sample import Sample, Selection, sample_of
from midas.deploy.scorecard import Scorecard
from midas.deploy.scoring import Scoring
from midas.errors import InputError, RunError
from midas.evaluators.messages import Evaluate, Outcome
from midas.llm.calls import Usage
from midas.mailbox import Failure
from midas.prompt.template import Prompt
from midas.rows import Row
from midas.store.folder import JOURNAL, remove_journal
from midas.style.policy import Policy


async def evaluate_prompt(
    own: Deployment,
    rival: Deployment | None,
    selection: Selection,
    scoring: Scoring,
    *,
    out: Path | None,
    overwrite: bool,
    report: Report | None,
) -> Evaluation:
    sides = [own, rival] if rival else [own]
    destination = Destination(out, selection.data.source) if out else None
    with ExitStack() as stack:
        sample = stack.enter_context(
            sample_of(sides, selection, whole_rows=scoring.reads_whole_rows)
        )
        scoring = scoring.settled_on(sample.rows())
        if rival:
            await rival.check()
        if destination:
            check_fits(destination.path, sample.table)
            stack.enter_context(destination.claimed(overwrite=overwrite))
            journal = destination.journal
        else:
            journal = stack.enter_context(_journal_in_run(own, sample))
        cards = [
            stack.enter_context(closing(Scorecard(side.model.model, sample, scoring)))
            for side in sides
        ]
        batch, usage = await _score_sides(sides, cards, sample, scoring, journal, report)
        # Otherwise a nightly check with one bad row would never ask the model again.
        resumable = batch.worth_repeating if destination else batch.stop is not None
        if destination:
            scored = sum(len(card.outcomes) - len(card.failures) for card in cards)
            destination.require_progress(scored, batch.stop)
            _write(destination, sample, cards, own.run.state.policy)
            if resumable:
                destination.leave_open(scored)
        if not resumable:
            remove_journal(journal)
        return Evaluation(
            **dict(cards[0].side()),
            objective=scoring.objective.name,
            groups=cards[0].breakdown(),
            skipped_rows=sample.skipped,
            learned_rows=sample.learned,
            against=cards[0].against(cards[1]) if rival and not batch.stop else None,
            shortfalls=tuple(cards[0].shortfalls()),
            notes=tuple(dict.fromkeys(note for side in sides for note in side.notes)),
            stopped_because=batch.stop.message if batch.stop else "",
            resumable=resumable and journal.exists() and journal.name != JOURNAL,
            usage=usage,
        )


@contextmanager
def _journal_in_run(own: Deployment, sample: Sample) -> Iterator[Path]:
    """Where the run's folder is read-only, or the same job is under way, a passing one serves."""
    job = hashlib.sha256(json.dumps([own.prompt.id, own.model.model, own.model.endpoint]).encode())
    for row in sample.rows():
        job.update(row.input.encode())
    journal = own.run.folder / f"evaluate-{job.hexdigest()[:10]}{answers.SUFFIX}"
    with ExitStack() as stack:
        try:
            stack.enter_context(answers.claimed(journal, journal))
        except InputError:
            journal = Path(stack.enter_context(TemporaryDirectory(prefix="midas-")), JOURNAL)
        yield journal


async def _score_sides(
    sides: Sequence[Deployment],
    cards: Sequence[Scorecard],
    sample: Sample,
    scoring: Scoring,
    journal: Path,
    report: Report | None,
) -> tuple[Batch, Usage]:
    """One side after the other, under one journal and so under one budget."""
    batch: Batch | None = None
    for at, (side, card) in enumerate(zip(sides, cards, strict=True)):
        opening = side.batch(
            len(sample) * len(sides), journal=journal, scoring=scoring, after=batch
        )
        async with opening as batch, batch.reporting(report):
            # Two servers may give one name to different models, so they share no answer.
            server = side.model.endpoint if side.model.endpoint != sides[0].model.endpoint else ""
            work = partial(_evaluate, batch, side.prompt, tuple(scoring.metrics), server)
            async with aclosing(in_order(sample.rows(at), work, batch.slots)) as outcomes:
                async for row, outcome in outcomes:
                    card.add(row.id, outcome)
                    batch.count(failed=isinstance(outcome, Failure))
            usage = (await batch.progress()).usage
        if not card.scores and not (at and batch.stop):
            failure = batch.stop or next(iter(card.failures.values()))
            whose = " on the other side" * at
            raise RunError(f"no row could be scored{whose}: {failure.message}")
        if batch.stop:
            break
    assert batch is not None
    return batch, usage


async def _evaluate(
    batch: Batch, prompt: Prompt, metrics: tuple[str, ...], sample: str, row: Row
) -> Outcome | Failure:
    request = Evaluate(prompt=prompt, row=row, metrics=metrics, phase="final", sample=sample)
    return await batch.ask("evaluator", request)


def _write(
    destination: Destination, sample: Sample, cards: Sequence[Scorecard], policy: Policy
) -> None:
    """The columns of `apply`, and one for each score. A record that was left out says why."""
    metrics = list(cards[0].scores)

    def cells_of(card: Scorecard) -> Iterator[tuple[Any, ...]]:
        pending = zip(sample.rows(), card.outcomes, strict=False)
        for id in range(len(sample) + len(sample.left_out)):
            if id in sample.left_out or not card.outcomes:
                output = Output(error=sample.left_out.get(id, NOT_DONE))
            else:
                row, outcome = next(pending)
                output = checked(outcome, row, policy)
            yield *output.cells, *(card.scores.get(name, {}).get(id) for name in metrics)

    prefixes = ["", "against_"][: len(cards)]
    names = [prefix + name for prefix in prefixes for name in (*COLUMNS, *metrics)]
    cells = (sum(sides, ()) for sides in zip(*map(cells_of, cards), strict=True))
    destination.write(sample.table, names, cells)
