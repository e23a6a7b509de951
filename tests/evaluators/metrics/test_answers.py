import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from midas.evaluators.metrics.answers import accuracy, exact_match, word_f1


@pytest.mark.parametrize(
    ("output", "reference", "expected"),
    [
        ("The  U.S. Army!", "us army", 100),
        ("1,000", "1000", 100),
        ("«Москва».", "москва", 100),
        ("北京。", "北京", 100),
        ("Bär", "Bör", 0),
        ("", "A", 0),
        ("the", "A", 0),
        ("+", "-", 0),
    ],
)
def test_exact_match(output, reference, expected):
    assert exact_match(output, reference) == expected


def test_f1_counts_each_word_once():
    assert word_f1("the red red fox", "a red dog") == 40
    assert word_f1("北京大学", "北京") == pytest.approx(200 / 3)
    assert word_f1("", "fox") == 0


@pytest.mark.parametrize(
    ("output", "letter"),
    [
        ("B", "B"),
        ("(b)", "B"),
        ("**B**", "B"),
        ("B. Vitamin A", "B"),
        ("b) A small vein", "B"),
        ("Option C: insulin", "C"),
        ("A is wrong, and so is C. The answer is B", "B"),
        ("A patient like this needs rest.\nAnswer: (d) rest", "D"),
        ("The answer is A. No, wait: the final answer is **C**.", "C"),
        ("The correct option is A because it is fast.", "A"),
        ("The answer is B, a vein.", "B"),
        ("The answer is A Aspirin", "A"),
        ("The answer is:\n\nB. Insulin", "B"),
        ("<answer>C</answer>", "C"),
        ("So we get\n\\boxed{D}", "D"),
        ("A. is too slow.\nB. fits.\n\nB", "B"),
        ("答案：B", "B"),
        ("Die Antwort lautet: C.", "C"),
        ("The answer is a vein", None),
        ("A vein carries it.", None),
        ("The answer is Biotin", None),
        ("It is vitamin D.", None),
        ("The answer is A or B", None),
        ("The answer is B, C", None),
        ("A. one\nB. two\nC. three", None),
        ("B-cells do it", None),
        ("", None),
    ],
)
def test_the_chosen_letter(output, letter):
    assert [choice for choice in "ABCD" if accuracy(output, choice)] == ([letter] if letter else [])


@pytest.mark.parametrize("output", ["Billing.", '"billing"', "**BILLING**", " `billing`\n"])
def test_a_label_is_right_in_any_case_and_wrapping(output):
    assert accuracy(output, "billing") == 100


@pytest.mark.parametrize(
    "labels",
    [
        ["C", "C++", "C#", "R"],
        ["A+", "A", "A-", "B+", "B", "B-"],
        ["-1", "1", "1.5", "15", ".5", "5"],
        ["billing", "not billing", "B", "the billing"],
        ["+", "-", "?", "!", "好评", "差评"],
    ],
)
def test_labels_that_look_alike_differ(labels):
    for reference in labels:
        assert [label for label in labels if accuracy(label, reference)] == [reference]


@settings(derandomize=True, deadline=None)
@given(st.text(), st.sampled_from("ABCDE"))
def test_a_closing_answer_wins_over_any_reasoning(reasoning, letter):
    assert accuracy(f"{reasoning}\nThe answer is {letter}.", letter) == 100
