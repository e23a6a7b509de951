"""Reads the claims in a sentence of plain English. Where a reading is in doubt, it finds none."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial

from midas.style.anatomy import UNITS
from midas.style.claims import Claim, InLanguage, Phrase, Size, Trait
from midas.style.language import LANGUAGES

_ignoring_case = partial(re.compile, flags=re.IGNORECASE)

QUOTE = re.compile(
    r"(?<!`)`([^`\n]+)`(?!`)|\"([^\"\n]+)\"|“([^“”\n]+)”|「([^「」\n]+)」|(?<!\w)'([^'\n]+)'(?!\w)"
)
CONDITION = _ignoring_case(
    r"\b(if|when|whenever|unless|where|except|depending|otherwise|may|can|optional(ly)?|sometimes"
    r"|occasionally|rarely|as needed|as appropriate)\b|^\W*for (?!each|every|all)"
)
_HELD_QUOTE = re.compile(r"‹(\w)›")
_FIRST_KEY = 0x4E00
LONGEST_SENTENCE = 1000
"""Anything longer is pasted material, not an order."""
_ASIDE = _ignoring_case(
    r"\b(e\.g\.|for example|for instance|such as|like\b).*?(\)|;|$)|, which\b[^,;]*"
)
_CLAUSE_BREAK = _ignoring_case(
    r"[;.] |,? (?:and|but) (?=do\b|don['’]t|never|avoid|use|end|start|begin|keep|write|include)"
    r"|,? (?=without\b|with no\b|rather than|instead of)|,? and (?=not?\b|nothing)"
    r"|, (?=not?\b|never\b)"
)
_NEGATIVE = r"(?:\b(?:never|not|no|nor|avoid|without|omit|exclude|rather than|instead of)|n['’]t)"
_NEGATION = _ignoring_case(rf"{_NEGATIVE}\b|\b(forbidden|prohibited|remove|strip)\b")
_FILLER = (
    r"(?:(?:ever|use|using|write|writing|return|output|reply|respond|answer|add|include|contain"
    r"|mention|say|put|wrap|enclose|format|phrase|be|go|have|make|start|begin|open|end|finish"
    r"|close|it|them|your|the|in|inside|as|with|any|an?|words?|phrases?|terms?|markdown|text"
    r"|response|summary|title|json|trailing|final) )*"
)
# "Do not use emojis or" forbids what follows. "Do not write anything outside the" does not.
_FORBIDDING = _ignoring_case(
    rf"{_NEGATIVE} (?>{_FILLER}[\w‹›'’-]+(?: [\w'’-]+)?(?:,? n?or|,) )*{_FILLER}$"
)

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBER = rf"\d{{1,3}}(?:,\d{{3}})+|\d{{1,6}}|{'|'.join(_NUMBER_WORDS)}|single"
_SIZE = _ignoring_case(
    r"\b(?:(?P<most>at most|(?:no|not) (?:be )?(?:more|longer) than|up to|under|below|within"
    r"|(?:fewer|less|shorter) than)"
    r"|(?P<least>at least|no (?:fewer|less|shorter) than|min(?:imum)?(?: of)?)"
    r"|(?P<over>(?:more|longer) than|over|beyond|past|above|exceed(?:s|ing)?))? ?"
    rf"\b(?P<low>{_NUMBER})(?: ?(?:-|–|to|and|or) ?(?P<high>{_NUMBER}))?(?:[ -][a-z]+,?){{0,2}}?"
    r"[ -](?P<unit>word|char(?:acter)?|line|sentence)s?\b(?P<floor> or more| minimum)?"
)
_CAP = _ignoring_case(r"\b(limit|keep|fit|stay|cap|max|most|tops|or (less|fewer|shorter|under))")
_NEAR = _ignoring_case(r"\b(about|around|approximately|roughly|exactly|write|use|in|be|an?) ?$")
_OF_THE_INPUT = _ignoring_case(r"\b(this|these|following|first|last|given|(?<!be )written) ?$")
_PIECEWISE = _ignoring_case(
    r"\b(per|(each|every) (?!output|summary|response|answer|reply)\w+"
    r"|fields?|sections?|values?|tags?|keys?|names?|headings?|bullets? of)\b"
)
_STARTS = _ignoring_case(r"\b(start|begin|open|prefix)")
_ENDS = _ignoring_case(r"\b(end|finish|close|conclude|suffix|sign off)(s|es|ing)?\b")
# Words after the quote, as in "Write X in place of any number", make it a matter of the case.
_MENTIONS = _ignoring_case(
    r"(?:\b(?:include|contain|use|using|add|mention|say|write|avoid)s?|^no|^without) "
    r"(?:(?:the|exact|words?|phrases?|terms?|text|label) )*‹\w›(?:,? (?:n?or |and )?‹\w›)*"
    r"(?: anywhere| in (?:every|each|any|the|your) (?:output|summary|response|answer|reply))?\W*$"
)
_AS_OUTPUT = (
    r"\b(?:return|output|write|produce|give|provide|generate|only|as|in|into|with|be|use|no)"
)
_TRAITS: dict[str, Trait | InLanguage] = {
    r"\bbullet|\b(as|in|use|write|no|avoid|or)( an?)? lists?\b": Trait("list"),
    r"\bnumbered list": Trait("numbered list"),
    r"(?<=in |as )(plain |flowing )?prose|\b(a|one|single) (short )?paragraph": Trait("prose"),
    r"\b(headings|headers)\b": Trait("headings"),
    _AS_OUTPUT + r"(?: an?| only| valid| single| raw| strict)* json\b(?! (code|fence|block))"
    r"|^json only": Trait("json"),
    r"\b(code )?fences?\b|\bcode blocks?\b|```": Trait("code block"),
    r"\b(as|be|write) an? (\w+ )?question(?![\w-])|question mark|question form": Trait("question"),
    r"\b(end|finish)\w* .*with a (period|full stop)|\b(final|trailing) (period|full stop)"
    r"|\b(period|full stop) at the end": Trait("full stop"),
    r"\b(all|only|entirely|everything|write)( in)? lower[ -]?case": Trait("lower case"),
    r"\b(all|only|entirely|everything|write)( in)? (upper[ -]?case|caps|capital)": Trait(
        "capital letters"
    ),
    r"\btitle[ -]case": Trait("Title Case"),
    r"same language|language of the (input|source|original)": InLanguage(""),
    **{
        rf"(?<!\bis )(?<!\bare )\b(in|into|use|language:) (plain |simple |formal )?{name}\b"
        r"(?! (quot|date|number|format|style))": InLanguage(name)
        for name in sorted(LANGUAGES)
    },
}
_OF_THE_WHOLE = ("lower case", "capital letters", "Title Case", "full stop", "question", "prose")


def read_claims(sentence: str) -> list[Claim]:
    """What the sentence demands of every output, or forbids. A conditional one has no claims."""
    if len(sentence) > LONGEST_SENTENCE:
        return []
    # Quotes are set aside so that their words are not read as the sentence's own.
    quotes: list[str] = []

    def hold(match: re.Match[str]) -> str:
        quotes.append(match[match.lastindex or 0])
        return f"‹{chr(_FIRST_KEY + len(quotes) - 1)}›"

    text = _ASIDE.sub(" ", QUOTE.sub(hold, sentence.replace("‹", ""))).replace("**", "")
    if CONDITION.search(text):
        return []
    return [
        claim
        for clause in map(str.strip, _CLAUSE_BREAK.split(text))
        for claim in (*_phrases(clause, quotes), *_sizes(clause), *_traits(clause))
    ]


def _is_wanted(clause: str, position: int) -> bool | None:
    """Whether what stands at the position is demanded or forbidden. None if that is unclear."""
    if _FORBIDDING.search(clause[:position]):
        return False
    return None if _NEGATION.search(_SIZE.sub(" ", clause)) else True


def _phrases(clause: str, quotes: Sequence[str]) -> Iterator[Claim]:
    held = list(_HELD_QUOTE.finditer(clause))
    if not held or (wanted := _is_wanted(clause, held[0].start())) is None:
        return
    phrases = tuple(quotes[ord(each[1]) - _FIRST_KEY] for each in held)
    lead_in, whole = clause[: held[0].start()], not _PIECEWISE.search(clause)
    starts, ends = _STARTS.search(lead_in), _ENDS.search(lead_in)
    if whole and (starts or ends):
        yield Claim(Phrase("start" if starts else "end", phrases), wanted, clause)
    elif _MENTIONS.search(clause) or (wanted and (starts or ends)):
        yield Claim(Phrase("anywhere", phrases), wanted, clause)


def _sizes(clause: str) -> Iterator[Claim]:
    if _PIECEWISE.search(clause) or _STARTS.search(clause) or _ENDS.search(clause):
        return
    for size in _SIZE.finditer(clause):
        wanted = _is_wanted(clause, size.start() + size[0].startswith(" "))
        bounded = size["most"] or size["least"] or size["over"]
        if (
            wanted is None
            or not (wanted or bounded)
            or _OF_THE_INPUT.search(clause[: size.start()])
        ):
            continue
        unit = UNITS[size["unit"].lower().replace("acter", "").replace("char", "character")]
        low, high = _number(size["low"]), _number(size["high"] or size["low"])
        if bounded or size["floor"]:
            is_cap = bool(size["most"]) == wanted
            low, high = (0, high) if is_cap else (low, math.inf)
        elif low == high and _CAP.search(clause):
            low = 0
        elif low == high and unit in ("words", "characters"):
            # Nobody means "20 words" exactly, and a bare number may be a limit.
            low, high = low * 0.6 * bool(_NEAR.search(clause[: size.start()])), high * 1.4
        yield Claim(Size(unit, low, high), True, clause)


def _number(word: str) -> float:
    if word[0].isdigit():
        return int(word.replace(",", ""))
    return 1 if word.lower() == "single" else _NUMBER_WORDS.index(word.lower())


def _traits(clause: str) -> Iterator[Claim]:
    for words, about in _TRAITS.items():
        if not (found := re.search(words, clause, re.IGNORECASE)):
            continue
        of_the_whole = isinstance(about, InLanguage) or about.name in _OF_THE_WHOLE
        if (of_the_whole and _PIECEWISE.search(clause)) or _OF_THE_INPUT.search(
            clause[: found.start()]
        ):
            continue
        # The words that were found may hold the negation, as "no JSON" does.
        last_word = found.start() + found[0].rfind(" ") + 1
        readings = [_is_wanted(clause, position) for position in (found.start(), last_word)]
        # "In German or English" and "bullets or prose" are kept by either.
        if False in readings or (all(readings) and " or " not in clause):
            yield Claim(about, all(readings), clause)
