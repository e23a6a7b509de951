import asyncio

import pytest

from midas import InputError, Run, RunError
from midas.deploy import batch
from midas.prompt import retrieval
from midas.prompt.template import Examples
from tests.provider import tickets
from tests.runs import PERFECT, refusing, run_won_by

NEW = tickets(3, start=500)
TEXTS, WANTED = ([row[column] for row in NEW] for column in ("input", "reference"))


def test_one_text_needs_no_ray_even_where_a_cluster_is_named(folder, provider, monkeypatch):
    monkeypatch.setattr(batch, "on_ray", None)
    run = Run(folder, ray={"address": "auto"})
    assert run.write(f" {TEXTS[0]}\n") == WANTED[0]
    assert provider.seen[0].body["messages"] == run.result.prompt.render(TEXTS[0])


def test_async_calls_overlap_and_blocking_ones_work_inside_a_loop(run):
    async def as_in_a_notebook():
        together = await asyncio.gather(*map(run.awrite, TEXTS))
        return together, run.write(TEXTS[0])

    assert asyncio.run(as_in_a_notebook()) == (WANTED, WANTED[0])


def test_many_texts_keep_their_order_and_say_which_failed(run, provider):
    provider.intercept = refusing(lambda seen: "Case 501" in seen.text)
    written = run.write_many(iter([*TEXTS, None]))
    assert [each.text for each in written] == [WANTED[0], "", WANTED[2], ""]
    assert [bool(each.error) for each in written] == [False, True, False, True]
    assert run.write_many([]) == []


def test_an_output_that_was_cut_off_is_kept_and_marked(run, provider):
    async def cut_off(seen, _):
        return provider.respond(seen, "Subject: half", cut_off=True)

    provider.intercept = cut_off
    (output,) = run.write_many(TEXTS[:1])
    assert output.text == "Subject: half"
    assert "cut off" in output.error
    with pytest.raises(RunError, match="cut off"):
        run.write(TEXTS[0])


def test_mistakes_are_input_errors(run):
    with pytest.raises(InputError, match="for one text, use write"):
        run.write_many("one text")
    with pytest.raises(InputError, match="one for each"):
        run.write_many(TEXTS, ["one context"])
    with pytest.raises(InputError, match="no input"):
        run.write("  ")


def test_the_index_is_built_once_and_no_answer_is_remembered(configure, provider, monkeypatch):
    run = Run(run_won_by(configure, PERFECT.but(examples=Examples(mode="similar", k=2))))
    run.write(TEXTS[0])
    monkeypatch.setattr(retrieval, "WordIndex", None)
    provider.seen.clear()
    assert [run.write(TEXTS[0]), run.write(text=TEXTS[0], context="")] == [WANTED[0]] * 2
    assert len(provider.seen) == 2
