import asyncio

from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.offline import run_skipping_waits
from midas.config.run import BudgetConfig
from midas.llm.calls import Cost
from midas.runtime.budget import Budget, Receipt

CALLS = st.lists(st.tuples(st.integers(1, 300), st.floats(0, 1), st.integers(0, 5)), max_size=50)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(CALLS)
def test_calls_in_flight_never_pass_the_cap_and_none_that_fits_is_refused(calls):
    budget, spent = Budget(BudgetConfig(tokens=1200), Cost(input_tokens=100)), [100]
    budget.held_back = Cost(input_tokens=200)

    async def call(worst, share, seconds):
        receipt = await budget.reserve(lambda: Receipt(Cost.of_call(worst, 0, None)), final=False)
        if receipt is None:
            assert sum(spent) + worst > 1000
            return
        await asyncio.sleep(seconds)
        spent.append(int(worst * share))
        budget.settle(receipt, Cost.of_call(spent[-1], 0, None))

    async def search_then_test():
        await asyncio.gather(*(call(*each) for each in calls))
        return await budget.reserve(lambda: Receipt(Cost.of_call(200, 0, None)), final=True)

    assert run_skipping_waits(search_then_test()) is not None
    assert sum(spent) <= 1000
