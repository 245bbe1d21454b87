"""Histograms: the counts of each decision along a column, which are all that most binning methods need.

A column with few enough values gets a cell for each, so its cuts are as if chosen from the rows themselves. Any other
is counted on a grid of equal widths. Skew or an outlier can put most rows into a few cells of that grid, so each run of
crowded cells is counted again on a grid of its own. A cell knows its least and greatest value, so a cut between two
cells is still midway between two neighbouring values.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal, localcontext
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsql.binning.cells import HistogramCell, Span, count_cells, finite_range
from rsql.coded.codebooks import Expression
from rsql.prepare.bins import Bins, between
from rsql.prepare.facts import MANY_VALUES, ColumnFacts
from rsql.sources.column import Column
from rsql.values.kinds import DECIMAL_DIGITS
from rsql.values.spelling import is_finite

CellCounts = NDArray[np.float64]  # cells × groups, or some sum or part of that

_CROWDED_SHARE = 0.02  # of the rows; no cut can fall inside a cell, so this bounds how far a cut is from its best place
_MOST_REFINEMENTS = 8  # each reads the table again, and makes a lone crowded cell about 2,000 times finer
_EXACT_DIGITS = 80  # for rounding decimals: room for a column's 38 digits on each side of the point
_ONE_GROUP = Expression("0")


@dataclass(frozen=True)
class Histogram:
    """Cells in rising order. Boundary i lies between cells i - 1 and i."""

    column: Column
    lows: list[Any]  # the least value in each cell
    highs: list[Any]  # and the greatest
    groups: list[int]  # the group that each column of `counts` is for
    counts: CellCounts

    @property
    def gridded(self) -> bool:
        """Whether some cell holds several values."""
        return self.lows != self.highs

    def bins(self, boundaries: Sequence[int], method: str) -> Bins:
        return Bins(self.cuts(boundaries), self.column.kind, method, gridded=self.gridded)

    def cuts(self, boundaries: Sequence[int]) -> tuple[Any, ...]:
        return self.fitted(between(self.highs[at - 1], self.lows[at], self.column.kind) for at in boundaries)

    def fitted(self, cuts: Iterable[Any]) -> tuple[Any, ...]:
        """The cuts in order, with no more decimal places than an engine can compare with the column."""
        places = self._most_places()
        if places is not None:
            # Rounding up keeps every value on its side of the cut, since a value that equals a cut is above it.
            with localcontext(prec=_EXACT_DIGITS, rounding=ROUND_CEILING):
                cuts = [cut if (rounded := round(Decimal(cut), places)) == cut else rounded for cut in cuts]
        return tuple(sorted(set(cuts)))

    def _most_places(self) -> int | None:
        """The digits that a DECIMAL has left after the point, beside the column's widest value. None for no limit."""
        if self.column.kind != "decimal":
            return None
        finite = [value for value in (*self.lows, *self.highs) if is_finite(value)]
        whole_digits = max((value.adjusted() + 1 for value in finite if value), default=0)
        places = DECIMAL_DIGITS - max(whole_digits, 0)
        # Values that need more places themselves are on an engine with no such limit.
        return places if finite and all(-value.as_tuple().exponent <= places for value in finite) else None


def histograms(facts: ColumnFacts, columns: Sequence[Column], group: Expression = _ONE_GROUP) -> list[Histogram]:
    """`group` is an integer, usually the decision's code. Missing values are not counted."""
    rows, spans = facts.rows, _whole_columns(facts, columns)
    cells: list[list[HistogramCell]] = [[] for _ in columns]
    for refinements in range(_MOST_REFINEMENTS + 1):
        rows.backend.progress(f"counting the values of {len(spans)} columns")
        most_rows = _CROWDED_SHARE * rows.total if refinements < _MOST_REFINEMENTS else math.inf
        crowded_spans = []
        for span, found in count_cells(rows, columns, spans, group).items():
            for is_crowded, neighbours in groupby(found, partial(_is_crowded, most_rows)):
                run = list(neighbours)
                if is_crowded:
                    crowded_spans.append(Span(span.column_number, run[0].low, run[-1].high))
                else:
                    cells[span.column_number] += run
        spans = crowded_spans
        if not spans:
            break
    return [_histogram(column, own) for column, own in zip(columns, cells, strict=True)]


def _whole_columns(facts: ColumnFacts, columns: Sequence[Column]) -> list[Span]:
    """Spans that together hold every value of the columns."""
    spans = []
    for number, (distinct, (low, high)) in enumerate(zip(facts.distinct(columns), facts.ranges(columns), strict=True)):
        if distinct <= MANY_VALUES:
            spans.append(Span(number))
            continue
        if not (is_finite(low) and is_finite(high)):
            spans.append(Span(number, only_infinite=True))
            low, high = finite_range(facts.rows, columns[number])
        if low is not None:
            spans.append(Span(number, low, high))
    return spans


def _is_crowded(most_rows: float, cell: HistogramCell) -> bool:
    """A cell of one value cannot be split, however many rows it has."""
    return bool(cell.low != cell.high and sum(cell.weights.values()) > most_rows)


def _histogram(column: Column, cells: list[HistogramCell]) -> Histogram:
    cells = sorted(cells, key=lambda cell: cell.low)
    groups = sorted({group for cell in cells for group in cell.weights})
    place = {group: at for at, group in enumerate(groups)}
    counts = np.zeros((len(cells), len(groups)))
    for own_counts, cell in zip(counts, cells, strict=True):
        for group, weight in cell.weights.items():
            own_counts[place[group]] = weight
    return Histogram(column, [cell.low for cell in cells], [cell.high for cell in cells], groups, counts)
