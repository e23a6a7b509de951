import pytest

from midas.style.language import LANGUAGES, language_of


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("The printer has stopped after the update.", "English"),
        ("Request for Billing Details", "English"),
        ("Der Drucker ist seit gestern nicht erreichbar.", "German"),
        ("Störung der Anmeldung", "German"),
        ("Nous avons un problème avec la facture.", "French"),
        ("No puedo entrar en mi cuenta y el pago falla.", "Spanish"),
        ("Não consigo entrar na minha conta.", "Portuguese"),
        ("La stampante non funziona più e il conto è bloccato.", "Italian"),
        ("De printer werkt niet meer na het bijwerken.", "Dutch"),
        ("Drukarka nie działa po aktualizacji.", "Polish"),
        ("Принтер не работает после обновления.", "Russian"),
        ("Принтер не працює після оновлення.", "Ukrainian"),
        ("Dell XPS 无法连接网络", "Chinese"),
        ("印刷機が接続できません", "Japanese"),
        ("프린터가 작동하지 않습니다", "Korean"),
        ("เครื่องพิมพ์ไม่ทำงาน", "Thai"),
        ("الطابعة لا تعمل", "Arabic"),
        ("The customer wrote 你好 at the top of the form and left.", "English"),
    ],
)
def test_names_the_language(text, language):
    assert language_of(text) == language
    assert language in LANGUAGES


@pytest.mark.parametrize("text", ["", "42", "Printer", "Language: de", "🙂🙂"])
def test_says_nothing_without_evidence(text):
    assert language_of(text) == ""
