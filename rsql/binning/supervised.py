"""Methods that cut one column where the decision changes. Each returns boundaries between the cells of a histogram.

Fayyad and Irani's method works from the top down. It cuts an interval where that lowers the entropy of the decision
most, and goes on in both parts, for as long as a cut saves more bits than it takes to describe (minimum description
length, MDL). Kerber's ChiMerge works from the bottom up. It starts with an interval for each cell, and merges the two
neighbours whose decisions are most alike, until a chi-square test tells all neighbours apart.
"""

import heapq
import math
from typing import Any

import numpy as np

from rsql.binning.histograms import CellCounts
from rsql.prepare.bins import MAX_BINS
from rsql.sampling.chance import chi_square_quantile

# Scores that agree to so many places are equal, so that the first of them wins whatever the errors of rounding.
_PLACES = 9
_ROUNDING = 10.0**-_PLACES
_CHIMERGE_CONFIDENCE = 0.95  # the usual 5% level of significance


def mdl(counts: CellCounts, most: int = MAX_BINS - 1) -> list[int]:
    """Up to `most` boundaries. Of the cuts that are open at each step, the one that saves most is made first.

    `counts` is cells × classes. It may be cells × contexts × classes, where a context is a bin of another column;
    a cut is then judged by what it saves within the contexts.
    """
    by_context = counts if counts.ndim == 3 else counts[:, None, :]
    heap: list[tuple[float, int, int, int]] = []

    def consider(start: int, end: int) -> None:
        if cut := _worthwhile_cut(by_context[start:end]):
            saved_bits, cells_below = cut
            heapq.heappush(heap, (-saved_bits, start, start + cells_below, end))

    consider(0, len(by_context))
    boundaries: list[int] = []
    while heap and len(boundaries) < most:
        _, start, boundary, end = heapq.heappop(heap)
        boundaries.append(boundary)
        consider(start, boundary)
        consider(boundary, end)
    return sorted(boundaries)


def _worthwhile_cut(cells: CellCounts) -> tuple[float, int] | None:
    """The bits that an interval's best cut saves, and the number of cells below it; None if it costs more."""
    if len(cells) < 2:
        return None
    whole = cells.sum(axis=0)
    below = np.cumsum(cells[:-1], axis=0)  # for each boundary
    above = whole - below
    saved = _decision_bits(whole).sum() - _decision_bits(below).sum(axis=1) - _decision_bits(above).sum(axis=1)
    best = int(np.argmax(saved >= saved.max() - _ROUNDING))
    cost = math.log2(whole.sum() - 1)  # says where the cut is
    for in_context in zip(whole, below[best], above[best], strict=True):
        cost += _class_table_bits(*in_context)
    return (saved[best], best + 1) if saved[best] > max(cost, _ROUNDING) else None


def _decision_bits(counts: CellCounts) -> Any:
    """The bits that give each row's class: rows times entropy. The classes are the last axis."""
    sizes = counts.sum(axis=-1)
    return sizes * np.log2(np.maximum(sizes, 1)) - (counts * np.log2(np.maximum(counts, 1))).sum(axis=-1)


def _class_table_bits(whole: CellCounts, below: CellCounts, above: CellCounts) -> float:
    """Fayyad and Irani's Δ: the bits that say which classes are on each side, and give each side a code for them."""

    def code_bits(part: CellCounts) -> float:
        """The number of classes times the entropy."""
        return float(int(np.count_nonzero(part)) * _decision_bits(part) / max(part.sum(), 1))

    # Each class is below, above or on both sides; but not all are on one side alone.
    placements = 3 ** int(np.count_nonzero(whole)) - 2
    return math.log2(max(placements, 1)) - (code_bits(whole) - code_bits(below) - code_bits(above))


def chimerge(counts: CellCounts, bins: int | None) -> list[int]:
    """`counts` is cells × classes. Neighbours that differ are merged too, while there are more than `bins`."""
    if len(counts) < 2:
        return []
    critical = chi_square_quantile(_CHIMERGE_CONFIDENCE, freedom=counts.shape[1] - 1)
    starts = list(range(len(counts)))  # the first cell of each interval
    totals = counts.copy()  # at an interval's first cell, the counts of the whole interval
    scores = _chi_square(totals[:-1], totals[1:])  # of each interval against the next
    while len(scores) and (scores.min() < critical or len(starts) > (bins or MAX_BINS)):
        at = int(scores.argmin())
        absorbed = starts.pop(at + 1)
        totals[starts[at]] += totals[absorbed]
        scores = np.delete(scores, at)
        for changed in (at - 1, at):
            if 0 <= changed < len(scores):
                scores[changed] = _chi_square(totals[starts[changed]], totals[starts[changed + 1]])
    return starts[1:]


def _chi_square(left: CellCounts, right: CellCounts) -> Any:
    """Pearson's statistic for a table of two rows. The classes are the last axis."""
    left_size, right_size = left.sum(axis=-1, keepdims=True), right.sum(axis=-1, keepdims=True)
    class_sizes = np.maximum(left + right, 1)  # a class that neither has adds 0
    terms = (left * right_size - right * left_size) ** 2 / (left_size * right_size * class_sizes)
    return np.round(terms.sum(axis=-1), _PLACES)
