"""Counts of each decision along a column: for every distinct value, or for the cells of a fine grid."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import ROUND_CEILING, Decimal, localcontext
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsql.prepare.bins import between
from rsql.prepare.facts import MANY_VALUES, ColumnFacts, union_batches
from rsql.queries.dialect import Dialect
from rsql.queries.text import union
from rsql.sources.column import Column
from rsql.values.kinds import DECIMAL_DIGITS, DECIMALS, NUMBERS, TIMES_OF_DAY, Kind
from rsql.values.spelling import is_finite

_GRID_CELLS = 2048
_ZOOMS = 8
_CROWDED = 0.02  # a cell with this share of the rows gets a grid of its own


@dataclass(frozen=True)
class Histogram:
    """Cells in rising order. Boundary i lies between cells i - 1 and i."""

    column: Column
    lows: list[Any]
    highs: list[Any]
    groups: list[int]
    counts: NDArray[np.float64]  # cells x groups

    @property
    def gridded(self) -> bool:
        return self.lows != self.highs

    def cuts(self, boundaries: Sequence[int]) -> tuple[Any, ...]:
        return self.fitted(between(self.highs[at - 1], self.lows[at], self.column.kind) for at in boundaries)

    def fitted(self, cuts: Iterable[Any]) -> tuple[Any, ...]:
        """Sorted, and with no more decimal places than an engine could add to the column's widest value."""
        finite = [value for value in (*self.lows, *self.highs) if self.column.kind == "decimal" and is_finite(value)]
        whole = max((value.adjusted() + 1 for value in finite if value), default=0)
        places = DECIMAL_DIGITS - max(whole, 0)
        # Values that need more places themselves are on an engine with no such limit.
        if finite and all(-value.as_tuple().exponent <= places for value in finite):
            with localcontext(prec=80, rounding=ROUND_CEILING):
                cuts = [c if (short := round(Decimal(c), places)) == c else short for c in cuts]
        return tuple(sorted(set(cuts)))


class _Span(NamedTuple):
    """Part of a column to count, on a grid from low to high or else by value."""

    at: int
    low: Any = None
    high: Any = None
    unbounded: bool = False  # only the values that no grid can hold, such as infinity


_Cell = tuple[Any, Any, dict[int, int]]  # least value, greatest value, weight of each group


def histograms(
    facts: ColumnFacts, columns: Sequence[Column], group: str = "0", joins: Sequence[str] = ()
) -> list[Histogram]:
    """`group` is an integer expression over the source, usually the decision's code."""
    spans = []
    for at, (distinct, (low, high)) in enumerate(zip(facts.distinct(columns), facts.ranges(columns), strict=True)):
        if distinct <= MANY_VALUES:
            spans.append(_Span(at))
            continue
        if not (is_finite(low) and is_finite(high)):
            spans.append(_Span(at, unbounded=True))
            low, high = _finite_range(facts, columns[at])
        if low is not None:
            spans.append(_Span(at, low, high))
    cells: list[list[_Cell]] = [[] for _ in columns]
    for zoom in range(_ZOOMS + 1):
        facts.rows.backend.progress(f"counting the values of {len(spans)} columns")
        crowd = _CROWDED * facts.rows.total if zoom < _ZOOMS else math.inf
        counted, spans = _count(facts, columns, spans, group, joins), []
        for span, found in counted.items():
            for crowded, run in groupby(found, partial(_crowded, crowd)):
                neighbours = list(run)
                if crowded:
                    spans.append(_Span(span.at, neighbours[0][0], neighbours[-1][1]))
                else:
                    cells[span.at] += neighbours
        if not spans:
            break
    return [_histogram(column, found) for column, found in zip(columns, cells, strict=True)]


def _crowded(crowd: float, cell: _Cell) -> bool:
    return bool(cell[0] != cell[1] and sum(cell[2].values()) > crowd)


def _is_finite_sql(kind: Kind, dialect: Dialect) -> str:
    """Whether the value v is one for which `is_finite` holds."""
    if kind in NUMBERS:
        return f"ABS(v) < {dialect.constant(Decimal('Infinity'), kind)}"
    if kind == "duration":
        return "isfinite(v)"  # only PostgreSQL has infinite ones
    python_type = date if kind == "date" else time if kind in TIMES_OF_DAY else datetime
    return f"v BETWEEN {dialect.literal(python_type.min)} AND {dialect.literal(python_type.max)}"


def _finite_range(facts: ColumnFacts, column: Column) -> tuple[Any, Any]:
    rows, kind = facts.rows, column.kind
    finite = f"FROM ({rows.select({'v': rows.comparable(column)})}) AS t WHERE {_is_finite_sql(kind, rows.dialect)}"
    [(low, high)] = rows.fetch([("MIN(v)", kind), ("MAX(v)", kind)], finite)
    return low, high


def _cell_sql(span: _Span, kind: Kind, dialect: Dialect) -> str:
    """The grid cell of the value v."""
    if span.low == span.high:
        return "0"
    points = ["v", dialect.constant(span.low, kind), dialect.constant(span.high, kind)]
    if kind in ("integer", *DECIMALS) and (span.high - span.low) * 2**30 < abs(span.low):
        # Doubles cannot tell such close values apart, but can tell their distances from the least.
        points = [f"({point} - ({points[1]}))" for point in points]
    # Halved, so that the widest range of doubles cannot overflow.
    v, start, end = (f"{dialect.as_double(point, kind)} / 2" for point in points)
    share = f"({v} - {start}) / NULLIF({end} - {start}, 0)"
    return f"COALESCE(CAST(FLOOR({share} * {_GRID_CELLS}) AS INTEGER), 0)"


def _count(
    facts: ColumnFacts, columns: Sequence[Column], spans: list[_Span], group: str, joins: Sequence[str]
) -> dict[_Span, list[_Cell]]:
    rows, dialect = facts.rows, facts.rows.dialect

    def branch(number: int, span: _Span) -> str:
        column = columns[span.at]
        values = rows.select({"v": rows.comparable(column), "g": group, "w": rows.weight_sql}, joins)
        if span.low is None:
            wanted = f"NOT ({_is_finite_sql(column.kind, dialect)})" if span.unbounded else "v IS NOT NULL"
            return (
                f"SELECT {number} AS n, 0 AS cell, v AS low, v AS high, g, SUM(w) AS c "
                f"FROM ({values}) AS t WHERE {wanted} GROUP BY v, g"
            )
        placed = (
            f"SELECT {_cell_sql(span, column.kind, dialect)} AS cell, v, g, w FROM ({values}) AS t "
            f"WHERE v BETWEEN {rows.constant(span.low, column)} AND {rows.constant(span.high, column)}"
        )
        return (
            f"SELECT {number} AS n, cell, MIN(v) AS low, MAX(v) AS high, g, SUM(w) AS c "
            f"FROM ({placed}) AS t GROUP BY cell, g"
        )

    found: dict[_Span, dict[Any, list[Any]]] = {span: {} for span in spans}
    for batch in union_batches([columns[span.at] for span in spans]):
        kind, counted = columns[spans[batch[0]].at].kind, union([branch(n, spans[n]) for n in batch])
        outputs = [("n", None), ("cell", None), ("low", kind), ("high", kind), ("g", None), ("c", None)]
        for number, cell, low, high, code, weight in rows.fetch(outputs, f"FROM ({counted}) AS t"):
            span = spans[number]
            entry = found[span].setdefault(low if span.low is None else cell, [low, high, {}])
            entry[0], entry[1], entry[2][code] = min(entry[0], low), max(entry[1], high), int(weight)
    return {span: [(low, high, by) for _, (low, high, by) in sorted(cells.items())] for span, cells in found.items()}


def _histogram(column: Column, cells: list[_Cell]) -> Histogram:
    cells.sort(key=lambda cell: cell[0])
    groups = sorted({group for _, _, weights in cells for group in weights})
    place = {group: at for at, group in enumerate(groups)}
    counts = np.zeros((len(cells), len(groups)))
    for row, (_, _, weights) in zip(counts, cells, strict=True):
        for group, weight in weights.items():
            row[place[group]] = weight
    return Histogram(column, [cell[0] for cell in cells], [cell[1] for cell in cells], groups, counts)
