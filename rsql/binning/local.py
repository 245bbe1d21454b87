"""Methods that cut one column at a time. Each returns boundaries between the cells of a histogram."""

import heapq
import math
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsql.binning.histograms import Histogram
from rsql.prepare.bins import MAX_BINS, between
from rsql.sampling.chance import chi_square_quantile
from rsql.values.spelling import is_finite
from rsql.values.times import microseconds_of

Counts = NDArray[np.float64]

_KMEANS_CELLS = 1000


def equal_width(histogram: Histogram, bins: int) -> tuple[Any, ...]:
    """Cuts, not boundaries: these alone do not depend on where the values lie."""
    finite = [v for v in (*histogram.lows, *histogram.highs) if is_finite(v)]
    if not finite or min(finite) == max(finite):
        return ()
    low, high, kind = min(finite), max(finite), histogram.column.kind
    return histogram.fitted(between(low, high, kind, step, bins) for step in range(1, bins))


def equal_frequency(counts: Counts, bins: int) -> list[int]:
    """The boundaries nearest to each quantile. What a very common value uses up, the other values share."""
    sizes = counts.sum(axis=1)
    if len(sizes) <= bins:
        return list(range(1, len(sizes)))
    below = np.cumsum(sizes)[:-1]
    nearest = {int(np.abs(below - sizes.sum() * nth / bins).argmin()) + 1 for nth in range(1, bins)}
    if len(nearest) == bins - 1:
        return sorted(nearest)
    # Cap every cell at one bin's share of the capped total.
    for _ in range(20):
        sizes = np.minimum(sizes, sizes.sum() / bins)
    below = np.cumsum(sizes)[:-1]
    return sorted({int(np.abs(below - sizes.sum() * nth / bins).argmin()) + 1 for nth in range(1, bins)})


def _as_number(value: Any, origin: Any) -> float:
    """Measured from `origin`, so that huge values stay apart. A float needs none, and could overflow."""
    if isinstance(value, float):
        return value
    if not is_finite(value):
        return math.inf if value > origin else -math.inf
    return float(
        value - origin if isinstance(value, Decimal | int) else microseconds_of(value) - microseconds_of(origin)
    )


def kmeans(histogram: Histogram, bins: int) -> list[int]:
    """The clustering with the least squared error, by dynamic programming."""
    sizes = histogram.counts.sum(axis=1)
    if len(sizes) <= bins:
        return list(range(1, len(sizes)))
    origin = next(filter(is_finite, histogram.lows), None)
    if origin is None:
        return equal_frequency(histogram.counts, bins)
    cells = zip(histogram.lows, histogram.highs, strict=True)
    centres = np.array([_as_number(low, origin) / 2 + _as_number(high, origin) / 2 for low, high in cells])
    finite = centres[np.isfinite(centres)]
    centres = np.clip(centres, finite[0], finite[-1]) / (np.abs(finite).max() or 1)
    centres -= np.average(centres, weights=sizes)
    # Wide gaps stay candidates when there are too many cells to try them all.
    gaps = np.argsort(-np.diff(centres), kind="stable")[:_KMEANS_CELLS] + 1
    edges = np.array(sorted({0, len(sizes), *gaps.tolist(), *equal_frequency(histogram.counts, _KMEANS_CELLS)}))
    n, total, squares = (np.concatenate([[0], np.cumsum(sizes * centres**power)])[edges] for power in range(3))
    with np.errstate(divide="ignore", invalid="ignore"):
        error = squares - squares[:, None] - (total - total[:, None]) ** 2 / (n - n[:, None])
    error[np.tril_indices(len(edges))] = np.inf
    least, starts = error[0], []
    for _ in range(min(bins, len(edges) - 1) - 1):
        options = least[:, None] + error
        starts.append(options.argmin(axis=0))
        least = options.min(axis=0)
    chosen = [len(edges) - 1]
    for start in reversed(starts):
        chosen.append(int(start[chosen[-1]]))
    return sorted(int(edges[at]) for at in chosen[1:])


def _bits(counts: Counts) -> Any:
    """Rows times entropy, over the last axis."""
    sizes = counts.sum(axis=-1)
    return sizes * np.log2(np.maximum(sizes, 1)) - (counts * np.log2(np.maximum(counts, 1))).sum(axis=-1)


def mdl(counts: Counts, most: int = MAX_BINS - 1) -> list[int]:
    """Fayyad and Irani's recursive cuts, best first.

    `counts` is cells x classes, or cells x contexts x classes to cut given another column's bins.
    """
    cube = counts if counts.ndim == 3 else counts[:, None, :]
    queue: list[tuple[float, int, int, int]] = []

    def consider(start: int, end: int) -> None:
        if end - start < 2:
            return
        whole = cube[start:end].sum(axis=0)
        left = np.cumsum(cube[start : end - 1], axis=0)
        gains = _bits(whole).sum() - _bits(left).sum(axis=1) - _bits(whole - left).sum(axis=1)
        best = int(np.argmax(gains >= gains.max() - 1e-9))
        price = math.log2(whole.sum() - 1)
        for parts in zip(whole, left[best], whole - left[best], strict=True):
            classes = [int(np.count_nonzero(part)) for part in parts]
            spreads = [k * _bits(part) / max(part.sum(), 1) for k, part in zip(classes, parts, strict=True)]
            price += math.log2(max(3 ** classes[0] - 2, 1)) - (spreads[0] - spreads[1] - spreads[2])
        if gains[best] > max(price, 1e-9):
            heapq.heappush(queue, (-gains[best], start, start + best + 1, end))

    consider(0, len(cube))
    boundaries: list[int] = []
    while queue and len(boundaries) < most:
        _, start, boundary, end = heapq.heappop(queue)
        boundaries.append(boundary)
        consider(start, boundary)
        consider(boundary, end)
    return sorted(boundaries)


def chimerge(counts: Counts, bins: int | None) -> list[int]:
    """Kerber's method: merge the most alike neighbours until all differ at the 5% level, in at most `bins`."""

    def chi_square(left: Counts, right: Counts) -> Any:
        a, b = left.sum(axis=-1, keepdims=True), right.sum(axis=-1, keepdims=True)
        return np.round(((left * b - right * a) ** 2 / (a * b * np.maximum(left + right, 1))).sum(axis=-1), 9)

    if len(counts) < 2:
        return []
    merged, bar = counts.copy(), chi_square_quantile(0.95, counts.shape[1] - 1)
    starts = list(range(len(merged)))
    scores = chi_square(merged[:-1], merged[1:])
    while len(scores) and (scores.min() < bar or len(starts) > (bins or MAX_BINS)):
        at = int(scores.argmin())
        merged[starts[at]] += merged[starts.pop(at + 1)]
        scores = np.delete(scores, at)
        for pair in range(max(at - 1, 0), min(at + 1, len(scores))):
            scores[pair] = chi_square(merged[starts[pair]], merged[starts[pair + 1]])
    return starts[1:]
