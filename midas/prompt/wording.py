"""A prompt's messages as one text, and messages again from a rewritten one."""

import re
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
_ROLE_LINE = re.compile(rf"(?:\A|\n+)\[({'|'.join(ROLES)})\] *\n")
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
    by_name = {name.lower(): spelling for name, spelling in allowed.items()}

    def respelled(found: re.Match[str]) -> str:
        if found[0] in before:
            return found[0]
        unused = found[0] in variables or (found[0] == EXAMPLES and not shows_examples)
        return "" if unused else by_name.get((found[2] or found[3]).lower(), found[0])

    text = _AS_MODELS_SPELL_IT.sub(respelled, text).strip()
    for name, spelling in allowed.items():
        # A further one is a mention, and would double the row's cost.
        mentions = text.count(spelling) - max(1, before.count(spelling))
        if mentions > 0:
            text = re.sub(rf"(?:\bthe )?{re.escape(spelling)}", f"the {name}", text, count=mentions)
    if answer_tag and f"<{answer_tag}>" not in text:
        text += f"\n\n{tag_request(answer_tag)}"
    messages = with_variables(from_text(text), needed)
    if len(messages) == 1 < len(old):
        instruction, frame = split_instruction(messages[0]["content"], variables)
        at = question_position(old)
        earlier = [m | {"content": ""} if m["role"] == "system" else m for m in old[:at]]
        earlier = with_system_text(earlier, instruction) if instruction else list(old[:at])
        messages = [*earlier, old[at] | {"content": frame}, *old[at + 1 :]]
    return tuple(message for message in messages if message["content"] or message["role"] == "user")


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
