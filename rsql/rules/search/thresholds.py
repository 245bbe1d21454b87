"""Moves each threshold of some rules to the roundest value that leaves the rule with the same rows.

A threshold's gap lies between the nearest values on either side of it, among the rows that meet the rule's other
conditions. The thresholds of one rule take turns, since two that moved at once could let in a row that failed both.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from rsql.binning.rounding import roundest
from rsql.prepare.rows import Rows
from rsql.queries.text import batches, numbered
from rsql.rules.models.rule import Condition, premise_sql
from rsql.values.kinds import Kind

Premise = tuple[Condition, ...]
_Place = tuple[int, int]  # of a rule, and of a condition in it

_THRESHOLDS_PER_QUERY = 400  # two columns each, and PostgreSQL returns at most 1,664
_HEAD_SAMPLES = 10  # the first rows of a table that are looked at before all of it, in samples


def compared_columns(rows: Rows, premises: Sequence[Premise]) -> tuple[dict[str, str], dict[str, tuple[str, Kind]]]:
    """The columns that rules test, by alias, to select once; and each one's alias and kind, for `premise_sql`."""
    names = list(dict.fromkeys(condition.attribute for premise in premises for condition in premise))
    columns = [rows.source.column(name) for name in names]
    values = numbered("v", map(rows.comparable, columns))
    return values, {column.name: (alias, column.kind) for column, alias in zip(columns, values, strict=False)}


def with_round_thresholds(rows: Rows, premises: Sequence[Premise], free: Collection[str]) -> list[Premise]:
    """Only thresholds on the columns in `free` move."""
    premises = list(premises)
    movable = [
        [
            at
            for at, condition in enumerate(premise)
            if condition.operator in ("<", ">=") and condition.attribute in free
        ]
        for premise in premises
    ]
    head = _HEAD_SAMPLES * rows.backend.budget.sample_rows
    for turn in range(max(map(len, movable), default=0)):
        places = [(rule, own[turn]) for rule, own in enumerate(movable) if turn < len(own)]
        if rows.count > 2 * head:
            # A gap in all the rows lies inside the gap in some of them, so most thresholds are known to stay by those.
            in_head = _rounder(rows, premises, places, f" LIMIT {head}")
            places = [place for place in places if place in in_head]
        for (rule, at), value in _rounder(rows, premises, places).items():
            if value is not None:
                premise = premises[rule]
                premises[rule] = (*premise[:at], premise[at]._replace(value=value), *premise[at + 1 :])
    return premises


def _rounder(
    rows: Rows, premises: Sequence[Premise], places: Sequence[_Place], limit: str = ""
) -> Mapping[_Place, Any]:
    """For each threshold that has one, a rounder value in its gap; None for each that has no rows on one side."""
    found: dict[_Place, Any] = {}
    for batch in batches(places, _THRESHOLDS_PER_QUERY):
        values, columns = compared_columns(rows, [premises[rule] for rule, _ in batch])
        ends: list[tuple[str, Kind | None]] = []
        for rule, at in batch:
            threshold, others = premises[rule][at], premises[rule][:at] + premises[rule][at + 1 :]
            alias, kind = columns[threshold.attribute]
            for nearest, side in (("MAX", "<"), ("MIN", ">=")):
                test = premise_sql((*others, threshold._replace(operator=side)), columns, rows.dialect)
                ends.append((f"{nearest}(CASE WHEN {test} THEN {alias} END)", kind))
        [gaps] = rows.fetch(ends, f"FROM ({rows.select(values)}{limit}) AS compared", "find the gap at each threshold")
        for (rule, at), low, high in zip(batch, gaps[::2], gaps[1::2], strict=True):
            name, _, value = premises[rule][at]
            if low is None or high is None:
                found[rule, at] = None
            elif (rounder := roundest(low, high, columns[name][1], preferred=value)) != value:
                found[rule, at] = rounder
    return found
