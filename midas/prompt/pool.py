"""The rows that prompts may show as examples, and the choice among them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Self

from pydantic import PrivateAttr

from midas.llm.calls import ChatMessage
from midas.prompt.fitting import NEIGHBOURS, OutputIndex
from midas.prompt.retrieval import EmbeddingIndex, WordIndex
from midas.prompt.template import Examples, Prompt
from midas.rows import Row
from midas.text import cased_words, fingerprint, words

# A word in more than this share of the rows is the house's wording, not one row's detail.
_HOUSE_WORD_SHARE = 0.02


class ExamplePool:
    """Picks the examples for an input. A row never sees itself, a duplicate or its own group."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = tuple(rows)
        self._indexes: dict[str | None, WordIndex | EmbeddingIndex] = {}

    def pick(self, examples: Examples, input: str, group: str = "") -> list[Row]:
        """The examples to show, with the best one last, next to the input."""
        if examples.mode == "none" or not examples.k:
            return []
        if examples.retrieved:
            order = self._retrieve(examples, input, group)
        else:
            order = self._allowed(range(len(self.rows)), examples.k, input, group)
        return [self.rows[position] for position in reversed(order)]

    def _retrieve(self, examples: Examples, input: str, group: str) -> list[int]:
        similarities = self._index(examples.embedding).similarities(input)
        is_fitting = examples.mode == "fitting"
        wanted = max(examples.k, NEIGHBOURS) if is_fitting else examples.k
        # Barred rows go first: left among the voters, a row's own output would pick its examples.
        near = self._allowed((-similarities).argsort(kind="stable"), wanted, input, group)
        if is_fitting and near:
            near = self._outputs.ranked(input, near, similarities)
        return near[: examples.k]

    def _allowed(self, order: Iterable[int], count: int, input: str, group: str) -> list[int]:
        """The first rows in this order that the input may see, without repeats."""
        seen = {fingerprint(input)}
        taken: list[int] = []
        for position in order:
            key = self._fingerprints[position]
            if key not in seen and not (group and self.rows[position].group == group):
                seen.add(key)
                taken.append(position)
                if len(taken) == count:
                    break
        return taken

    def carried_over(self, output: str, row: Row, shown: Sequence[Row]) -> tuple[str, ...]:
        """Names and numbers that an output has from its examples, though its own row lacks them."""
        if not shown:
            return ()
        borrowed = set(words(" ".join(f"{each.input} {each.reference}" for each in shown)))
        borrowed -= set(words(" ".join((row.input, row.context, *row.references))))
        suspects = dict.fromkeys(word for word in cased_words(output) if word.lower() in borrowed)
        return tuple(word for word in suspects if self._is_detail(word))

    def _is_detail(self, word: str) -> bool:
        is_number = any(letter.isdigit() for letter in word)
        is_name = word[0].isupper() and word.lower() not in self._spellings
        rare = self._spellings[word] <= max(2, _HOUSE_WORD_SHARE * len(self.rows))
        return rare and (is_number or is_name)

    @cached_property
    def _spellings(self) -> Counter[str]:
        texts = (f"{row.input} {row.reference}" for row in self.rows)
        return Counter(word for text in texts for word in set(cased_words(text)))

    @cached_property
    def _fingerprints(self) -> list[str]:
        return [fingerprint(row.input) for row in self.rows]

    @cached_property
    def _outputs(self) -> OutputIndex:
        return OutputIndex([row.reference for row in self.rows])

    def _index(self, embedding: str | None) -> WordIndex | EmbeddingIndex:
        if embedding not in self._indexes:
            texts = [row.input for row in self.rows]
            self._indexes[embedding] = (
                EmbeddingIndex(texts, embedding) if embedding else WordIndex(texts)
            )
        return self._indexes[embedding]


class ReadyPrompt(Prompt):
    """A prompt together with the rows that it takes its examples from."""

    _pool: ExamplePool = PrivateAttr(default_factory=lambda: ExamplePool(()))

    @classmethod
    def of(cls, prompt: Prompt, pool: ExamplePool) -> Self:
        ready = cls(**{name: getattr(prompt, name) for name in Prompt.model_fields})
        ready._pool = pool
        return ready

    @property
    def pool(self) -> ExamplePool:
        return self._pool

    def but(self, **changes: object) -> Self:
        return self.of(super().but(**changes), self._pool)

    def render(self, input: str, context: str = "") -> list[ChatMessage]:
        """The chat messages for an input, exactly as they were evaluated."""
        return self.messages(input, context, self._pool.pick(self.examples, input))
