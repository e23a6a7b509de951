import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from midas.evaluators.metrics import rouge

FUNCTIONS = {
    "rouge1": rouge.rouge_1,
    "rouge2": rouge.rouge_2,
    "rougeL": rouge.rouge_l,
    "rougeLsum": rouge.rouge_lsum,
}
ORIGINAL = RougeScorer(list(FUNCTIONS), use_stemmer=True)
PIECES = ["run", "Running", "runs", "sky", "skies", "was", "a", "1990s", "it's", "\n", ". ", "_"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(st.characters(max_codepoint=127), max_size=4))


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS.map(" ".join), TEXTS.map(" ".join))
def test_equal_to_rouge_score_on_ascii(output, reference):
    for name, expected in ORIGINAL.score(reference, output).items():
        assert FUNCTIONS[name](output, reference) == pytest.approx(100 * expected.fmeasure)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    ("text", "near", "unrelated"),
    [
        ("Bär über Öl", "Bär über Eis", "Bör aber Äl"),
        ("Принтер не работает", "принтер не печатает", "Счёт оплачен"),
        ("الطابعة لا تعمل", "الطابعة لا تطبع", "تم الدفع"),
        ("प्रिंटर काम नहीं करता", "प्रिंटर काम करेगा", "बिल भरा गया"),
        ("打印机无法工作", "打印机坏了", "账单已付"),
        ("プリンターが動かない", "プリンターの故障", "請求書"),
        ("เครื่องพิมพ์เสีย", "เครื่องพิมพ์ใหม่", "ปลา"),
    ],
)
def test_every_script(name, text, near, unrelated):
    measure = FUNCTIONS[name]
    assert measure(text, text) == 100
    assert 0 < measure(near, text) < 100
    assert measure(unrelated, text) == 0


def test_the_closest_reference_counts(score):
    assert score("rouge1", "red fox", "blue whale", "red dog") == 50


def test_the_table_of_stems_is_bounded(monkeypatch):
    monkeypatch.setattr(rouge, "_MOST_STEMS", 3)
    assert rouge.rouge_1("ferrets otters stoats voles", "ferret otter stoat vole") == 100
    assert len(rouge._STEM_TABLE) <= 3


def test_only_lsum_imports_nltk_and_logging_is_left_alone():
    code = (
        "import logging, sys; from midas.evaluators.metrics import rouge;"
        "rouge.rouge_1('cats', 'cat'); assert not {'nltk', 'numpy'} & set(sys.modules);"
        "rouge.rouge_lsum('a b', 'a c'); assert not logging.root.handlers"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
