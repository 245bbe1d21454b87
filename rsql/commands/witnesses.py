"""Pairs of the user's own rows that show why a column is needed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.coded.layout import Key
from rsql.output.document import Block, Grid
from rsql.output.result import Result
from rsql.relations.conflicts import Conflict
from rsql.values.names import FrozenDict, Names
from rsql.values.spelling import show
from rsql.values.wording import listing

_WHOLE_ROWS_UP_TO = 200  # columns; a wider table's example rows show only the columns in question

_INTERVAL = r"\[.+, .+\)"


def _stated(name: str, value: str) -> str:
    """That a column has a value, or lies in the bin that has this label."""
    if re.match("(<|>=|≥) ", value):
        return f"{name} {value}"
    return f"{name} {'in' if re.fullmatch(_INTERVAL, value) else '='} {value}"


class ExampleRow(NamedTuple):
    id: Any
    values: Mapping[str, Any]
    decision: Any
    decisions: tuple[Any, ...]  # of all the rows that equal this one on every condition

    def having(self, attributes: Iterable[str]) -> str:
        return listing((_stated(name, show(self.values[name])) for name in attributes if name in self.values), 8)

    def outcome(self, decision: Names) -> str:
        name = decision[0] if len(decision) == 1 else f"({', '.join(decision)})"
        return _stated(name, " or ".join(map(show, self.decisions)))

    @property
    def reference(self) -> str:
        return "" if self.id is None else f" (row {show(self.id)})"


class Witness(NamedTuple):
    """Two rows that must be told apart, and that no other attribute of the set tells apart."""

    attribute: str
    rows: tuple[ExampleRow, ExampleRow]
    decision: Names  # the decision columns

    def sentence(self, measure: str | None = None) -> str:
        first, second = self.rows
        one, other = (row.having([self.attribute]) for row in self.rows)
        if not self.decision:
            return f"{one}{first.reference or ' in one row'}, but {other}{second.reference or ' in another'}"
        link, ending = "but", ""
        if first.decisions == second.decisions:
            link, ending = "and", ", in other proportions" if measure == "entropy" else ", so some of them disagree"
        return (
            f"{one} gives {first.outcome(self.decision)}{first.reference}, "
            f"{link} {other} gives {second.outcome(self.decision)}{second.reference}{ending}"
        )

    def __str__(self) -> str:
        return self.sentence()


def witness_grid(witnesses: Sequence[Witness], measure: str) -> Grid:
    rows = [[witness.attribute, witness.sentence(measure)] for witness in witnesses]
    return Grid(["column", "needed because, in rows alike on the other columns,"], rows)


@dataclass(frozen=True, kw_only=True, repr=False)
class WitnessedColumns(Result):
    """A set of columns, with the proof that each is needed."""

    measure: str
    attributes: Names
    witnesses: tuple[Witness, ...]

    def __iter__(self) -> Iterator[str]:
        return iter(self.attributes)

    def __len__(self) -> int:
        return len(self.attributes)

    def grid(self) -> Grid:
        proofs = {witness.attribute: witness.sentence(self.measure) for witness in self.witnesses}
        return Grid(["attribute", "witness"], [[name, proofs.get(name)] for name in self.attributes])

    def _proof(self) -> list[Block]:
        return [witness_grid(self.witnesses, self.measure)] if self.witnesses else []


def example_rows(
    encoding: Encoding, conflicts: Sequence[Conflict], attributes: AttributeSet
) -> list[tuple[ExampleRow, ExampleRow]]:
    keys = {key for conflict in conflicts for key in conflict.keys}
    if not keys:
        return []
    layout, decided = encoding.layout, bool(encoding.prepared.decisions)
    shown_attributes = layout.everything if len(layout.fields) <= _WHOLE_ROWS_UP_TO else attributes
    values = encoding.values(keys, shown_attributes)
    found: dict[Key, list[tuple[int, Any]]] = {}
    for conflict in conflicts:
        if conflict.decisions and not encoding.prepared.id:
            found |= {key: [(code, None)] for key, code in zip(conflict.keys, conflict.decisions, strict=True)}
    if unknown := keys - found.keys():
        found |= encoding.occurrences(unknown)
    decisions = encoding.target.decode({code for seen in found.values() for code, _ in seen}) if decided else {}

    def pair(conflict: Conflict) -> tuple[ExampleRow, ExampleRow]:
        # Where a block has several decisions, show two rows that disagree.
        picks = max(
            ((a, b) for a in found[conflict.keys[0]] for b in found[conflict.keys[1]]),
            key=lambda p: p[0][0] != p[1][0],
        )
        first, second = (
            ExampleRow(
                row_id,
                FrozenDict(values[key]),
                decisions.get(code),
                tuple(decisions[c] for c, _ in found[key] if decided),
            )
            for key, (code, row_id) in zip(conflict.keys, picks, strict=True)
        )
        return first, second

    return [pair(conflict) for conflict in conflicts]


def described_witnesses(
    encoding: Encoding, found: Mapping[int, Conflict], attributes: AttributeSet
) -> tuple[Witness, ...]:
    pairs = example_rows(encoding, list(found.values()), attributes)
    names, decision = encoding.prepared.names, Names(attribute.name for attribute in encoding.prepared.decisions)
    return tuple(Witness(names[at], rows, decision) for at, rows in zip(found, pairs, strict=True))
