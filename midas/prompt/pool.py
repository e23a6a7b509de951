"""The rows that prompts may show as examples, and a prompt together with them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from pydantic import PrivateAttr

from midas.errors import InputError
from midas.prompt.rendering import Message, row_of
from midas.prompt.retrieval import Retriever, Similarities
from midas.prompt.template import Examples, Prompt, plain_row
from midas.rows import Row
from midas.text import cased_words, words

# A word in more than this share of the rows is the house's wording, not one row's detail.
_HOUSE_WORD_SHARE = 0.02


class ExamplePool:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = tuple(rows)
        self._embeddings: dict[str, Similarities] = {}

    def __reduce__(self) -> tuple[type["ExamplePool"], tuple[Sequence[Row]]]:
        """An actor builds its own indexes."""
        return ExamplePool, (self.rows,)

    def pick(self, examples: Examples, input: str, group: str = "") -> list[Row]:
        """The examples to show, with the best one last, next to the input."""
        if not examples.k:
            return []
        model = examples.embedding if examples.retrieved else None
        similarities = self._embedded(model) if model else None
        return [
            self.rows[at] for at in self._retriever.pick(dict(examples), input, group, similarities)
        ]

    def carried_over(self, output: str, row: Row, shown: Sequence[Row]) -> tuple[str, ...]:
        """Names and numbers that an output has from its examples, though its own row lacks them."""
        if not shown:
            return ()
        borrowed = set(words(" ".join(map(_text_of, shown))))
        others = (*row.variables.values(), *(turn["content"] for turn in row.history))
        borrowed -= set(words(" ".join((row.input, row.context, *row.references, *others))))
        suspects = dict.fromkeys(word for word in cased_words(output) if word.lower() in borrowed)
        return tuple(word for word in suspects if self._is_detail(word))

    def _is_detail(self, word: str) -> bool:
        is_number = any(letter.isdigit() for letter in word)
        is_name = word[0].isupper() and word.lower() not in self._spellings
        rare = self._spellings[word] <= max(2, _HOUSE_WORD_SHARE * len(self.rows))
        return rare and (is_number or is_name)

    @cached_property
    def _spellings(self) -> Counter[str]:
        texts = map(_text_of, self.rows)
        return Counter(word for text in texts for word in set(cased_words(text)))

    @cached_property
    def _retriever(self) -> Retriever:
        # numpy is slow to import, and most commands retrieve nothing.
        from midas.prompt.array_index import ArrayIndex

        return Retriever(list(map(plain_row, self.rows)), ArrayIndex)

    def _embedded(self, model: str) -> Similarities:
        if model not in self._embeddings:
            from midas.llm.embedding import Embedder

            embedder = Embedder(model)
            vectors = embedder.embed([row.input for row in self.rows])
            self._embeddings[model] = lambda text: (vectors @ embedder.embed([text])[0]).tolist()
        return self._embeddings[model]


def _text_of(row: Row) -> str:
    return " ".join((row.input, *row.references[:1]))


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

    @property
    def bare(self) -> Prompt:
        """Without the pool, which would travel with every request."""
        return Prompt(**{name: getattr(self, name) for name in Prompt.model_fields})

    @property
    def rows_held(self) -> Sequence[Row]:
        """The rows that it may show, in the pool's order."""
        return self.pool.pick(self.examples, "")[::-1] if self.is_static else self.pool.rows

    def but(self, **changes: Any) -> Self:
        return self.of(super().but(**changes), self._pool)

    def row(self, input: Any = None, context: str = "", /, **variables: Any) -> Row:
        """The row that one text, one record or named variables stand for."""
        given = {"context": context} | variables if context else variables
        try:
            return Row(id=0, **row_of(self.form, input, given))
        except ValueError as error:
            raise InputError(str(error)) from None

    def render(
        self, text: str | Mapping[str, Any] | None = None, context: str = "", /, **variables: Any
    ) -> list[Message]:
        """The chat messages for one text or one row's variables, exactly as they were tested."""
        row = self.row(text, context, **variables)
        return self.request(row, self._pool.pick(self.examples, row.input))
