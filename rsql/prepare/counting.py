"""Counts the rows under analysis, each by its weight, and checks that the weights are fit for that."""

from collections.abc import Sequence
from dataclasses import replace

from rsql.errors import require
from rsql.prepare.rows import Rows
from rsql.queries.steps import steps
from rsql.queries.text import chained
from rsql.sources.column import Column
from rsql.values.kinds import NUMBERS

# Measures multiply counts together. The cube of this still fits the 38 digits of a DECIMAL.
MAX_TOTAL_WEIGHT = 10**12


def check_weight(rows: Rows) -> None:
    if rows.weight is None:
        return
    name, kind = rows.weight.name, rows.weight.kind
    require(kind in NUMBERS and kind != "long decimal", f"the weight column {name!r} must hold whole numbers")
    summary = steps(
        weights=replace(rows, weight=None).select({"w": rows.comparable(rows.weight)}),
        result="SELECT MIN(w), MAX(w), COUNT(*) - COUNT(w), COUNT(CASE WHEN w <> FLOOR(w) THEN 1 END) FROM weights",
    )
    [(low, high, missing, fractional)] = rows.backend.query(summary, "check the weights")
    require(not missing, f"the weight column {name!r} is missing in {missing:,} of the rows")
    require(low is None or low >= 0, f"the weight column {name!r} has a negative value, {low}")
    require(not fractional, f"the weight column {name!r} must hold whole numbers: a weight counts rows")
    require(high is None or high <= MAX_TOTAL_WEIGHT, f"the weights in {name!r} add up to more than 10^12")


def complete_rows(rows: Rows, columns: Sequence[Column]) -> tuple[Rows, int]:
    """The rows, counted, without those in which one of `columns` is missing; and how many that drops."""
    unsure = [column for column in columns if column.values is None or None in column.values]
    kept = f"CASE WHEN {chained('AND', rows.present(unsure))} THEN 1 ELSE 0 END" if unsure else "1"
    sums = steps(
        flagged=rows.select({"kept": kept, "w": rows.weight_sql}),
        result="SELECT SUM(kept), SUM(kept * w), SUM(w) FROM flagged",
    )
    [found] = rows.backend.query(sums, "count the rows to analyze")
    count, total, before = (int(figure or 0) for figure in found)
    require(total <= MAX_TOTAL_WEIGHT, "the weights add up to more than 10^12")
    counted = replace(rows, count=count, total=total)
    if total < before:
        return replace(counted, required=(*rows.required, *columns)), before - total
    # An idle filter would stop an engine from answering out of a file's statistics.
    return replace(counted, never_missing=(*rows.never_missing, *columns)), 0
