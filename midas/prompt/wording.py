"""A prompt's messages as one text, and messages again from a rewritten one."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from midas.prompt.rendering import (
    EXAMPLES,
    Message,
    any_of,
    question_position,
    split_instruction,
    with_system_text,
)
from midas.text import fingerprint, sentences, words

ROLES = ("system", "developer", "user", "assistant")
_SYSTEM = ROLES[:2]
_ROLE_LINE = re.compile(rf"(?:\A|\n+)\[({'|'.join(ROLES)})\] *\n")
_LOOSE_ROLE_LINE = re.compile(rf"^[ *#]*\[({'|'.join(ROLES)})\][*:]* *(?:\r?\n)?", re.I | re.M)
_LIST_MARK = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+", re.MULTILINE)
_AS_MODELS_SPELL_IT = re.compile(
    r"\{(\{)?\s*([^\W\d][\w .-]*?)\s*\}(?(1)\})|<?INSERT_(INPUT|CONTEXT|EXAMPLES)_HERE>?"
)


def joined(messages: Sequence[Message]) -> str:
    if len(messages) == 1:
        return messages[0]["content"]
    return "\n\n".join(f"[{message['role']}]\n{message['content']}" for message in messages)


def from_text(text: str) -> list[Message]:
    """The reverse of `joined`."""
    if not _ROLE_LINE.match(text):
        return [{"role": "user", "content": text}]
    parts = _ROLE_LINE.split(text)[1:]
    return [{"role": r, "content": c} for r, c in zip(parts[::2], parts[1::2], strict=True)]


def tag_request(tag: str) -> str:
    return f"Put your answer inside <{tag}></{tag}>."


def asking_for(tag: str, messages: Sequence[Message], gap: str) -> list[Message]:
    """The messages with a request for the answer's tag. If they lack one, it ends the question."""
    if f"<{tag}>" in joined(messages):
        return list(messages)
    has_question = any(message["role"] == "user" for message in messages)
    at = question_position(messages) if has_question else len(messages) - 1
    content = messages[at]["content"] + gap + tag_request(tag)
    return [*messages[:at], messages[at] | {"content": content}, *messages[at + 1 :]]


def with_variables(messages: Sequence[Message], spellings: Sequence[str]) -> list[Message]:
    """The messages with each of these variables. One that they lack joins the question."""
    if not any(message["role"] == "user" for message in messages):
        messages = [*messages, {"role": "user", "content": ""}]
    at, text = question_position(messages), joined(messages)
    question = messages[at]["content"]
    for position, spelling in reversed(list(enumerate(spellings))):
        if spelling not in text:
            later = any_of(spellings[position + 1 :]).search(question)
            line = question.rfind("\n", 0, later.start()) + 1 if later else len(question)
            paragraph = f"{spelling}\n\n" if later else f"\n\n{spelling}"
            question = f"{question[:line]}{paragraph}{question[line:]}".strip()
    return [*messages[:at], messages[at] | {"content": question}, *messages[at + 1 :]]


def revised_messages(
    old: Sequence[Message],
    text: str,
    variables: Mapping[str, str],
    answer_tag: str | None,
    shows_examples: bool,
) -> tuple[Message, ...]:
    """A rewrite as messages, with the old ones' roles, variables and request for a tag."""
    before = joined(old)
    needed = list(dict.fromkeys(any_of(variables).findall(before)))
    allowed = {variables[spelling]: spelling for spelling in needed} | {"examples": EXAMPLES}
    # Models fall back on the built-in names, which would go unfilled in a prompt without them.
    by_name = {"input": needed[0] if len(needed) == 1 else "", "context": ""}
    by_name |= {name.lower(): spelling for name, spelling in allowed.items()}

    # Whole spellings, since `{{name}}` holds `{name}`.
    known = {found[0] for found in _AS_MODELS_SPELL_IT.finditer(before)}

    def respelled(found: re.Match[str]) -> str:
        if found[0] in known:
            return found[0]
        unused = found[0] in variables or (found[0] == EXAMPLES and not shows_examples)
        return "" if unused else by_name.get((found[2] or found[3]).lower(), found[0])

    text = _AS_MODELS_SPELL_IT.sub(respelled, text).strip()
    spelled = any_of([*needed, EXAMPLES])
    surplus = Counter(spelled.findall(text))
    surplus.subtract(spelled.findall(before) + [EXAMPLES] * (EXAMPLES not in before))

    def mentioned(found: re.Match[str]) -> str:
        """A further one is a mention, and would double the row's cost."""
        surplus[found[1]] -= 1
        return f"the {variables.get(found[1], 'examples')}" if surplus[found[1]] >= 0 else found[0]

    text = re.sub(rf"(?:\bthe )?({spelled.pattern})", mentioned, text)
    messages = _in_roles_of(old, text, variables)
    if answer_tag:
        messages = asking_for(answer_tag, messages, "\n\n")
    messages = with_variables(messages, needed)
    return tuple(message for message in messages if message["content"] or message["role"] == "user")


def _in_roles_of(old: Sequence[Message], text: str, variables: Mapping[str, str]) -> list[Message]:
    """A rewrite's messages, however much of the old ones' role lines it has kept."""
    if len(old) == 1:
        return from_text(text)
    at = question_position(old)
    text = _LOOSE_ROLE_LINE.sub(lambda found: f"[{found[1].lower()}]\n", text)
    if _ROLE_LINE.search(text) and not _ROLE_LINE.match(text):
        text = f"[{old[0]['role']}]\n{text}"
    messages = from_text(text)
    if len(messages) == 1:
        asked = list(dict.fromkeys(any_of(variables).findall(old[at]["content"])))
        whole = with_variables([messages[0] | {"role": "user"}], asked)[0]["content"]
        instruction, frame = split_instruction(whole, variables)
        earlier = [m | {"content": ""} if m["role"] in _SYSTEM else m for m in old[:at]]
        earlier = with_system_text(earlier, instruction) if instruction else list(old[:at])
        return [*earlier, old[at] | {"content": frame}, *old[at + 1 :]]
    if messages[-1]["role"] == "assistant" != old[-1]["role"]:
        # Either the question was left out after the solved turns, or an answer was made up for it.
        asks = any_of(variables).search(messages[-2]["content"])
        return messages[:-1] if asks else [*messages, old[at]]
    return messages


def without_variables(text: str, variables: Mapping[str, str]) -> str:
    """The words of a prompt alone."""
    return re.sub(r"\n{3,}", "\n\n", any_of([*variables, EXAMPLES]).sub("", text)).strip()


def statements(text: str) -> list[str]:
    """The sentences of a prompt, without its list marks and role lines."""
    found = sentences(_LIST_MARK.sub("", _ROLE_LINE.sub("\n", text)))
    return list(dict.fromkeys(each for each in found if words(_AS_MODELS_SPELL_IT.sub("", each))))


def lost_statements(old: str, new: str) -> list[str]:
    """The sentences of one text that another has removed or reworded."""
    kept = fingerprint(new)
    return [sentence for sentence in statements(old) if fingerprint(sentence) not in kept]


def without_statement(text: str, sentence: str) -> str:
    spelled = re.escape(sentence)
    whole_line = rf"^(?:[-*•]|\d+[.)])? *{spelled} *\n"
    return re.sub(rf"{whole_line}|^{spelled} *| ?{spelled}", "", text, count=1, flags=re.M).strip()
