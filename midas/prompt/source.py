"""The user's prompt as they give it: text, messages, or a file with either."""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from midas.config.prompt import PromptFile, PromptSource
from midas.errors import InputError
from midas.prompt.rendering import Message
from midas.prompt.wording import ROLES, from_text

_STRUCTURED = (".json", ".yaml", ".yml")
_FILE_NAME = re.compile(r"\S+\.(txt|md|json|ya?ml|prompt|j2|jinja2?)|[~./][\S ]*\.\w{2,6}", re.I)
_FORMS = "give a list of {role, content}, or the keys `system` and `user`"


def prompt_source(text: str) -> PromptSource:
    """What a flag or an argument means: a file if it reads like a file's name, or else text."""
    is_file = _FILE_NAME.fullmatch(text) or (len(text) < 200 and "." in text and _exists(text))
    return PromptFile(file=Path(text).expanduser().resolve()) if is_file else text


def _exists(text: str) -> bool:
    try:
        return Path(text).is_file()
    except (OSError, ValueError):
        return False


def read_messages(source: PromptSource) -> list[Message]:
    if isinstance(source, str):
        source = prompt_source(source)
    if isinstance(source, str):
        return from_text(source.strip())
    if not isinstance(source, PromptFile):
        return _messages_in(source, "prompt")
    path = source.file
    text = read_text(path, "prompt")
    if not text.strip():
        raise InputError(f"the prompt {path} is empty")
    if path.suffix.lower() not in _STRUCTURED:
        return from_text(text.strip())
    try:
        parsed = json.loads(text) if path.suffix.lower() == ".json" else yaml.safe_load(text)
    except (ValueError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())[:160]
        raise InputError(f"the prompt {path} cannot be parsed ({cause})") from None
    return _messages_in(parsed, str(path))


def read_text(path: Path, what: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the {what} {path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"the {what} {path} is not UTF-8 text: save it as UTF-8") from None


def _messages_in(parsed: Any, where: str) -> list[Message]:
    if isinstance(parsed, str):
        return [{"role": "user", "content": parsed}]
    if isinstance(parsed, dict) and "messages" in parsed:
        # Anthropic's requests hold the system message beside the others.
        system = [{"role": "system", "content": parsed["system"]}] if parsed.get("system") else []
        parsed = system + parsed["messages"] if isinstance(parsed["messages"], list) else None
    elif isinstance(parsed, dict) and parsed.keys() <= set(ROLES):
        parsed = [{"role": role, "content": parsed[role]} for role in ROLES if parsed.get(role)]
    if not parsed or not isinstance(parsed, list):
        raise InputError(f"{where} holds no messages: {_FORMS}")
    return [_message(each, f"{where}, message {number}") for number, each in enumerate(parsed, 1)]


def _message(given: Any, where: str) -> Message:
    if not isinstance(given, dict) or given.get("role") not in ROLES:
        raise InputError(f"{where} needs a role, one of {', '.join(ROLES)}, and a content")
    content = given.get("content")
    if isinstance(content, list) and all(isinstance(p, dict) and "text" in p for p in content):
        content = "".join(str(part["text"]) for part in content)
    if not isinstance(content, str):
        raise InputError(f"{where}: give its content as text, in quotes if it starts with a brace")
    return {"role": given["role"], "content": content}
