import json
from pathlib import Path

import pytest


def test_models_are_compared_at_the_prices_given(midas, served):
    listed = "openai/small '{model: openai/tiny, price: {input: 0.1, output: 0.1}}'"
    prices = "--price 10,10 --price openai/small=1,1"
    line = f"compare old.csv {served} --models {listed} {prices} --strategies few-shot --out both"
    ran = midas(f"{line} --margin 1")
    assert ran.status == 0
    assert "openai/tiny with the optimised prompt is the cheapest" in ran.out
    compared = json.loads(midas(f"{line} --margin 3 --json").out)
    assert compared["margin"] == 3
    unchanged = [each for each in compared["options"] if each["prompt"] == "present"]
    now = compared["present"]["usd_per_1000_rows"]
    assert [now / each["usd_per_1000_rows"] for each in unchanged] == pytest.approx([100, 10])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--margin 2", "goes with --models"),
        ("--models openai/a --seeds 3", "no --seeds"),
        ("--models openai/a --strategies rase", "did you mean 'race'"),
        ("--models openai/a --price openai/a=cheap", "MODEL=IN,OUT"),
        ("--models openai/a --price 1,1 --price openai/a=-1,1", "greater than or equal to 0"),
        ("--models '{model: [}'", "give settings as in"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_no_folder(midas, served, provider, flags, message):
    ran = midas(f"compare old.csv {served} {flags}")
    assert (ran.status, provider.seen) == (2, [])
    assert message in ran.err
    assert not list(Path().glob("runs/*"))
