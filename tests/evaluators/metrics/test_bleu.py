import pytest
import sacrebleu


def test_equal_to_sacrebleu_on_english(score):
    output = "The cat sat on the mat, twice."
    references = ["The cat sat on a mat.", "A cat lay on the mat, twice."]
    assert score("bleu", output, *references) == sacrebleu.sentence_bleu(output, references).score


@pytest.mark.parametrize(
    ("output", "reference"),
    [
        ("打印机今天无法工作。", "打印机昨天无法工作。"),
        ("プリンターがうごかない", "プリンターがうごきます"),
        ("เครื่องพิมพ์เสีย", "เครื่องพิมพ์ใหม่"),
    ],
)
def test_unspaced_scripts_earn_partial_credit(score, output, reference):
    assert 30 < score("bleu", output, reference) < 90
    assert score("bleu", reference, reference) == 100


def test_empty_output(score):
    assert score("bleu", "", "text") == 0
