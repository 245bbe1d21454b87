"""Writes `age <= 65` for `age < 66`: an upper bound includes the greatest value below it, where that is the rounder."""

import math
from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import Any

from rsql.binning.rounding import roundest
from rsql.prepare.rows import Rows
from rsql.queries.text import batches
from rsql.rules.models.rule import Condition, premise_sql
from rsql.rules.search.thresholds import Premise, compared_columns
from rsql.values.kinds import NUMBERS, Kind
from rsql.values.spelling import is_finite

_RULES_PER_QUERY = 50  # each bound is a column of the result, and PostgreSQL returns at most 1,664


def with_inclusive_bounds(rows: Rows, premises: Sequence[Premise], free: Collection[str]) -> list[Premise]:
    """Each rule keeps its rows. Only bounds on the columns in `free` change."""
    return [premise for batch in batches(premises, _RULES_PER_QUERY) for premise in _in_one_query(rows, batch, free)]


def _in_one_query(rows: Rows, premises: Sequence[Premise], free: Collection[str]) -> list[Premise]:
    bounds = [(at, each) for at, premise in enumerate(premises) for each in premise if each.operator == "<"]
    bounds = [(at, bound) for at, bound in bounds if bound.attribute in free]
    if not bounds:
        return list(premises)
    values, columns = compared_columns(rows, premises)
    greatest = [
        (f"MAX(CASE WHEN {premise_sql(premises[at], columns, rows.dialect)} THEN {alias} END)", kind)
        for at, bound in bounds
        for alias, kind in [columns[bound.attribute]]
    ]
    [found] = rows.fetch(greatest, f"FROM ({rows.select(values)}) AS compared", "find each rule's greatest values")
    inclusive = {
        (at, bound): Condition(bound.attribute, "<=", value)
        for (at, bound), value in zip(bounds, found, strict=True)
        if value is not None and _is_rounder(value, bound.value, columns[bound.attribute][1])
    }
    return [tuple(inclusive.get((at, each), each) for each in premise) for at, premise in enumerate(premises)]


def _is_rounder(value: Any, bound: Any, kind: Kind) -> bool:
    if not (is_finite(value) and is_finite(bound)):
        return False
    if kind == "date":
        return bool(value > value.min and roundest(value - timedelta(1), bound, kind, preferred=bound) == value)
    if kind not in NUMBERS or not float(value) < float(bound):
        return False
    just_below = math.nextafter(float(value), -math.inf)
    return bool(roundest(just_below, float(bound), "float", preferred=float(bound)) == float(value))
