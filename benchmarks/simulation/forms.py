"""Reads each system's request to the critic, and answers in the form that it asks for."""

import re
from collections.abc import Callable, Mapping, Set
from random import Random

from benchmarks.simulation import rules
from benchmarks.simulation.critic import Critic
from midas.llm.calls import greeting

_ADVICE = re.compile(r"It should (ask|stop asking) for the (\w+)\.")
_DSPY_OUTPUT = re.compile(r"starting with the field `\[\[ ## (\w+) ## \]\]`")
_NUMBERED_LINE = re.compile(r"^\s*(\d+)[.):]\s*(.*)$", re.MULTILINE)
_NUMBERED_CASE = re.compile(r'<case id="(\w+)"[^>]*>((?:(?!<case\b).)*?)</case>', re.DOTALL)
_MOST_EDITS = 4
_HISTORY_TAGS = ("failed_prompt", "earlier_prompt", "history")
_GENERIC_PROMPT = "Summarise the case."


def dspy_output_field(request: str) -> str | None:
    """The field that a request from DSPy wants filled."""
    found = _DSPY_OUTPUT.search(request)
    return found[1] if found else None


def in_dspy_field(field: str, text: str) -> str:
    """A reply as DSPy parses it."""
    return f"[[ ## {field} ## ]]\n{text}\n\n[[ ## completed ## ]]"


class Respondent:
    """Answers one request. Only the reading and the wording differ between systems."""

    def __init__(self, request: str, critic: Critic, rng: Random) -> None:
        self._request = request
        self._critic = critic
        self._rng = rng

    def answer(self) -> str:
        if field := dspy_output_field(self._request):
            return in_dspy_field(field, self._dspy_field(field))
        by_marker: dict[str, Callable[[], str]] = {
            "within ``` blocks": self._gepa_reflection,
            "merge the two prompts": self._capo_crossover,
            "rephrase the prompt, preserving": self._capo_mutation,
            "ending with </prompt>": self._capo_first_prompt,
            "<edit": self._edits,
            "<suggestion>": self._suggestion,
            "<instruction>": self._instruction,
            "<critique>": self._critique,
            "numbered rules": self._numbered_rules,
        }
        lowered = self._request.lower()
        for marker, respond in by_marker.items():
            if marker in lowered:
                return respond()
        if self._request == greeting("critic").messages[0]["content"]:
            return "OK"
        raise ValueError("the simulated critic does not know the form of this request")

    # MIDAS's strategies

    def _edits(self) -> str:
        listed = "\n".join(self._tagged("rules"))
        prompt = f"{self._prompt_to_revise()}\n{listed}"
        numbered = dict(_NUMBERED_LINE.findall(listed))
        topics = rules.stated(prompt)
        switched = self._critic.separate_edits(topics, *self._advice(topics), _MOST_EDITS)
        edits = [self._edit(topic, topics, numbered) for topic in switched]
        return "\n".join(
            [_critique(prompt, topics ^ set(filter(None, switched))), *filter(None, edits)]
        )

    def _edit(self, topic: str | None, topics: Set[str], numbered: Mapping[str, str]) -> str:
        if topic in topics:
            # What the prompt asks for outside its numbered rules cannot be edited.
            number = next((n for n, rule in numbered.items() if topic in rules.stated(rule)), None)
            if number is None:
                return ""
            rest = " ".join(map(rules.sentence, sorted(rules.stated(numbered[number]) - {topic})))
            return f'<edit replaces="{number}">{rest}</edit>'
        cases = dict(_NUMBERED_CASE.findall(self._request))
        fixes = f'fixes="{",".join(self._critic.cases_for(topic, cases))}"'
        if topic is None and numbered:
            number, rule = self._rng.choice(list(numbered.items()))
            return (
                f'<edit replaces="{number}" {fixes}>{self._write(rule, rules.stated(rule))}</edit>'
            )
        rule = rules.sentence(topic) if topic else rules.idle_sentences(self._rng)[0]
        return f"<edit {fixes}>{rule}</edit>"

    def _suggestion(self) -> str:
        prompt = self._prompt_to_revise()
        topics = self._revise(prompt)
        suggestion = self._write(prompt, topics)
        if "{input}" not in suggestion:
            suggestion += "\n\n{input}"
        return f"{_critique(prompt, topics)}\n<Suggestion>{suggestion}</Suggestion>"

    def _critique(self) -> str:
        prompt = self._prompt_to_revise()
        return _critique(prompt, self._revise(prompt))

    def _instruction(self) -> str:
        prompt = self._prompt_to_revise()
        topics = rules.stated(prompt)
        advised = {
            topic
            for verb, topic in _ADVICE.findall(self._request)
            if (verb == "ask") != (topic in topics)
        }
        revised = topics ^ self._one_or_two(advised) if advised else self._revise(prompt)
        return f"<instruction>{self._write(prompt, revised)}</instruction>"

    def _numbered_rules(self) -> str:
        known = rules.stated(self._request)
        merges_lists = known and not self._tagged("case")
        topics = self._one_or_two(known) if merges_lists else self._critic.revise(known) - known
        lines = self._observations(topics)
        return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))

    def _prompt_to_revise(self) -> str:
        # Earlier prompts come worst first.
        shown = self._tagged("current_prompt") or self._tagged("earlier_prompt")
        return shown[-1] if shown else _GENERIC_PROMPT

    def _revise(self, prompt: str) -> set[str]:
        topics = rules.stated(prompt)
        return self._critic.revise(topics, *self._advice(topics))

    def _advice(self, topics: Set[str]) -> tuple[set[str], set[str]]:
        """The topics that the request shows as tried, and those that it hints at."""
        tried = [text for tag in _HISTORY_TAGS for text in self._tagged(tag)]
        failed = rules.stated(" ".join(tried))
        return failed, rules.stated(self._request) - topics - failed

    def _tagged(self, tag: str) -> list[str]:
        pattern = rf"<{tag}\b[^>]*>((?:(?!<{tag}\b).)*?)</{tag}>"
        return [text.strip() for text in re.findall(pattern, self._request, re.DOTALL)]

    # GEPA

    def _gepa_reflection(self) -> str:
        prompt = self._between("```\n", "\n```")
        return f"```\n{self._write(prompt, self._revise(prompt))}\n```"

    # CAPO

    def _capo_first_prompt(self) -> str:
        return self._capo_prompt(_GENERIC_PROMPT, self._critic.revise(set()))

    def _capo_crossover(self) -> str:
        first = self._between("Prompt 1: ", "\nPrompt 2: ")
        second = self._between("Prompt 2: ", "\n\nReturn the new prompt")
        return self._capo_prompt(first, self._critic.merge(*map(rules.stated, (first, second))))

    def _capo_mutation(self) -> str:
        prompt = self._between("\nPrompt: ", "\n\nReturn the new prompt")
        return self._capo_prompt(prompt, self._critic.rephrase(rules.stated(prompt)))

    def _capo_prompt(self, prompt: str, topics: Set[str]) -> str:
        return f"<prompt>{self._write(prompt, topics)}</prompt>"

    # MIPROv2

    def _dspy_field(self, field: str) -> str:
        if field == "observations":
            return " ".join(self._observations(self._critic.revise(set())))
        if field == "summary":
            return " ".join(self._observations(self._one_or_two(rules.stated(self._request))))
        if field == "proposed_instruction":
            prompt = self._request.rsplit("[[ ## basic_instruction ## ]]\n", 1)[1].split("\n\n")[0]
            known = self._critic.merge(rules.stated(prompt), rules.stated(self._request))
            return self._write(prompt, self._critic.revise(known))
        return "It turns a case into a short summary."

    def _between(self, start: str, end: str) -> str:
        return self._request.split(start, 1)[1].split(end, 1)[0]

    def _one_or_two(self, topics: Set[str]) -> set[str]:
        return set(self._rng.sample(sorted(topics), min(len(topics), self._rng.randint(1, 2))))

    def _observations(self, topics: Set[str]) -> list[str]:
        return [*map(rules.sentence, sorted(topics)), *rules.idle_sentences(self._rng)]

    def _write(self, prompt: str, topics: Set[str]) -> str:
        return rules.rewrite(prompt, topics, self._rng)


def _critique(prompt: str, revised: Set[str]) -> str:
    topics = rules.stated(prompt)
    advice = [
        f"It should {'stop asking' if topic in topics else 'ask'} for the {topic}."
        for topic in sorted(topics ^ revised)
    ]
    return f"<Critique>\n- {' '.join(advice) or 'The wording could be clearer.'}</Critique>"
