import re

import pytest

from midas import Examples
from midas.store.folder import StoredRun
from tests.provider import SECRET_RULE, tickets, write_output
from tests.scripted import Models

DATA = {"rows": tickets(100)}


async def retrieving(search):
    examples = Examples(mode="similar", k=1)
    search.select(
        search.propose(search.start.draft.but(guidance=("Use Subject:",), examples=examples))
    )


def helped_by_similar_examples(where=lambda seen: True):
    def reply(seen):
        sites = re.findall(r"site (\w+)", seen.text)
        helped = len(sites) > 1 and sites[-1] == sites[-2] and where(seen)
        return write_output(seen.text + SECRET_RULE * helped)

    return Models(reply)


def test_a_winner_that_retrieves_comes_with_a_tested_static_prompt(tmp_path):
    result = helped_by_similar_examples().run(tmp_path, data=DATA, strategy=retrieving)
    static = result.tested(result.static_prompt)
    assert not result.prompt.is_static and result.static_prompt.is_static
    assert result.test.seed["rouge1"] < static.scores["rouge1"] < result.test.best["rouge1"]
    assert "Use Subject:" in (tmp_path / "prompt.txt").read_text()


@pytest.mark.parametrize("helped_on_test", [False, True])
def test_the_static_prompt_wins_where_dev_cannot_tell_them_apart(helped_on_test, tmp_path):
    def where(seen):
        test = StoredRun(tmp_path).setup.splits.test if helped_on_test else ()
        return any(row.input in seen.text for row in test)

    result = helped_by_similar_examples(where).run(tmp_path, data=DATA, strategy=retrieving)
    assert not result.prompt.examples.k and result.prompt.guidance == ("Use Subject:",)
    assert result.static_prompt.id == result.prompt.id == result.test.prompts["best"].prompt.id


def test_a_rival_that_retrieves_and_wins_comes_with_a_static_prompt_too(tmp_path):
    async def cut_short(search):
        examples = Examples(mode="similar", k=1)
        draft = search.start.draft.but(guidance=("Use Subject:",), examples=examples)
        search.select(search.start, rivals=[search.propose(draft)])

    result = helped_by_similar_examples().run(tmp_path, data=DATA, strategy=cut_short)
    assert not result.prompt.is_static and result.static_prompt.guidance == ("Use Subject:",)
