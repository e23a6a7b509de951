"""A run that goes on, after a failure or with more budget, keeps what it had."""

import asyncio

import pytest

from midas import RunError
from tests.provider import SECRET_RULE
from tests.scripted import Models, failure


class RefusingOnce(Models):
    """Refuses one call at once, while the others take their time."""

    def __init__(self, at):
        super().__init__()
        self.sent, self._at = [], at

    async def _send(self, request):
        if len(self.sent) == self._at:
            self._at = None
            return failure("fatal")
        self.sent.append(request.messages)
        await asyncio.sleep(2)
        return await super()._send(request)


def test_calls_in_flight_beside_a_fatal_one_are_not_paid_for_again(tmp_path):
    models = RefusingOnce(at=9)
    with pytest.raises(RunError):
        models.run(tmp_path, strategy="zero-shot")
    assert len(models.sent) >= 9
    models.resume(tmp_path)
    assert len(models.sent) == len(set(map(str, models.sent))) == 14


async def swayed_by_the_budget(search):
    hint = "Be kind." if search.config.budget.calls > 200 else "Be brief."
    search.select(search.propose(search.start.draft.but(guidance=("Use Subject:", hint))))


async def helped_by_the_budget(search):
    hints = ["Use Subject:", *[SECRET_RULE] * (search.config.budget.calls > 200)]
    search.select(search.propose(search.start.draft.but(guidance=tuple(hints))))


@pytest.mark.parametrize(
    ("strategy", "hint"), [(swayed_by_the_budget, "Be brief."), (helped_by_the_budget, SECRET_RULE)]
)
def test_more_budget_changes_the_winner_only_for_one_that_leads_on_dev(strategy, hint, tmp_path):
    Models().run(tmp_path, strategy=strategy, budget={"calls": 200})
    assert Models().resume(tmp_path, budget={"calls": 400}).prompt.guidance[-1] == hint
