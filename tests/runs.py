"""Real runs against the simulated provider, with a winner that the test chooses."""

from unittest.mock import patch

from midas import Orchestrator
from midas.data.tables import open_table
from midas.data.writing import open_writer
from midas.orchestrator.stages import sequence
from midas.prompt.template import Prompt
from midas.runtime.backends import in_process
from midas.store.records import Finalists
from tests.provider import SECRET_RULE, error

PERFECT = Prompt(template=f'Start with "Subject:". {SECRET_RULE}\n\n{{input}}')
SMALL_SPLITS = {"holdout": 20, "train": 8, "dev": 4, "test": 8}


def run_won_by(configure, winner=PERFECT, **settings):
    """The folder of a finished run."""

    async def given(search):
        search.select(search.propose(winner.draft, "critic"))
        return "the winner was given"

    async def as_given(run, search, selected):
        plain = None if winner.examples.k else selected.best
        static = selected.best if winner.is_static else search.start.id
        return Finalists(best=selected.best, static=static, without_examples=plain)

    usual = {"strategy": "zero-shot", "splits": SMALL_SPLITS, "answer_tag": winner.answer_tag}
    config = configure(**usual | settings)
    with patch.multiple(sequence, strategy_of=lambda _: given, choose_finalists=as_given):
        return Orchestrator(config, backend=in_process).run().folder


def refusing(condition, status=400, message="content_policy_violation"):
    """An intercept that gives an error for the requests that meet a condition."""

    async def intercept(seen, _):
        return error(status, message) if condition(seen) else None

    return intercept


def save(path, records):
    with open_writer(path, list(records[0])) as file:
        for record in records:
            file.write(record)
    return path


def read(path):
    return list(open_table(path).records())
