"""The queries behind histograms. They count parts of columns, by value or in the cells of a grid of equal widths."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from rsql.coded.codebooks import Expression
from rsql.prepare.facts import union_batches
from rsql.prepare.rows import Rows
from rsql.queries.dialect import Dialect
from rsql.queries.text import union
from rsql.sources.column import Column
from rsql.values.kinds import DECIMALS, NUMBERS, TIMES_OF_DAY, Kind

_GRID_CELLS = 2048  # far more than a column gets bins, and still a small result
# Values this many times further from 0 than from each other leave a double only 23 of its 53 bits to tell them apart.
_FAR_FROM_ZERO = 2**30


class Span(NamedTuple):
    """Part of a column to count: on a grid from `low` to `high` or, without those, by value."""

    column_number: int
    low: Any = None
    high: Any = None
    only_infinite: bool = False  # only the values that no grid can hold

    @property
    def is_gridded(self) -> bool:
        return self.low is not None


@dataclass(slots=True)
class HistogramCell:
    low: Any  # the least value in it
    high: Any  # and the greatest
    weights: dict[int, int] = field(default_factory=dict)  # of each group


def count_cells(
    rows: Rows, columns: Sequence[Column], spans: Sequence[Span], group: Expression
) -> dict[Span, list[HistogramCell]]:
    """The cells of each span that hold any rows, in rising order."""
    found: dict[Span, dict[Any, HistogramCell]] = {span: {} for span in spans}
    span_columns = [columns[span.column_number] for span in spans]
    for batch in union_batches(span_columns):
        kind = span_columns[batch[0]].kind
        counted = union([_counting(rows, span_columns[number], spans[number], number, group) for number in batch])
        outputs = [("span", None), ("cell", None), ("low", kind), ("high", kind), ("g", None), ("size", None)]
        fetched = rows.fetch(outputs, f"FROM ({counted}) AS counted", "count the rows along each column to be binned")
        # A cell comes as one row for each group in it.
        for number, grid_cell, low, high, group_code, size in fetched:
            cells, place = found[spans[number]], grid_cell if spans[number].is_gridded else low
            if place not in cells:
                cells[place] = HistogramCell(low, high)
            cell = cells[place]
            cell.low, cell.high = min(cell.low, low), max(cell.high, high)
            cell.weights[group_code] = int(size)
    return {span: [cells[place] for place in sorted(cells)] for span, cells in found.items()}


def _counting(rows: Rows, column: Column, span: Span, number: int, group: Expression) -> str:
    """A SELECT of (span, cell, low, high, g, size), where g is the group."""
    values = rows.select({"v": rows.comparable(column), "g": group.sql, "w": rows.weight_sql}, group.joins)
    if not span.is_gridded:
        wanted = f"NOT ({_is_finite(column.kind, rows.dialect)})" if span.only_infinite else "v IS NOT NULL"
        return (
            f"SELECT {number} AS span, 0 AS cell, v AS low, v AS high, g, SUM(w) AS size "
            f"FROM ({values}) AS column_values WHERE {wanted} GROUP BY v, g"
        )
    placed = (
        f"SELECT {_grid_cell(span, column.kind, rows.dialect)} AS cell, v, g, w FROM ({values}) AS column_values "
        f"WHERE v BETWEEN {rows.constant(span.low, column)} AND {rows.constant(span.high, column)}"
    )
    return (
        f"SELECT {number} AS span, cell, MIN(v) AS low, MAX(v) AS high, g, SUM(w) AS size "
        f"FROM ({placed}) AS placed GROUP BY cell, g"
    )


def _grid_cell(span: Span, kind: Kind, dialect: Dialect) -> str:
    """The number of the cell that the value v is in."""
    if span.low == span.high:
        return "0"
    low, high = dialect.constant(span.low, kind), dialect.constant(span.high, kind)
    points = ["v", low, high]
    if kind in ("integer", *DECIMALS) and (span.high - span.low) * _FAR_FROM_ZERO < abs(span.low):
        # Their distances from the least are exact, and small enough for doubles.
        points = [f"({point} - ({low}))" for point in points]
    # Halved, so that the widest range of doubles cannot overflow.
    value, start, end = (f"{dialect.as_double(point, kind)} / 2" for point in points)
    share = f"({value} - {start}) / NULLIF({end} - {start}, 0)"
    return f"COALESCE(CAST(FLOOR({share} * {_GRID_CELLS}) AS INTEGER), 0)"


def finite_range(rows: Rows, column: Column) -> tuple[Any, Any]:
    """The least and the greatest finite value; None if there is none."""
    values, kind = rows.select({"v": rows.comparable(column)}), column.kind
    origin = f"FROM ({values}) AS column_values WHERE {_is_finite(kind, rows.dialect)}"
    [(low, high)] = rows.fetch([("MIN(v)", kind), ("MAX(v)", kind)], origin, "find the range of the finite values")
    return low, high


def _is_finite(kind: Kind, dialect: Dialect) -> str:
    """Whether the value v is one for which `spelling.is_finite` holds."""
    if kind in NUMBERS:
        return f"ABS(v) < {dialect.constant(Decimal('Infinity'), kind)}"
    if kind == "duration":
        return "isfinite(v)"  # only PostgreSQL has infinite ones
    python_type = date if kind == "date" else time if kind in TIMES_OF_DAY else datetime
    return f"v BETWEEN {dialect.literal(python_type.min)} AND {dialect.literal(python_type.max)}"
