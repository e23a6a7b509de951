"""The two strategies that do not search."""

from midas.prompt.template import Examples
from midas.result import Candidate
from midas.strategies.needs import Needs, Workload, declares
from midas.strategies.search import Search

NOTHING_TO_SEARCH = "there was nothing to search"


@declares(lambda *_: Needs(roles=()))
async def zero_shot(search: Search) -> str:
    search.select(search.start)
    return NOTHING_TO_SEARCH


@declares(lambda config, _: Needs(roles=(), usual=Workload(examples=config.few_shot.k)))
async def few_shot(search: Search) -> str:
    search.select(with_similar_examples(search, search.config.few_shot.k))
    return NOTHING_TO_SEARCH


def with_similar_examples(search: Search, k: int) -> Candidate:
    """The starting prompt, showing each input's `k` most similar rows."""
    examples = Examples(mode="similar", k=k, embedding=search.config.few_shot.embedding)
    return search.propose(search.start.draft.but(examples=examples), "examples", search.start)
