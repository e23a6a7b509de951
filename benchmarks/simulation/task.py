"""The simulated task: its rows, and the two models that work on them."""

from collections.abc import Mapping, Sequence, Set
from random import Random
from statistics import fmean

from benchmarks.simulation import rules
from benchmarks.simulation.cases import Case, Casebook
from benchmarks.simulation.critic import Critic
from benchmarks.simulation.forms import Respondent, dspy_output_field, in_dspy_field
from benchmarks.simulation.generator import Attempt
from benchmarks.simulation.variants import VARIANTS

SEED_PROMPT = "Summarise the case."
_CRITIC_SLOWDOWN = 7


class SimulatedTask:
    """Cases to summarise in a house style of twelve hidden rules, among 36 harmful ones.

    A prompt is as good as the rules that it states. Examples help a little, whichever they are.
    Rules come only from the critic, so counting the references' format gains nothing here.
    With `flat`, rules and examples have no effect: prompts differ only by noise.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        size: int = 1000,
        variant: str = "clear",
        flat: bool = False,
        generator_seconds: float = 1.0,
    ) -> None:
        self._seed = seed
        self._flat = flat
        self._generator_seconds = generator_seconds
        self.book = Casebook(seed, size, VARIANTS[variant])

    @property
    def rows(self) -> list[dict[str, str]]:
        """The table, with the columns `input` and `reference`."""
        return [{"input": case.input, "reference": case.reference} for case in self.book.cases]

    def latency(self, model: str) -> float:
        """The seconds that one call takes."""
        return self._generator_seconds * (_CRITIC_SLOWDOWN if model == "critic" else 1)

    def reply(self, model: str, messages: Sequence[Mapping[str, str]], sample: int = 0) -> str:
        """The reply of "generator" or "critic". A request and a `sample` fix it completely.

        A last message from the assistant is continued.
        """
        request = _text_of(messages)
        rng = Random(f"{self._seed} {sample} {request}")
        if model == "generator":
            text = self._generate(request, rng)
        elif model == "critic":
            text = Respondent(request, Critic(self.book, request, rng), rng).answer()
        else:
            raise ValueError(f"the simulated models are 'generator' and 'critic', not '{model}'")
        begun = messages[-1]["content"].strip() if messages[-1]["role"] == "assistant" else ""
        return text.partition(begun)[2] if begun and begun in text else text

    def true_score(self, prompt: str, examples: int = 0) -> float:
        """A prompt's ROUGE-1 over all rows, without noise. No system may look at it."""
        topics = rules.stated(prompt)
        return fmean(self._plan(case, topics, examples).noiseless_score for case in self.book.cases)

    def true_score_of(self, messages: Sequence[Mapping[str, str]]) -> float:
        """The true score of the prompt that made this request to the generator."""
        request = _text_of(messages)
        return self.true_score(request, len(set(self.book.shown_in(request))) - 1)

    def _generate(self, request: str, rng: Random) -> str:
        shown = self.book.shown_in(request)
        if not shown:
            return "There is no case to summarise."
        text = self._plan(shown[-1], rules.stated(request), len(set(shown)) - 1).write(rng)
        field = dspy_output_field(request)
        return in_dspy_field(field, text) if field else text

    def _plan(self, case: Case, topics: Set[str], examples: int) -> Attempt:
        if self._flat:
            return Attempt.plan(self.book, case, frozenset(), 0)
        return Attempt.plan(self.book, case, topics, examples)


def _text_of(messages: Sequence[Mapping[str, str]]) -> str:
    return "\n\n".join(message["content"] for message in messages)
