from itertools import combinations

import pytest

from midas.strategies.race.trials import design


@pytest.mark.parametrize("edits", range(1, 13))
def test_each_edit_is_in_half_of_the_prompts_whatever_the_others_do(edits):
    plan = design(edits)
    assert not any(plan[0]) and edits < len(plan) <= 2 * edits
    assert all(2 * sum(column) == len(plan) for column in zip(*plan, strict=True))
    for one, other in combinations(range(edits), 2):
        assert 4 * sum(has[one] and has[other] for has in plan) == len(plan)
