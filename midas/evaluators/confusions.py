"""Counts which labels were taken for which."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from midas.config.metrics import FieldsConfig
from midas.evaluators.metrics.answers import accuracy, chosen_label
from midas.evaluators.metrics.field_kinds import WHOLE_ANSWER
from midas.evaluators.metrics.fields import Fields, equal
from midas.evaluators.metrics.labels import is_short
from midas.frozen import Frozen
from midas.rows import Row
from midas.style.anatomy import as_text, is_empty, leaves, read_record
from midas.text import fingerprint

EMPTY = "(empty)"
UNREADABLE = "(not JSON)"
OTHER = "(other)"
_MOST_STRAY_LABELS = 5


class Confusion(Frozen):
    """`counts[expected][given]` rows. Right answers lie where the two are the same."""

    counts: dict[str, dict[str, int]]

    @property
    def expected(self) -> list[str]:
        """A table's rows: the references' labels, commonest first."""
        return sorted(self.counts, key=lambda label: (-sum(self.counts[label].values()), label))

    @property
    def given(self) -> list[str]:
        """A table's columns: its rows, then the labels that only outputs have."""
        strays = {label for row in self.counts.values() for label in row} - self.counts.keys()
        return [*self.expected, *sorted(strays)]

    def count(self, expected: str, given: str) -> int:
        return self.counts.get(expected, {}).get(given, 0)

    @property
    def mistakes(self) -> list[tuple[str, str, int]]:
        """Each expected label with a wrong one and their count, commonest first."""
        cells = (
            (expected, given, times)
            for expected, row in self.counts.items()
            for given, times in row.items()
            if given != expected
        )
        return sorted(cells, key=lambda cell: (-cell[2], cell))


def confusions(pairs: Iterable[tuple[Row, str]], fields: FieldsConfig) -> dict[str, Confusion]:
    """A table for each label or boolean field by its path, or for plain labels under "".

    `pairs` are rows with their outputs, and `fields` comes from `settle_fields`.
    """
    answers = defaultdict(list)
    read = _plain_label if WHOLE_ANSWER in fields.kinds else _field_labels
    for row, output in pairs:
        for path, expected, given in read(output, row.references, fields) if row.references else ():
            answers[path].append((expected, given))
    return {path: _counted(found) for path, found in answers.items()}


def _plain_label(
    output: str, references: Sequence[str], _: FieldsConfig
) -> Iterator[tuple[str, str, str]]:
    reference = max(references, key=lambda text: accuracy(output, text)).strip()
    given = reference if accuracy(output, reference) else chosen_label(output, reference)
    yield WHOLE_ANSWER, reference, given or (OTHER if output.strip() else EMPTY)


def _field_labels(
    output: str, references: Sequence[str], fields: FieldsConfig
) -> Iterator[tuple[str, str, str]]:
    paths = [path for path, kind in fields.kinds.items() if kind in ("label", "boolean")]
    if not paths or (target := read_record(Fields(fields).closest(output, references)[1])) is None:
        return
    record = read_record(output)
    ours, theirs = leaves(record or {}, fields.kinds), leaves(target, fields.kinds)
    for path in paths:
        given, wanted = ours.get(path), theirs.get(path)
        if record is None:
            label = UNREADABLE
        elif equal(given, wanted):
            label = _label(wanted)
        elif isinstance(given, str) and given.strip() and not isinstance(wanted, str | None):
            label = f'"{given}"'  # The text "true" is a mistake for true.
        else:
            label = _label(given)
        yield path, _label(wanted), label


def _label(value: object) -> str:
    return EMPTY if is_empty(value) else as_text(value)


def _counted(answers: Sequence[tuple[str, str]]) -> Confusion:
    """Spellings of one label are joined. Long and rare strays are too, to bound the table."""
    names = {fingerprint(expected): expected for expected, _ in reversed(answers)}
    names |= {fingerprint(mark): mark for mark in (EMPTY, UNREADABLE)}
    strays = Counter(
        form
        for _, given in answers
        if is_short(given) and (form := fingerprint(given)) not in names
    )
    names |= {form: form for form, _ in strays.most_common(_MOST_STRAY_LABELS)}
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for expected, given in answers:
        counts[names[fingerprint(expected)]][names.get(fingerprint(given), OTHER)] += 1
    return Confusion(counts={label: dict(row) for label, row in counts.items()})
