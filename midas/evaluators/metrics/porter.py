"""Porter's stemmer (1980), in the variant that rouge-score takes from NLTK.

NLTK's own is several times slower, and importing it also loads SciPy, scikit-learn and pandas
wherever they are installed: a second and 180 MB in every evaluator. Tests hold the two equal.
"""

_IRREGULAR = {
    **{word: word for word in ("news", "howe", "proceed", "exceed", "succeed")},
    **{word + end: word for word in ("inning", "outing", "canning") for end in ("", "s")},
    **{"skies": "sky", "dying": "die", "lying": "lie", "tying": "tie"},
}
# fmt: off
_DOUBLE_SUFFIXES = {
    "ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize", "bli": "ble",
    "entli": "ent", "eli": "e", "ousli": "ous", "ization": "ize", "ation": "ate", "ator": "ate",
    "alism": "al", "iveness": "ive", "fulness": "ful", "ousness": "ous", "aliti": "al",
    "iviti": "ive", "biliti": "ble", "fulli": "ful",
}
_DERIVING_SUFFIXES = {
    "icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": "",
}
_LAST_SUFFIXES = dict.fromkeys([
    "al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ment", "ent", "ou", "ism",
    "ate", "iti", "ous", "ive", "ize",
], "")
# fmt: on
_KINDS = bytes(ord("v" if chr(c) in "aeiou" else "y" if chr(c) == "y" else "c") for c in range(256))


class _Step:
    """Replaces a word's longest listed suffix, if enough of the word stands before it."""

    def __init__(self, replacements: dict[str, str], least_measure: int) -> None:
        self._replacements = replacements
        self._suffixes = tuple(sorted(replacements, key=len, reverse=True))
        self._least_measure = least_measure

    def apply(self, word: str) -> str:
        if not word.endswith(self._suffixes):
            return word
        suffix = next(filter(word.endswith, self._suffixes))
        base = word.removesuffix(suffix)
        return base + self._replacements[suffix] if _measure(base) >= self._least_measure else word


_STEP_2 = _Step(_DOUBLE_SUFFIXES, least_measure=1)
_STEP_3 = _Step(_DERIVING_SUFFIXES, least_measure=1)
_STEP_4 = _Step(_LAST_SUFFIXES, least_measure=2)


def stem(word: str) -> str:
    """The stem of an ASCII word in lower case, of four characters or more."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if word[-1] == "s":
        word = _singular(word)
    if word.endswith(("ed", "ing")):
        word = _without_tense(word)
    if word[-1] == "y" and len(word) > 2 and _shape(word[:-1]).endswith(b"c"):
        word = word[:-1] + "i"
    if word.endswith("alli") and _measure(word[:-4]):
        word = word[:-2]
    if word.endswith("logi") and _measure(word[:-3]):
        word = word[:-1]
    word = _STEP_3.apply(_STEP_2.apply(word))
    if word.endswith(("sion", "tion")) and _measure(word[:-3]) > 1:
        return _tidied(word[:-3])
    return _tidied(_STEP_4.apply(word))


def _singular(word: str) -> str:
    if word.endswith(("sses", "ies")):
        return word[:-1] if len(word) == 4 and word.endswith("ies") else word[:-2]
    return word if word.endswith("ss") else word[:-1]


def _without_tense(word: str) -> str:
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    base = word[:-2] if word.endswith("ed") else word[:-3]
    shape = _shape(base)
    if b"v" not in shape:
        return word
    if base[-1] == base[-2:-1] and shape.endswith(b"c"):
        return base if base[-1] in "lsz" else base[:-1]
    return base + "e" if base.endswith(("at", "bl", "iz")) or _is_short(base) else base


def _tidied(word: str) -> str:
    if word[-1] == "e" and _measure(word[:-1]) and not _is_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word[:-1]) > 1 else word


def _is_short(base: str) -> bool:
    """One syllable that ends like "hop", and so keeps a silent e."""
    shape = _shape(base)
    return shape == b"vc" or (
        shape.endswith(b"cvc") and shape.count(b"vc") == 1 and base[-1] not in "wxy"
    )


def _measure(base: str) -> int:
    """Porter's m: how often a consonant follows a vowel."""
    return _shape(base).count(b"vc")


def _shape(base: str) -> bytes:
    """Each letter as c or v. A y is a vowel only after a consonant."""
    shape = base.encode().translate(_KINDS)
    if b"y" not in shape:
        return shape
    first, *after_each_y = shape.split(b"y")
    settled = bytearray(first)
    for part in after_each_y:
        settled += (b"v" if settled.endswith(b"c") else b"c") + part
    return bytes(settled)
