import json

import pytest

from midas.rows import Row
from midas.style.language import LANGUAGES, language_of
from midas.style.profile import measure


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
        ("我的 Dell XPS 无法连接网络", "Chinese"),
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


@pytest.mark.parametrize("text", ["", "42", "Printer", "Language: de", "🙂🙂", "\ud83d \0"])
def test_says_nothing_without_evidence(text):
    assert language_of(text) == ""


def test_only_the_values_of_a_json_object_count():
    answer = {"short title of the ticket": "Der Drucker ist defekt", "is it urgent or not": True}
    assert language_of(json.dumps(answer)) == "German"


# Model-written. Each language has a larger neighbour that it must not be taken for.
PHRASES = {
    "Bulgarian": "Принтерът не работи след обновяването|Клиентът иска да му бъдат върнати парите"
    "|Не мога да вляза в профила си|Фактурата съдържа грешен адрес",
    "Macedonian": "Печатачот не работи по ажурирањето|Клиентот бара да му се вратат парите"
    "|Не можам да се најавам на мојата сметка|Фактурата содржи погрешна адреса",
    "Belarusian": "Друкарка не працуе пасля абнаўлення|Кліент хоча вярнуць свае грошы"
    "|Я не магу ўвайсці ў свой уліковы запіс|У рахунку пазначаны няправільны адрас",
    "Marathi": "अद्यतनानंतर प्रिंटर चालत नाही|ग्राहकाला त्याचे पैसे परत हवे आहेत"
    "|मला माझ्या खात्यात प्रवेश करता येत नाही|बिलावर चुकीचा पत्ता लिहिला आहे",
    "Nepali": "अद्यावधिक पछि प्रिन्टरले काम गर्दैन|ग्राहक आफ्नो पैसा फिर्ता चाहनुहुन्छ"
    "|म मेरो खातामा प्रवेश गर्न सक्दिनँ|बिलमा गलत ठेगाना लेखिएको छ",
    "Slovak": "Tlačiareň po aktualizácii nefunguje|Zákazník chce vrátiť svoje peniaze"
    "|Nemôžem sa prihlásiť do svojho účtu|Na faktúre je uvedená nesprávna adresa",
    "Afrikaans": "Die drukker werk nie ná die opdatering nie|Die kliënt wil sy geld terug hê"
    "|Ek kan nie by my rekening aanmeld nie|Die faktuur het die verkeerde adres",
    "Galician": "A impresora non funciona despois da actualización|O cliente quere os seus cartos"
    "|Non podo entrar na miña conta|A factura ten un enderezo incorrecto",
    "Catalan": "La impressora no funciona després de l'actualització|El client vol els seus diners"
    "|No puc entrar al meu compte|La factura té una adreça equivocada",
    "Malay": "Pencetak tidak berfungsi selepas kemas kini|Pelanggan mahu wangnya dikembalikan"
    "|Saya tidak boleh log masuk ke akaun saya|Invois itu mempunyai alamat yang salah",
}


def ordered_languages(language):
    phrases = PHRASES[language].split("|")
    texts = [f"{one}. {other}." for one in phrases for other in phrases if one != other]
    rows = [Row(id=0, input="", references=(text,)) for text in texts]
    return {rule.language for rule in measure(rows) if rule.kind == "language"}


@pytest.mark.parametrize("language", PHRASES)
def test_no_rule_orders_a_neighbouring_language(language):
    assert ordered_languages(language) <= {language}


@pytest.mark.parametrize("language", ["Bulgarian", "Marathi"])
def test_a_smaller_language_is_named_where_it_is_sure(language):
    assert ordered_languages(language) == {language}
