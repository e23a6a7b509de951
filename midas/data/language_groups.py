"""A rough grouping of texts by language, for spreading them evenly over the splits.

It confuses neighbouring languages, so no rule may rest on it. Unlike a detector's model it is
fixed, which keeps the splits of a table and seed the same from one install to the next.
"""

import re
from collections import Counter
from functools import lru_cache

import regex

_READ_CHARACTERS = 600
_MIN_EVIDENCE = 2

_COMMON_WORDS = {
    "English": "the of and to in is for with on that this are was be by it as at from or not have "
    "has will you your we our they he she his her what how can about an a i my no do does after "
    "due were would their there which who been but had its s t please",
    "German": "der die das und ist nicht mit für von zu den dem des ein eine einen einer auf im "
    "in wir sie ich es bei zur zum über auch wird werden sind oder aus nach um an am wie was "
    "hat haben kann bitte ihre wegen durch wurde dass sich vom beim",
    "French": "le la les de des du un une et est pour avec dans sur que qui pas ne nous vous je "
    "il elle au aux en ce cette sont par votre notre d l à a ou été son sa ses se mais on",
    "Spanish": "el la los las de del un una y es para con en que por no se su sus al lo como "
    "más está son pero le mi nuestro sobre este esta a o ha hay muy sin desde",
    "Portuguese": "o a os as de do da dos das um uma e é para com em que por não se no na nos ao "
    "seu sua como mais está são mas foi você sobre este esta à ou pelo pela sem",
    "Italian": "il lo la i gli le di del della dei un una e è per con in che non si al alla da "
    "sono come più nel nella questo questa ma ha sul a l ho delle anche",
    "Dutch": "de het een en van is niet met voor op dat die te in zijn wij we ik je u aan bij "
    "naar ook wordt worden er om over maar heeft uw deze of door na",
    "Swedish": "och att det som en ett är på för med av inte den till har de om vi jag kan "
    "från men i ska efter vid när var",
    "Danish": "og at det som en et er på for med af ikke den til har de om vi jeg kan fra men "
    "i skal efter ved når var blev hvad mig nogle",
    "Norwegian": "og at det som en et er på for med av ikke den til har de om vi jeg kan fra men "
    "i skal etter ved når var ble hva meg noen å",
    "Finnish": "ja on ei että se hän oli ovat kun mutta tai myös kanssa joka tämä ole olen "
    "voi jos niin kuin sen mitä jälkeen",
    "Polish": "i w na z się nie do że jest to o jak po dla od przez ale czy są oraz przy "
    "jego był może za a",
    "Czech": "a v na se je že z do to o pro jako ale jsou není byl při od po nebo jsem "
    "který které za k ve",
    "Romanian": "și în de la cu pe este nu un o că pentru din care se sunt mai a al ale fost să",
    "Hungarian": "a az és hogy nem is egy van meg de volt csak már vagy mint ez azt után miatt",
    "Turkish": "ve bir bu için ile da de değil çok daha olarak ne mi gibi var yok ama "
    "olan sonra ben veya lütfen",
    "Indonesian": "yang dan di ini itu dengan untuk tidak dari dalam akan pada ke ada saya kami "
    "anda adalah bisa sudah atau karena",
    "Vietnamese": "và của là có không được cho với các trong một này những để tôi đã bị khi",
}
_SPEAKERS: dict[str, list[str]] = {}
for _language, _words in _COMMON_WORDS.items():
    for _word in _words.split():
        _SPEAKERS.setdefault(_word, []).append(_language)

# Spellings that few languages share: they settle titles, which have few common words.
_SPELLINGS = {
    "English": r"[a-z]{3,}(ing|ity|ly|ed|ness|ship|ght|ics|ry|cy|gy)|wh.+|.+(tch|th)",
    "German": r".*(ß|sch|tz|ä|ü|ö).*|.{3,}(ung|ungen|keit|heit|lich|liche|ieren|iert)",
    "Spanish": r".*ñ.*|.+(ión|dad)",
    "Portuguese": r".*[ãõ].*|.+dade",
    "French": r".*[èêœ].*|.+(ité|ique|aux|eux|ée)",
    "Italian": r".+(zione|zioni|ità)",
    "Dutch": r".*(ij|sch).*",
    "Swedish": r".*[åäö].*",
    "Danish": r".*[åæø].*",
    "Norwegian": r".*[åæø].*",
    "Finnish": r".*(ä|ö|kk|uu|ii).*",
    "Polish": r".*[łąężś].*",
    "Czech": r".*[řěů].*",
    "Romanian": r".*[șță].*",
    "Hungarian": r".*[őűöü].*",
    "Turkish": r".*[ğışöü].*",
    "Vietnamese": r".*[đơư].*",
}

_SCRIPT_LANGUAGES = {
    "Han": "Chinese",
    "Hangul": "Korean",
    "Cyrillic": "Russian",
    "Arabic": "Arabic",
    "Greek": "Greek",
    "Hebrew": "Hebrew",
    "Devanagari": "Hindi",
    "Bengali": "Bengali",
    "Tamil": "Tamil",
    "Telugu": "Telugu",
    "Thai": "Thai",
    "Lao": "Lao",
    "Khmer": "Khmer",
    "Myanmar": "Burmese",
    "Georgian": "Georgian",
    "Armenian": "Armenian",
}
_SCRIPT = regex.compile(
    "|".join(rf"(?P<{script}>\p{{{script}}}+)" for script in (*_SCRIPT_LANGUAGES, "Latin"))
    + r"|(?P<Kana>[\p{Hiragana}\p{Katakana}]+)"
)
# Languages that share a script with a larger one, and the letters that give them away.
_SIBLINGS = {
    "Russian": (("Ukrainian", "іїєґ"), ("Serbian", "ђјљњћџ")),
    "Arabic": (("Urdu", "ٹڈڑںے"), ("Persian", "پچژگکی")),
}
_LETTERS = re.compile(r"[^\W\d_]+")


def language_group(text: str) -> str:
    """A name that texts of one language mostly share, or "" when the text is too short to tell."""
    start = text[:_READ_CHARACTERS].lower()
    return (not start.isascii() and _by_script(start)) or _by_words(start)


def _by_script(text: str) -> str:
    letters: Counter[str] = Counter()
    for run in _SCRIPT.finditer(text):
        letters[str(run.lastgroup)] += len(run[0])
    latin = letters.pop("Latin", 0)
    # Text in any script quotes product names in Latin letters, so those count for less.
    if letters.total() < max(_MIN_EVIDENCE, latin / 4):
        return ""
    script = letters.most_common(1)[0][0]
    if script in ("Han", "Kana") and letters["Kana"]:
        return "Japanese"
    language = _SCRIPT_LANGUAGES[script]
    for sibling, marks in _SIBLINGS.get(language, ()):
        if any(mark in text for mark in marks):
            return sibling
    return language


def _by_words(text: str) -> str:
    votes = Counter(language for word in set(_LETTERS.findall(text)) for language in _votes(word))
    (best, evidence), (_, rival), *_ = [*votes.most_common(2), ("", 0), ("", 0)]
    return best if evidence >= _MIN_EVIDENCE and evidence > rival else ""


@lru_cache(maxsize=20_000)
def _votes(word: str) -> list[str]:
    """The languages that a word points to."""
    if word in _SPEAKERS:
        return _SPEAKERS[word]
    return [language for language, spelling in _SPELLINGS.items() if re.fullmatch(spelling, word)]
