import pytest

from benchmarks.contest.session import output_in


@pytest.mark.parametrize(
    "reply",
    [
        " a: b\n",
        "[[ ## output ## ]]\na: b\n\n[[ ## completed ## ]]\nmore",
        "Sure! [[ ## output ## ]] a: b",
        "a: b\n\n[[ ## completed ## ]]",
    ],
)
def test_an_output_is_read_with_or_without_dspys_markers(reply):
    assert output_in(reply) == "a: b"
