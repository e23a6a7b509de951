"""Finds what the keys of JSON references hold, nested ones too."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import get_args

from midas.style.anatomy import as_text, read_record
from midas.style.base_rule import Pair
from midas.style.counting import closed_values, first_held, holds, usual_names
from midas.style.json_rules import JsonValue, Scalar, Shape, has_shape
from midas.style.rules import Rule

Record = Mapping[str, object]

# A list of objects is a list too, so it is tried first.
_SHAPES: tuple[Shape, ...] = (*get_args(Scalar), "an object", "a list of objects", "a list")


def measure_values(pairs: Sequence[Pair], text_rules: Callable[[str], list[Rule]]) -> list[Rule]:
    """A rule for each usual key. `text_rules` gives those for the text at a path."""
    records = [record for text, _ in pairs if (record := read_record(text))]

    def rules_within(objects: Sequence[Record], prefix: str) -> Iterator[Rule]:
        for key in usual_names(objects):
            path, values = prefix + key, [each[key] for each in objects if key in each]
            if not (held := first_held(_candidates(path, values), pairs)):
                texts = sum(isinstance(value, str) for value in values)
                yield from text_rules(path) if holds(texts, len(values)) else ()
                continue
            yield from held
            if (
                isinstance(rule := held[0], JsonValue)
                and rule.shape == "an object"
                and not rule.each
            ):
                yield from rules_within(_objects(values), f"{path}.")

    return list(rules_within(records, ""))


def _candidates(path: str, values: Sequence[object]) -> Iterator[JsonValue]:
    """The rules that may hold, the most telling first."""
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    objects = _objects(items)
    for shape in _SHAPES:
        if not holds(sum(has_shape(value, shape) for value in values), len(values)):
            continue
        if shape in ("an object", "a list of objects"):
            # Empty lists have the shape of a list of objects, and show no sign of one.
            if 2 * len(objects) <= len(items):
                continue
            keys = tuple(usual_names(objects))
            for each in (*get_args(Scalar), None) if keys else ():
                yield JsonValue(field=path, shape=shape, keys=keys, each=each)
        elif all(type(item) is (str if shape == "a list" else int) for item in items) and (
            closed := closed_values(Counter(map(as_text, items)), len(values))
        ):
            yield JsonValue(field=path, shape=shape, values=tuple(sorted(closed, key=_in_order)))
        yield JsonValue(field=path, shape=shape)


def _objects(values: Iterable[object]) -> list[Record]:
    return [value for value in values if isinstance(value, dict)]


def _in_order(value: str) -> tuple[int, str]:
    return (len(value) if value.isdigit() else 0), value
