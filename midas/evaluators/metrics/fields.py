"""The metric `fields`: a JSON answer against its reference, each key by its kind."""

import json
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from statistics import fmean

from midas.config.metrics import FieldKind, FieldsConfig
from midas.evaluators.metrics.base import Case, Score
from midas.evaluators.metrics.field_kinds import kind_of
from midas.evaluators.metrics.overlap import f_measure
from midas.evaluators.metrics.rouge import rouge_1
from midas.style.anatomy import as_text, is_empty, leaves, read_record
from midas.style.base_rule import excerpt, shortened
from midas.text import fingerprint

_FAULTS_PER_KEY = 3
_ITEMS_SHOWN = 4


class Fields:
    """Takes a config that `settle_fields` completed. The closest reference counts."""

    def __init__(self, config: FieldsConfig) -> None:
        self._config = config

    async def score(self, cases: Sequence[Case]) -> list[Score]:
        return [self.closest(case.output, case.references)[0] for case in cases]

    def closest(self, output: str, references: Sequence[str]) -> tuple[Score, str]:
        """The best score against any of the references, and that reference."""
        given = read_record(output)
        scored = [(self._compare(given, read_record(text)), text) for text in references or [""]]
        return max(scored, key=lambda pair: pair[0].value)

    def _compare(
        self, given: Mapping[str, object] | None, wanted: Mapping[str, object] | None
    ) -> Score:
        named = self._config.weights
        if given is None or wanted is None:
            which = "reply" if given is None else "reference"
            feedback = f"The {which} is not a JSON object."
            return Score(value=0, parts=dict.fromkeys(named, 0.0), feedback=feedback)
        weights = dict.fromkeys(wanted, 1.0) | named
        scores, faults = {}, []
        for key, weight in weights.items():
            scores[key], found = self._compare_key(key, given.get(key), wanted.get(key))
            faults += found if weight else []
        counted = any(weights.values())
        return Score(
            value=fmean(scores.values(), list(weights.values())) if counted else 100,
            parts={key: scores[key] for key in named},
            feedback=f"Wrong fields: {'; '.join(faults)}." if faults else "",
        )

    def _compare_key(self, key: str, given: object, wanted: object) -> tuple[float, list[str]]:
        """The mean over the leaves that either side fills, and what is wrong with them."""
        if is_empty(given) and not is_empty(wanted):
            return 0.0, [f"{key} is missing"]
        kinds = self._config.kinds
        ours, theirs = leaves({key: given}, kinds), leaves({key: wanted}, kinds)
        filled = [path for side in (theirs, ours) for path in side if not is_empty(side[path])]
        # A leaf that the reference leaves empty counts too: leaving it so is an answer.
        paths = dict.fromkeys([*theirs, *filled] if not is_empty(wanted) else filled or [key])
        results = {
            path: _compare_leaf(ours.get(path), theirs.get(path), kinds.get(path)) for path in paths
        }
        faults = [f"{path} {fault}" for path, (_, fault) in results.items() if fault]
        if (more := len(faults) - _FAULTS_PER_KEY) > 0:
            faults[_FAULTS_PER_KEY:] = [f"{more} more in {key}"]
        return fmean(score for score, _ in results.values()), faults


def _compare_leaf(given: object, wanted: object, kind: FieldKind | None) -> tuple[float, str]:
    if equal(given, wanted):
        return 100.0, ""
    if is_empty(given):
        return 0.0, "is missing"
    if is_empty(wanted):
        return 0.0, f"is {_shown(given)} but should be empty"
    kind = kind or kind_of([wanted])
    if kind == "list" and isinstance(given, list) and isinstance(wanted, list):
        return _compare_sets(given, wanted)
    if kind == "text" and isinstance(given, str):
        score = rouge_1(given, as_text(wanted))
        return score, f"matches the target's words by {score:.0f}%" if score < 100 else ""
    return 0.0, f"is {_shown(given)}, not {_shown(wanted)}"


def _compare_sets(given: Sequence[object], wanted: Sequence[object]) -> tuple[float, str]:
    ours, theirs = ({_normal(item): item for item in items} for items in (given, wanted))
    differences = {
        "lacks": [item for form, item in theirs.items() if form not in ours],
        "should not have": [item for form, item in ours.items() if form not in theirs],
    }
    fault = " and ".join(
        f"{verb} {', '.join(map(_shown, items[:_ITEMS_SHOWN]))}"
        for verb, items in differences.items()
        if items
    )
    return f_measure(len(ours.keys() & theirs.keys()), len(ours), len(theirs)), fault


def equal(given: object, wanted: object) -> bool:
    """Whether two JSON values are the same, but for the case and spacing of their texts."""
    if is_empty(given) or is_empty(wanted):
        return is_empty(given) and is_empty(wanted)
    # A reference made from a table's cells has its numbers and booleans as text.
    if isinstance(wanted, str) and isinstance(given, bool | int | float):
        with suppress(ValueError, RecursionError):
            wanted = json.loads(wanted.lower())
    return _normal(given) == _normal(wanted)


def _normal(value: object) -> Hashable:
    """A value as it is compared. The tags keep true from equalling 1, and [] from equalling {}."""
    match value:
        case str():
            return fingerprint(value)
        case bool():
            return "boolean", value
        case list():
            return "list", tuple(map(_normal, value))
        case dict():
            return "object", frozenset((key, _normal(item)) for key, item in value.items())
    return value


def _shown(value: object) -> str:
    return excerpt(value) if isinstance(value, str) else shortened(as_text(value))
