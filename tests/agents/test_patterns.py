from midas.agents.messages import InduceRules
from midas.agents.patterns import DataPattern
from midas.config.models import ModelsConfig
from midas.style.policy import Policy
from midas.text import estimate_tokens
from tests.scripted import MODEL, Calls, ask, cut_off, failure, row

ROWS = tuple(
    row(n, f"Ticket {n}. " + "It does not work. " * 20, f"Subject: fault {n}") for n in range(30)
)


def induce(calls, rows=ROWS, known=None):
    agent = DataPattern(calls, ModelsConfig(default=MODEL))
    return ask(agent, InduceRules(rows=rows, known=known or Policy()))


def is_merge(text):
    return "<case>" not in text


def test_a_small_holdout_takes_one_call_that_shows_known_rules():
    calls = Calls("1. Name the fault.\n2. Be calm.")
    rules = induce(calls, (row(),), Policy(static=("No dates.",)))
    assert rules.kept == ("Name the fault.", "Be calm.")
    (text,) = calls.texts
    assert "No dates." in text


def test_a_known_rule_that_the_model_repeats_is_not_learned():
    rules = induce(Calls("1. No dates.\n2. Be calm."), (row(),), Policy(static=("No dates.",)))
    assert rules.kept == ("Be calm.",)


def test_a_rule_that_is_a_fragment_of_a_known_one_is_learned():
    known = Policy(static=("Be calm. Name the fault.",))
    assert induce(Calls("1. Be calm."), (row(),), known).kept == ("Be calm.",)


def test_a_big_holdout_is_read_whole_in_parts_that_fit_and_merged():
    calls = Calls(lambda text: "1. Merged." if is_merge(text) else "1. From a part.", window=2048)
    assert induce(calls).kept == ("Merged.",)
    *parts, merge = calls.texts
    assert len(parts) > 2 and "From a part." in merge
    for each in ROWS:
        assert sum(f"{each.input}</input>" in part for part in parts) == 1
    assert all(estimate_tokens(text) + calls.made[0].max_tokens <= 2048 for text in calls.texts)


def test_a_lost_part_or_merge_leaves_the_other_parts_rules():
    def reply(text):
        return "No idea." if is_merge(text) or "Ticket 0." in text else "1. From a part."

    assert induce(Calls(reply, window=2048)).kept == ("From a part.",)


def test_a_spent_budget_is_passed_on():
    assert induce(Calls("1. A rule.", failure("budget"), window=2048)).kind == "budget"


def test_rules_that_the_holdout_contradicts_are_dropped():
    rules = induce(Calls('1. Start with "Subject:".\n2. Use bullet points.'))
    assert rules.kept == ('Start with "Subject:".',)
    assert rules.contradicted == ("Use bullet points.",)


def test_an_unfinished_last_rule_is_left_out():
    assert induce(Calls(cut_off("1. Be calm.\n2. Never"))).kept == ("Be calm.",)


def test_a_reading_that_the_budget_refuses_is_asked_again_with_fewer_rows():
    calls = Calls(lambda text: failure("budget") if text.count("<case>") > 15 else "1. Be calm.")
    request = InduceRules(rows=ROWS, known=Policy(), prompt="{input}", tokens=5000)
    assert ask(DataPattern(calls, ModelsConfig(default=MODEL)), request).kept == ("Be calm.",)
    assert calls.texts[0].count("<case>") == 30 and 8 < calls.texts[-1].count("<case>") <= 15
