"""From the class that a user names to the decision that they mean."""

from collections.abc import Collection, Mapping
from typing import Any

from rsql.coded.targets import Classes
from rsql.errors import InputError, require, unknown
from rsql.prepare.table import Prepared
from rsql.queries.text import equal, numbered
from rsql.values import spelling
from rsql.values.kinds import Kind

MAX_CLASSES = 10_000  # each class is decoded and held in Python
NO_CLASSES = "--class does not apply: the decision is a number, and has no classes"


def find_class(prepared: Prepared, wanted: Any) -> Any:
    """The decision that a user means by a value, or by its text."""
    prepared.need_decision("--class")
    require(not prepared.is_numeric, NO_CLASSES)
    classes = Classes.of(prepared)
    classes.require_at_most(MAX_CLASSES, "the limit is")
    kinds: dict[str, Kind] = {a.name: "text" if a.bins else a.column.kind for a in prepared.decisions}
    return class_among(classes.decode(classes.sizes()).values(), kinds, wanted)


def class_among(known: Collection[Any], kinds: Mapping[str, Kind], wanted: Any) -> Any:
    """`kinds` are those of the decision columns."""
    several = len(kinds) > 1
    parts = (wanted if isinstance(wanted, tuple | list) else str(wanted).split(",")) if several else [wanted]
    try:
        pairs = zip(parts, kinds.items(), strict=True)
        typed = tuple(spelling.parse(part, kind, name) for part, (name, kind) in pairs)
    except (InputError, ValueError):
        typed = ()
    for decision in known:
        if (decision if several else (decision,)) == typed:
            return decision
    raise unknown(
        "class", str(wanted), (",".join(map(spelling.show, d)) if several else spelling.show(d) for d in known)
    )


def has_decision(prepared: Prepared, decision: Any) -> str:
    rows, parts = prepared.rows, decision if len(prepared.decisions) > 1 else (decision,)
    pairs = list(zip(prepared.decisions, parts, strict=True))
    constants = (rows.dialect.string(part) if a.bins else rows.constant(part, a.column) for a, part in pairs)
    return equal((rows.value(a, labelled=bool(a.bins)) for a, _ in pairs), constants)


def commonest(prepared: Prepared, besides: Any = None) -> Any:
    """The decision of most rows: not `besides`, if there is another."""
    rows = prepared.rows
    decision = numbered("d", map(rows.value, prepared.decisions))
    listed = ", ".join(decision)
    largest = (
        f"FROM ({rows.select({**decision, 'w': rows.weight_sql})}) AS decisions "
        f"GROUP BY {listed} ORDER BY SUM(w) DESC, {listed} LIMIT 2"
    )
    outputs = [(alias, attribute.kind) for alias, attribute in zip(decision, prepared.decisions, strict=True)]
    leaders = map(prepared.decision_of, rows.fetch(outputs, largest, "find the commonest decision"))
    return min(leaders, key=lambda leader: leader == besides)
