"""How far the input supports each sentence of an output, by an entailment model."""

from collections.abc import Sequence
from itertools import product
from statistics import fmean

from midas.errors import InputError
from midas.evaluators.metrics.base import BlockingMetric, Case
from midas.llm.encoder import Encoder
from midas.text import sentences


class Faithfulness(BlockingMetric):
    """The mean, over the output's sentences, of the best entailment by a chunk of the source."""

    def __init__(self, name: str) -> None:
        super().__init__()
        # Read as a special token, a "</s>" in someone's text would break BART's classifier.
        self._encoder = Encoder(
            name, "AutoModelForSequenceClassification", split_special_tokens=True
        )
        labels = self._encoder.model.config.id2label
        entailment = [i for i, label in labels.items() if label.lower().startswith("entail")]
        if not entailment:
            raise InputError(
                f"'{name}' has no label 'entailment'; give faithfulness a model trained on NLI"
            )
        self._entailment = entailment[0]
        room = self._encoder.window - self._encoder.tokenizer.num_special_tokens_to_add(pair=True)
        self._claim_size = room // 4
        self._chunk_size = room - self._claim_size

    def _score(self, cases: Sequence[Case]) -> list[float]:
        parts = [(self._chunks(case), self._claims(case.output)) for case in cases]
        pairs = sorted({pair for chunks, claims in parts for pair in product(chunks, claims)})
        support = dict(zip(pairs, self._entailed(pairs), strict=True))
        return [
            100 * fmean(max(support[chunk, claim] for chunk in chunks) for claim in claims)
            if chunks and claims
            else 0.0
            for chunks, claims in parts
        ]

    def _entailed(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        # A piece can come out a token longer when it is tokenised again on its own.
        sequences = [
            self._encoder.tokenizer(*pair, truncation="only_first", max_length=self._encoder.window)
            for pair in pairs
        ]
        logits = self._encoder.run(sequences, "logits")
        return [float(row.softmax(dim=0)[self._entailment]) for row in logits]

    def _claims(self, output: str) -> list[str]:
        # A list number or a rule of dashes, split off as a sentence, claims nothing.
        every = sentences(output)
        stated = [sentence for sentence in every if any(map(str.isalpha, sentence))]
        return [
            piece
            for sentence in stated or every
            for piece in self._pieces(sentence, self._claim_size, overlap=0)
        ]

    def _chunks(self, case: Case) -> list[str]:
        """Chunks overlap, so that a fact on a boundary is whole in one of them."""
        source = f"{case.context}\n\n{case.input}"
        return self._pieces(source.strip(), self._chunk_size, overlap=self._chunk_size // 6)

    def _pieces(self, text: str, size: int, overlap: int) -> list[str]:
        encoded = self._encoder.tokenizer(
            text,
            add_special_tokens=False,
            truncation=True,
            max_length=size,
            stride=overlap,
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        return [text[spans[0][0] : spans[-1][1]] for spans in encoded["offset_mapping"] if spans]
