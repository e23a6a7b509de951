"""What the Hugging Face models that read text, rather than write it, have in common."""

from collections.abc import Iterator, Sequence
from typing import Any

from midas.errors import InputError, missing_extra
from midas.llm.loading import load_pretrained

_LONGEST_WINDOW = 512
_BATCH_TOKENS = 2048


class Encoder:
    """A model and its tokeniser, on a GPU if there is one."""

    def __init__(self, name: str, auto_class: str = "AutoModel", **tokenizer_options: Any) -> None:
        try:
            import torch
            import transformers
        except ImportError as error:
            raise missing_extra(f"the model '{name}'") from error
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.model = load_pretrained(getattr(transformers, auto_class), name, dtype="float32")
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, **tokenizer_options)
        except (OSError, ValueError) as error:
            cause = str(error).partition("\n")[0][:200]
            raise InputError(
                f"cannot load the model '{name}' ({cause}); give a Hugging Face id or a folder"
            ) from error
        self.model.to("cuda" if torch.cuda.is_available() else "cpu")
        self.window: int = min(self.tokenizer.model_max_length, _LONGEST_WINDOW)

    def _windows(self, text: str) -> list[list[int]]:
        """A text's token ids in as many windows as it needs, each with its special tokens."""
        encoded = self.tokenizer(
            text, truncation=True, max_length=self.window, return_overflowing_tokens=True
        )
        return list(encoded["input_ids"])

    def run(self, sequences: Sequence[dict[str, list[int]]], output: str) -> list[Any]:
        """One of the model's outputs for each tokenised sequence, in order and on the CPU."""
        import joblib
        import torch

        # Ray gives an actor one thread, and PyTorch keeps the setting for each calling thread.
        torch.set_num_threads(joblib.cpu_count(only_physical_cores=True))
        results: dict[int, Any] = {}
        for batch in _batches([len(sequence["input_ids"]) for sequence in sequences]):
            padded = self.tokenizer.pad(
                [sequences[index] for index in batch], padding_side="right", return_tensors="pt"
            )
            with torch.no_grad():
                outputs = self.model(**padded.to(self.model.device))
            results.update(zip(batch, outputs[output].cpu(), strict=True))
        return [results[index] for index in range(len(sequences))]

    def token_vectors(self, texts: Sequence[str]) -> list[tuple[list[int], Any]]:
        """Each text's token ids and a vector for each token. No part of a long text is left out."""
        import torch

        by_text = [self._windows(text) for text in texts]
        sequences = [{"input_ids": ids} for windows in by_text for ids in windows]
        states = iter(self.run(sequences, "last_hidden_state"))
        return [
            (
                [token for ids in windows for token in ids],
                torch.cat([next(states)[: len(ids)] for ids in windows]),
            )
            for windows in by_text
        ]


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Indices grouped by length, so that little is padding and memory stays bounded."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and lengths[index] * (len(batch) + 1) > _BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
