"""From the class that a user names to the decision that they mean."""

from typing import Any

from rsql.coded.targets import Classes
from rsql.errors import InputError, unknown
from rsql.prepare.table import Prepared
from rsql.queries.text import equal, numbered
from rsql.values import spelling

MAX_CLASSES = 10_000  # each class is decoded and held in Python


def find_class(prepared: Prepared, wanted: Any) -> Any:
    """The decision that a user means by a value, or by its text."""
    prepared.need_decision("--class")
    classes = Classes.of(prepared)
    classes.require_at_most(MAX_CLASSES, "the limit is")
    known = list(classes.decode(classes.sizes()).values())
    several = len(prepared.decisions) > 1
    parts = (wanted if isinstance(wanted, tuple | list) else str(wanted).split(",")) if several else [wanted]
    try:
        pairs = zip(parts, prepared.decisions, strict=True)
        typed = tuple(spelling.parse(part, "text" if a.bins else a.column.kind, a.name) for part, a in pairs)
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
