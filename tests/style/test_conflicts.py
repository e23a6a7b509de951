from midas.style.conflicts import conflicts
from midas.style.wording_rules import Language, Prefix


def test_a_rule_comes_with_the_sentence_that_it_goes_against():
    german, prefix = Language(language="German"), Prefix(prefix="Subject:")
    assert conflicts([prefix, german], "Be brief. Write in English.") == [
        (german, "Write in English.")
    ]
