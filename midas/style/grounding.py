"""Holds rules that a model wrote against the references, and spoils a reference's form."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from midas.rows import Row
from midas.style import anatomy
from midas.style.base_rule import BaseRule
from midas.style.counting import pairs_of
from midas.style.language import LANGUAGES
from midas.style.rules import Rule, read_rule
from midas.style.wording_rules import Case, Ending, Language, Prefix, Question

Test = Callable[[str, str], bool | None]
"""Whether a reference, given with its input, has some trait. None if that cannot be told."""

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBER = rf"\d{{1,6}}|{'|'.join(_NUMBER_WORDS)}|single"
_ignoring_case = partial(re.compile, flags=re.IGNORECASE)
_QUOTE = re.compile(r"\"([^\"]+)\"|“([^”]+)”|`([^`]+)`|「([^」]+)」|(?<!\w)'([^']+)'(?!\w)")
_HELD_QUOTE = re.compile(r"‹(\w)›")
_CONDITION = _ignoring_case(
    r"\b(if|when|whenever|unless|where|except|depending|otherwise|may|can|optional(ly)?|sometimes"
    r"|occasionally|rarely|as needed|as appropriate)\b|^\W*for (?!each|every|all)"
)
_ILLUSTRATION = _ignoring_case(r"\b(e\.g\.|for example|for instance|such as|like\b).*?(\)|;|$)")
_CLAUSE_BREAK = _ignoring_case(
    r"[;.] |,? (?:and|but) (?=do\b|never|avoid|use|end|start|begin|keep|write|include)"
    r"|,? (?=without\b|with no\b|never\b|not in\b|rather than|instead of)|, (?=not?\b)"
)
_NEGATION = _ignoring_case(
    r"\b(never|not|no|avoid|without|omit|exclude|rather than|instead of)\b|n['’]t\b"
)
_SIZE = _ignoring_case(
    rf"\b(?:(?P<most>at most|(?:no|not) (?:be )?(?:more|longer) than|(?:not|never) exceed|up to"
    rf"|under|fewer than|less than|within|max(?:imum)?(?: of)?)"
    rf"|(?P<least>at least|no (?:fewer|less) than|more than|over|min(?:imum)?(?: of)?))? ?"
    rf"\b(?P<low>{_NUMBER})(?: ?(?:-|–|to|and|or) ?(?P<high>{_NUMBER}))?(?:[ -][a-z]+,?){{0,2}}?"
    rf"[ -](?P<unit>word|character|line|sentence)s?\b(?P<cap> or (?:less|fewer)| max)?"
)
_PIECEWISE = _ignoring_case(
    r"\b(per|(each|every) (?!output|summary|response|answer)\w+|fields?|sections?|values?|tags?)\b"
)
_STARTS = _ignoring_case(r"\b(start|begin|open|prefix)")
_ENDS = _ignoring_case(r"\b(end|finish|close|conclude|suffix|sign off)(s|es|ing)?\b")
_MENTIONS = _ignoring_case(r"\b(include|contain|use|using|add|mention|say|write|avoid)")
_PLACEHOLDER = re.compile(r"<[^>]*>|\[[^\]]*\]|\{[^}]*\}|\.\.\.|…|\b[XYZ]\b")


def _keeps(rule: BaseRule) -> Test:
    return lambda text, input: (
        rule.violation(text, input) is None if rule.applies(text, input) else None
    )


def _has_list(text: str, input: str) -> bool:
    return any(map(anatomy.bullet_marker, anatomy.lines(text)))


_TRAITS: dict[str, Test] = {
    r"\bbullet|numbered list": _has_list,
    r"\bjson\b": lambda text, _: anatomy.json_object(anatomy.unfenced(text)) is not None,
    r"\b(as|be|write) an? (\w+ )?question\b|question mark|question form": _keeps(Question()),
    r"\b(end|finish)\w* .*with a (period|full stop)": _keeps(Ending(ending=".")),
    r"\b(all|only|entirely|everything)( in)? lower[ -]?case": _keeps(Case(style="lower case")),
    r"\b(all|only|entirely|everything)( in)? (upper[ -]?case|caps|capital)": _keeps(
        Case(style="capital letters")
    ),
    r"same language|language of the (input|source|original)": _keeps(Language()),
    **{rf"\b(in|into|use) {name}\b": _keeps(Language(language=name)) for name in LANGUAGES},
}


def contradicted(rule_text: str, rows: Sequence[Row]) -> bool:
    """Whether most references go against a rule. One that code cannot check is let through."""
    pairs = pairs_of(rows)
    for test, wanted in _claims(rule_text):
        verdicts = [found for pair in pairs if (found := test(*pair)) is not None]
        if verdicts.count(not wanted) > len(verdicts) / 2:
            return True
    return False


def _claims(rule_text: str) -> Iterator[tuple[Test, bool]]:
    """Each trait that the rule speaks of, and whether it is demanded or forbidden."""
    if rule := read_rule(rule_text.strip()):
        yield _keeps(rule), True
        return
    # Quotes are set aside so that their words are not read as the rule's own.
    quotes: list[str] = []

    def hold(match: re.Match[str]) -> str:
        quotes.append(match[match.lastindex or 0])
        return f"‹{chr(0x4E00 + len(quotes) - 1)}›"

    text = _ILLUSTRATION.sub(" ", _QUOTE.sub(hold, rule_text.replace("‹", "")))
    if _CONDITION.search(text):
        return
    for clause in _CLAUSE_BREAK.split(text):
        phrases = [quotes[ord(key) - 0x4E00] for key in _HELD_QUOTE.findall(clause)]
        yield from _clause_claims(clause, phrases)


def _clause_claims(clause: str, phrases: Sequence[str]) -> Iterator[tuple[Test, bool]]:
    wanted = not _NEGATION.search(_SIZE.sub(" ", clause))
    whole = not _PIECEWISE.search(clause)
    if phrases and (test := _phrase_test(clause, phrases, whole)):
        yield test, wanted
    if whole and not _STARTS.search(clause) and not _ENDS.search(clause):
        for size in _SIZE.finditer(clause):
            yield _size_test(size), wanted
    traits = [test for words, test in _TRAITS.items() if re.search(words, clause, re.IGNORECASE)]
    # "In German or English" and "bullets or prose" are kept by either.
    if not (wanted and " or " in clause):
        for test in traits:
            yield test, wanted


def _phrase_test(clause: str, phrases: Sequence[str], whole: bool) -> Test | None:
    """Any of the phrases will do. Only the text around their placeholders is looked for."""
    forms = [_PLACEHOLDER.split(phrase.casefold()) for phrase in phrases]
    if whole and _STARTS.search(clause):
        starts = tuple(form[0].strip() for form in forms)
        return lambda text, _: text.casefold().startswith(starts)
    if whole and _ENDS.search(clause):
        ends = tuple(form[-1].strip() for form in forms)
        return lambda text, _: text.casefold().endswith(ends)
    if _MENTIONS.search(clause) or _STARTS.search(clause) or _ENDS.search(clause):
        return lambda text, _: any(
            all(piece.strip() in text.casefold() for piece in form) for form in forms
        )
    return None


def _size_test(size: re.Match[str]) -> Test:
    low, high = _number(size["low"]), _number(size["high"] or size["low"])
    unit = size["unit"].lower()
    if size["most"] or size["cap"]:
        low = 0
    elif size["least"]:
        high = math.inf
    elif low == high and unit in ("word", "character"):
        low, high = low * 0.6, high * 1.4  # Nobody means "20 words" exactly.
    return lambda text, _: low <= anatomy.count(text, anatomy.UNITS[unit]) <= high


def _number(word: str) -> float:
    if word.isdigit():
        return int(word)
    return 1 if word.lower() == "single" else _NUMBER_WORDS.index(word.lower())


def break_format(reference: str, rules: Sequence[Rule]) -> str:
    """The same words in a clearly wrong form: a control for checking a judge."""
    text = reference.strip()
    for rule in rules:
        # A prefix that ends in a word, unlike a label, is part of the content.
        if isinstance(rule, Prefix) and not rule.prefix[-1:].isalnum():
            text = text.removeprefix(rule.prefix)
    tokens = re.sub(r'[{}"#*]|[:：,，;；|?？.。](?!\d)', " ", text).split() or [reference]
    shout = not reference.isupper()
    cells = [token.upper() if shout else token.lower() for token in tokens]
    rows = [" ".join(cells[start : start + 3]) for start in range(0, len(cells), 3)]
    return "\n".join(["```", *(f">>> {row} !!!" for row in rows), "```"])
