import unicodedata
from random import Random

import regex

from midas.text import cased_words

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
BY_UNICODE_PROPERTIES = regex.compile(
    rf"[[{UNSPACED}]&&[\p{{L}}\p{{N}}]]\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]+", regex.V1
)


def test_words_are_what_unicodes_properties_say():
    known = [
        c for c in map(chr, range(0x21000)) if unicodedata.category(c) not in ("Cn", "Co", "Cs")
    ]
    mixed = Random(0).sample(known, len(known))
    for text in ("a".join(known), "".join(known), "".join(mixed)):
        assert cased_words(text) == BY_UNICODE_PROPERTIES.findall(
            unicodedata.normalize("NFKC", text)
        )
