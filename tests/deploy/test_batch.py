import asyncio
from itertools import count

from midas.deploy.batch import in_order


def test_results_come_in_order_from_an_endless_source_read_only_a_little_ahead():
    source = count()

    async def double(number):
        for _ in range(number % 7):
            await asyncio.sleep(0)
        return 2 * number

    async def first_thousand():
        results = in_order(source, double, slots=4)
        taken = [await anext(results) for _ in range(1000)]
        await results.aclose()
        return taken, len(asyncio.all_tasks())

    taken, tasks_left = asyncio.run(first_thousand())
    assert taken == [(number, 2 * number) for number in range(1000)]
    assert next(source) < 1300
    assert tasks_left == 1


def test_a_slow_row_does_not_hold_up_the_rest():
    async def scenario():
        last_begun = asyncio.Event()

        async def work(number):
            if number == 999:
                last_begun.set()
            if number == 0:
                await last_begun.wait()

        async with asyncio.timeout(30):
            return [number async for number, _ in in_order(range(1000), work, slots=4)]

    assert asyncio.run(scenario()) == list(range(1000))
