"""Reads which option an answer to a multiple-choice question picks."""

import re
import unicodedata

_FLAGS = re.VERBOSE | re.MULTILINE
_MARKUP = re.compile(r"[*_`$\"]|\\(?:boxed|text)|</?\w+>")
_LONE_LETTER = re.compile(r"\W*([A-Za-z])(?![+#−-])\W*")
_LETTER = r"""
    (?: (?=[B-HJ-Z] (?![A-Za-z0-9'’]))
      # "A", "I" and small letters can be words, so what follows must show that they are not.
      | (?=[A-Za-z] (?: [ ]*[^\w\s'’] | [ ]*$ | [ ](?:because|since|is)\b ))
      | (?=[AI][ ][A-Z0-9]) )
    (?P<letter>.)
    (?! [+\#] | -$ )                                            # "C++", the grade "B-"
    (?! [.-][A-Za-z] )                                          # "e.g.", "B-cells"
    (?! \)?[ ]?(?:,|/|or|and)[ ]?\(?[A-Z]\b (?![ ](?:is|are)\b) ) # "A or B" picks neither
"""
_ANNOUNCED = re.compile(
    r"""(?i: \b(?:answer | (?:correct|best|right)[ ](?:option|choice))
        (?:[ ](?:is|would[ ]be))? [\s:=(\[{-]+ (?:(?:option|choice)[ (]+)? )"""
    + _LETTER,
    _FLAGS,
)
_OPENING = re.compile(
    r"^ (?i:(?:option|choice)[ ])? [(\[]? (?=.(?:[ ]?[.):\]-] | [ ]is[ ]correct | \s*$))" + _LETTER,
    _FLAGS,
)


def lone_letter(text: str) -> str:
    """The letter, as a capital, of a text such as "B" or "(b)"; otherwise ""."""
    match = _LONE_LETTER.fullmatch(text)
    return match[1].upper() if match else ""


def chosen_letter(output: str) -> str:
    """The capital letter of the option that the output picks, or "" if it picks none."""
    text = _MARKUP.sub("", unicodedata.normalize("NFKC", output)).strip()
    if announced := _ANNOUNCED.findall(text):
        return str(announced[-1]).upper()
    last_line = text.rpartition("\n")[2]
    # Lines that open with different letters list the options; they pick none.
    openings = {letter.upper() for letter in _OPENING.findall(text)}
    return (
        lone_letter(last_line)
        or (openings.pop() if len(openings) == 1 else "")
        or lone_letter(last_line.rpartition(":")[2])
    )
