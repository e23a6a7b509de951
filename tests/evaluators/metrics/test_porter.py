from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st
from nltk.stem.porter import PorterStemmer

from midas.evaluators.metrics.porter import stem

ORIGINAL = PorterStemmer()
BASES = ["", "a", "t", "y", "ow", "hop", "hopp", "fizz", "toy", "syzyg", "geo", "control", "adopt"]
SUFFIXES = """s sses ies ied eed ed ing y ational tional enci anci izer bli alli entli eli ousli
    ization ation ator alism iveness fulness ousness aliti iviti biliti fulli logi icate ative alize
    iciti ical ful ness al ance ence er ic able ible ant ement ment ent tion ou ism ate iti ous ive
    ize e ll"""


def test_equal_to_nltk_on_every_suffix_and_ending():
    parts = product(BASES, ["", *SUFFIXES.split()], ["", "s", "ed", "ing", "ly", "e", "ness"])
    words = [word for word in map("".join, parts) if len(word) > 3]
    words += [word for word in ORIGINAL.pool if len(word) > 3]
    assert {word: stem(word) for word in words} == {word: ORIGINAL.stem(word) for word in words}


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("aeiyblstwz1", min_size=4), st.sampled_from(["", *SUFFIXES.split()]))
def test_equal_to_nltk_on_made_up_words(base, suffix):
    assert stem(base + suffix) == ORIGINAL.stem(base + suffix)
