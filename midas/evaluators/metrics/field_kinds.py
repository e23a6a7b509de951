"""Settles, once for a run, which fields the references have and how each is compared."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from midas.config.metrics import FieldKind, FieldsConfig
from midas.errors import InputError, suggest
from midas.evaluators.metrics.labels import are_labels, are_plain_labels
from midas.style.anatomy import as_text, is_empty, leaves, read_record

WHOLE_ANSWER = ""
"""The path under which references that are plain labels have their kind."""

_MOST = 0.9
# A rarer key is data, as in a map of names to values. Its absence must not earn every row points.
_LEAST_KEY_SHARE = 0.05
_MOST_REFERENCES = 5000


def are_records(references: Sequence[str]) -> bool:
    """Whether the references are JSON objects, but for a few."""
    records = sum(bool(read_record(text)) for text in references)
    return bool(records) and records >= _MOST * len(references)


def settle_fields(
    config: FieldsConfig, references: Sequence[str], *, required: bool = False
) -> FieldsConfig:
    """The user's settings, with a weight for each top-level key and a kind for each leaf.

    `required` refuses references that the metric `fields` could not score.
    """
    references = references[:: len(references) // _MOST_REFERENCES + 1]
    if not are_records(references):
        if required or config.weights or config.kinds:
            raise InputError(
                "`fields` needs references that are JSON objects: name a column of those, "
                "or map keys to columns under data.reference"
            )
        return FieldsConfig(kinds={WHOLE_ANSWER: "label"} if are_plain_labels(references) else {})
    records = [record for text in references if (record := read_record(text))]
    keys = Counter(key for record in records for key in record)
    values = defaultdict(list)
    for record in records:
        for path, value in leaves(record, whole=config.kinds).items():
            values[path].append(value)
    _refuse_unknown("weights", config.weights, keys)
    _refuse_unknown("kinds", config.kinds, values)
    least = _LEAST_KEY_SHARE * len(records)
    weights = {key: 1.0 for key, times in keys.items() if times >= least} | config.weights
    if weights and not any(weights.values()):
        raise InputError("fields.weights are all 0: give a field a weight above 0")
    kinds = {
        path: kind_of(given)
        for path, found in values.items()
        if len(found) >= least and (given := [value for value in found if not is_empty(value)])
    }
    return FieldsConfig(weights=weights, kinds=kinds | config.kinds)


def kind_of(values: Sequence[object]) -> FieldKind:
    """How to compare a field that has these values."""
    usual = Counter(float if type(value) is int else type(value) for value in values)
    of_type = usual.most_common(1)[0][0]
    if of_type is list:
        return "list"
    if of_type is bool:
        return "boolean"
    texts = [as_text(value) for value in values]
    if are_labels(texts):
        return "label"
    if of_type is float:
        return "number"
    # Half a date or half an order number is not half right.
    codes = sum(text.isascii() and len(text.split()) == 1 for text in texts)
    return "exact" if codes >= _MOST * len(texts) else "text"


def _refuse_unknown(setting: str, given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise InputError(
                f"fields.{setting} names '{name}', which is no "
                f"{'top-level key' if setting == 'weights' else 'key'} of the references; "
                f"{suggest(name, known)}"
            )
