"""Multiple choice: answers as the letters of their options."""

import re
from collections.abc import Iterable
from string import ascii_uppercase

from midas.errors import InputError
from midas.text import fingerprint

_LETTER = re.compile(r"\(?([A-Za-z])[.)]?")
_NUMBER = re.compile(r"(\d{1,9})(?:\.0)?")
_SET_FIRST_CHOICE = "set data.first_choice to the number of the first option, 0 or 1"


class Choices:
    """The way that a table's answers point at their options."""

    def __init__(self, first_number: int | None) -> None:
        self._first_number = first_number
        self._answers_are_texts = False

    def settle(self, answered: Iterable[tuple[str, list[str]]]) -> None:
        """Learn from all the answers and their options what one row cannot tell.

        "2" may be an option's text, the second option or the third, and "A" may be a blood group.
        """
        if self._first_number is not None:
            return
        all_texts, numbered, firsts = True, False, set()
        for answer, options in answered:
            is_text = _position_of_text(answer, options) is not None
            all_texts &= is_text
            if number := _NUMBER.fullmatch(answer):
                numbered |= not is_text
                firsts |= {0: {0}, len(options): {1}}.get(int(number[1]), set())
        self._answers_are_texts = all_texts
        if numbered and len(firsts) == 1:
            self._first_number = firsts.pop()

    def letter(self, answer: str, options: list[str]) -> str:
        """The letter of the option that an answer names by letter, text or number."""
        position = self._position(answer, options)
        if position is None or not 0 <= position < len(options) or not options[position]:
            raise InputError(
                f"the answer {answer[:60]!r} names none of its row's {len(options)} choices; "
                "give a letter, an option's text, or a number counted from data.first_choice"
            )
        return ascii_uppercase[position]

    def _position(self, answer: str, options: list[str]) -> int | None:
        by_text = _position_of_text(answer, options)
        if self._answers_are_texts:
            return by_text
        if letter := _LETTER.fullmatch(answer):
            position = ascii_uppercase.index(letter[1].upper())
            return position if position < len(options) else by_text
        number = _NUMBER.fullmatch(answer)
        if number and self._first_number is not None:
            return int(number[1]) - self._first_number
        if number and by_text is None:
            raise InputError(f"the answers could count from 0 or from 1; {_SET_FIRST_CHOICE}")
        return by_text


def _position_of_text(answer: str, options: list[str]) -> int | None:
    if answer in options:
        return options.index(answer)
    loose = list(map(fingerprint, options))
    return loose.index(fingerprint(answer)) if fingerprint(answer) in loose else None
