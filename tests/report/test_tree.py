from math import log2

from hypothesis import given, settings
from hypothesis import strategies as st

from midas.report.tree import CandidateTree
from tests.report.samples import candidate


def drawn(first, depth=0):
    """Each node that the tree shows, with how far it is indented."""
    for node in first.path:
        yield node.candidate.id, depth
        for branch in node.branches:
            yield from drawn(branch, depth + 1)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(1, 4), min_size=1, max_size=120), st.integers(0, 119))
def test_every_candidate_is_drawn_once_in_a_narrow_tree(steps_back, best):
    candidates = [candidate(str(n), str(n - back)) for n, back in enumerate(steps_back)]
    tree = CandidateTree(candidates, candidates[best % len(candidates)].prompt.id)
    shown = [entry for root in tree.roots for entry in drawn(root)]
    assert sorted(id for id, _ in shown) == sorted(each.id for each in candidates)
    assert max(depth for _, depth in shown) <= log2(len(candidates)) + 1


def test_the_main_path_leads_to_the_best_prompt_past_a_larger_branch():
    candidates = [candidate("a"), candidate("b", "a"), candidate("c", "b"), candidate("d", "a")]
    (root,) = CandidateTree(candidates, candidates[-1].prompt.id).roots
    assert list(drawn(root)) == [("a", 0), ("b", 1), ("c", 1), ("d", 0)]


def test_a_very_long_descent_is_one_path():
    (root,) = CandidateTree([candidate(str(n), str(n - 1)) for n in range(2000)], "").roots
    assert len(root.path) == root.size == 2000


def test_circular_parents_lose_no_candidate():
    (root,) = CandidateTree([candidate("a", "b"), candidate("b", "a")], "").roots
    assert list(drawn(root)) == [("a", 0), ("b", 0)]
