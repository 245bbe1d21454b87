"""Methods that cut a column by its values alone: into equal widths, into equal numbers of rows, or by k-means.

They work on a histogram, so a cut can lie only at a boundary between two of its cells. In one dimension, the k-means
clusters are runs of cells, and dynamic programming finds the best runs exactly (Fisher's method).
"""

import math
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsql.binning.histograms import CellCounts, Histogram
from rsql.prepare.bins import between
from rsql.values.spelling import is_finite
from rsql.values.times import microseconds_of

_CAPPING_PASSES = 20  # each lowers the cap by less than the one before, and it need not be exact
# The table of errors has a number for each two boundaries. So k-means tries only so many of the widest gaps, and as
# many quantiles.
_KMEANS_BOUNDARIES = 1000


def equal_width(histogram: Histogram, bins: int) -> tuple[Any, ...]:
    """Returns cuts and not boundaries, since these cuts may fall anywhere, even inside a cell."""
    finite = [value for value in (*histogram.lows, *histogram.highs) if is_finite(value)]
    if not finite or min(finite) == max(finite):
        return ()
    low, high, kind = min(finite), max(finite), histogram.column.kind
    return histogram.fitted(between(low, high, kind, step, bins) for step in range(1, bins))


def equal_frequency(counts: CellCounts, bins: int) -> list[int]:
    """The boundaries nearest to each quantile."""
    sizes = counts.sum(axis=1)
    if len(sizes) <= bins:
        return list(range(1, len(sizes)))
    boundaries = _nearest_to_quantiles(sizes, bins)
    if len(boundaries) == bins - 1:
        return boundaries
    # A very common value holds several quantiles, which would waste bins. So no cell counts as more than one bin's
    # share. Capping lowers the total, and with it that share, so it is repeated.
    for _ in range(_CAPPING_PASSES):
        sizes = np.minimum(sizes, sizes.sum() / bins)
    return _nearest_to_quantiles(sizes, bins)


def _nearest_to_quantiles(sizes: NDArray[np.float64], bins: int) -> list[int]:
    rows_below = np.cumsum(sizes)[:-1]  # of boundary 1, 2…
    quantiles = (sizes.sum() * nth / bins for nth in range(1, bins))
    return sorted({int(np.abs(rows_below - quantile).argmin()) + 1 for quantile in quantiles})


def kmeans(histogram: Histogram, bins: int) -> list[int]:
    """The boundaries that leave the least squared error around the bins' means."""
    sizes = histogram.counts.sum(axis=1)
    if len(sizes) <= bins:
        return list(range(1, len(sizes)))
    origin = next(filter(is_finite, histogram.lows), None)
    if origin is None:
        return equal_frequency(histogram.counts, bins)
    centres = _scaled_centres(histogram, origin, sizes)
    widest_gaps = np.argsort(-np.diff(centres), kind="stable")[:_KMEANS_BOUNDARIES] + 1
    quantiles = equal_frequency(histogram.counts, _KMEANS_BOUNDARIES)
    edges = sorted({0, len(sizes), *widest_gaps.tolist(), *quantiles})
    errors = _squared_errors(centres, sizes, edges)
    return [edges[at] for at in _best_inner_edges(errors, min(bins, len(edges) - 1))]


def _scaled_centres(histogram: Histogram, origin: Any, sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    """The middle of each cell, scaled and centred so that sums of squares neither overflow nor cancel."""
    cells = zip(histogram.lows, histogram.highs, strict=True)
    centres = np.array([_as_number(low, origin) / 2 + _as_number(high, origin) / 2 for low, high in cells])
    finite = centres[np.isfinite(centres)]
    # An infinite value counts as the nearest finite one.
    scaled: NDArray[np.float64] = np.clip(centres, finite[0], finite[-1]) / (np.abs(finite).max() or 1)
    scaled -= np.average(scaled, weights=sizes)
    return scaled


def _as_number(value: Any, origin: Any) -> float:
    """Measured from `origin`, so that huge values stay apart. A float needs none, and could overflow."""
    if isinstance(value, float):
        return value
    if not is_finite(value):
        return math.inf if value > origin else -math.inf
    if isinstance(value, Decimal | int):
        return float(value - origin)
    return float(microseconds_of(value) - microseconds_of(origin))


def _squared_errors(centres: NDArray[np.float64], sizes: NDArray[np.float64], edges: list[int]) -> NDArray[np.float64]:
    """At [i, j], the squared error of one bin from edge i to edge j; infinite unless i < j."""

    def summed_between_edges(terms: NDArray[np.float64]) -> NDArray[np.float64]:
        below = np.concatenate([[0], np.cumsum(terms)])[edges]
        between_edges: NDArray[np.float64] = below - below[:, None]
        return between_edges

    rows, sums, squares = map(summed_between_edges, (sizes, sizes * centres, sizes * centres**2))
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = squares - sums**2 / rows
    errors[np.tril_indices(len(edges))] = np.inf
    return errors


def _best_inner_edges(errors: NDArray[np.float64], bins: int) -> list[int]:
    """The places among the edges at which to cut, for the least total error."""
    least_up_to = errors[0]  # for each edge, the least error of all below it: in one bin, then in two…
    last_bin_starts = []  # for two bins, three…, and for each edge: where the last bin below it then starts
    for _ in range(bins - 1):
        by_start_and_end = least_up_to[:, None] + errors
        last_bin_starts.append(by_start_and_end.argmin(axis=0))
        least_up_to = by_start_and_end.min(axis=0)
    inner, edge = [], len(errors) - 1
    for starts in reversed(last_bin_starts):
        edge = int(starts[edge])
        inner.append(edge)
    return sorted(inner)
