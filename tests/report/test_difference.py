from hypothesis import given, settings
from hypothesis import strategies as st

from midas.report.difference import difference

texts = st.text("ab .\n{}請求é", max_size=30)


@settings(derandomize=True, deadline=None)
@given(texts, texts)
def test_the_pieces_hold_both_texts_exactly(old, new):
    pieces = difference(old, new)
    assert "".join(text for kind, text in pieces if kind != "added") == old
    assert "".join(text for kind, text in pieces if kind != "removed") == new


def test_a_rewritten_phrase_is_one_change():
    assert difference("Write a long summary.", "Write one short line.") == [
        ("kept", "Write "),
        ("removed", "a long summary"),
        ("added", "one short line"),
        ("kept", "."),
    ]


def test_chinese_changes_by_the_character():
    assert difference("请总结工单", "请简短总结工单") == [
        ("kept", "请"),
        ("added", "简短"),
        ("kept", "总结工单"),
    ]
