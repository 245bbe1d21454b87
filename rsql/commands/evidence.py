"""A search's evidence in the user's own names and values."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.coded.layout import Key
from rsql.prepare.table import Prepared
from rsql.reducts.curve import Curve
from rsql.relations.conflicts import Conflict
from rsql.results.reducts import (
    CurvePoint,
    ExampleRow,
    Witness,
)
from rsql.values.names import Names

_WHOLE_ROWS_UP_TO = 200  # columns; a wider table's example rows show only the columns in question


def example_rows(
    encoding: Encoding, conflicts: Sequence[Conflict], attributes: AttributeSet
) -> list[tuple[ExampleRow, ExampleRow]]:
    keys = {key for conflict in conflicts for key in conflict.keys}
    if not keys:
        return []
    layout, decided = encoding.layout, bool(encoding.prepared.decisions)
    values = encoding.values(keys, layout.everything if len(layout.fields) <= _WHOLE_ROWS_UP_TO else attributes)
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
                MappingProxyType(values[key]),
                decisions.get(code),
                tuple(decisions[c] for c, _ in found[key] if decided),
            )
            for key, (code, row_id) in zip(conflict.keys, picks, strict=True)
        )
        return first, second

    return [pair(conflict) for conflict in conflicts]


def witnesses(encoding: Encoding, found: Mapping[int, Conflict], attributes: AttributeSet) -> tuple[Witness, ...]:
    pairs = example_rows(encoding, list(found.values()), attributes)
    names, decision = encoding.prepared.names, Names(attribute.name for attribute in encoding.prepared.decisions)
    return tuple(Witness(names[at], rows, decision) for at, rows in zip(found, pairs, strict=True))


def quality_curve(prepared: Prepared, curve: Curve) -> dict[str, Any]:
    names = [None, *(prepared.names[at] for at in curve.order)]
    points = tuple(CurvePoint(name, *point) for name, point in zip(names, curve.points, strict=True))
    return {"curve": points, "curve_rows": curve.rows}
