import pytest

from midas.style.drift import find_drift
from midas.style.profile import measure

BOTH = ("English", "German")


def subject(w):
    return f"Subject: {w.phrase()}"


def fields(w):
    return f"Area: {w.pick('net', 'web')}, Note: {w.phrase()}"


def test_a_new_prefix_and_language_convention_are_named(table):
    rules = measure(table(subject, languages=BOTH))
    drift = find_drift(rules, table(lambda w: f"Topic: {w.english()}", 30, 1, BOTH))
    assert drift.drifted
    assert [found.rule.name for found in drift.broken] == ["prefix", "language"]
    assert (drift.broken[0].old_support, drift.broken[0].new_support) == (1, 0)
    assert {'Start with "Topic:".', "Write in English."} <= {rule.text for rule in drift.new}


@pytest.mark.parametrize("style", [subject, fields])
@pytest.mark.parametrize("size", [30, 200])
def test_fresh_rows_of_the_same_style_do_not_alarm(table, style, size):
    rules = measure(table(style, size, languages=BOTH))
    for seed in range(1, 6):
        assert not find_drift(rules, table(style, size, seed, BOTH)).drifted


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        (subject, lambda w: f"Subject: EXT {w.phrase(5, 8)}", "prefix"),
        (fields, lambda w: f"{fields(w)}, Team: {w.pick('red', 'blue')}", "template"),
    ],
)
def test_an_addition_is_drift_though_the_old_rules_hold(table, old, new, name):
    drift = find_drift(measure(table(old)), table(new, seed=1))
    assert drift.drifted
    assert not drift.broken
    assert drift.new[0].name == name


def test_a_few_exceptions_are_not_drift_but_a_third_are(table):
    rules = measure(table(subject))
    odd = table(lambda w: f"Topic: {w.phrase()}", 1000)
    assert not find_drift(rules, table(subject, 27) + odd[:3]).drifted
    assert find_drift(rules, table(subject, 2000) + odd).drifted


def test_no_rows_show_no_drift(table):
    assert not find_drift(measure(table(subject)), []).drifted


def test_a_rare_language_that_is_no_longer_followed_is_drift(table):
    languages = ("German", *["English"] * 14)
    rules = measure(table(lambda w: w.phrase(), 300, 0, languages))
    (found,) = find_drift(rules, table(lambda w: w.english(), 300, 1, languages)).broken
    assert found.rule.name == "language"
    assert found.new_support > 0.9
