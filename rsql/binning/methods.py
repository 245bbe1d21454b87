"""Chooses the bins of several columns by a named method.

`width`, `frequency` and `kmeans` look at a column's values alone (unsupervised.py). `mdl` and `chimerge` look at one
column and the decision (supervised.py), and `global` at all columns together (discernibility.py). `auto` is `mdl`,
except that a column which gets no cut is tried in pairs (interactions.py), and failing that is cut by frequency.
"""

from collections.abc import Sequence

from rsql.binning.discernibility import global_bins
from rsql.binning.histograms import Histogram, histograms
from rsql.binning.interactions import cuts_in_pairs
from rsql.binning.supervised import chimerge, mdl
from rsql.binning.unsupervised import equal_frequency, equal_width, kmeans
from rsql.coded.targets import Classes
from rsql.prepare.bins import MAX_BINS, Bins
from rsql.prepare.table import Prepared
from rsql.sources.column import Column

DEFAULT_BINS = 4  # quartiles, by frequency
# On a large table MDL finds very many cuts. They make nearly every row unique, and then any few columns are a reduct.
_AUTO_MOST_BINS = 12
MAX_SUPERVISED_CLASSES = 1000  # a histogram holds a count for each class in each cell


def find_bins(prepared: Prepared, columns: Sequence[Column], method: str, bins: int | None) -> dict[str, Bins]:
    """`bins` is how many to make; for a method that decides that itself, it is the most. `global` has no limit."""
    if not columns:
        return {}
    if method == "auto" and not prepared.decisions:
        method = "frequency"
    if method in ("width", "frequency", "kmeans"):
        return {each.column.name: _unsupervised(each, method, bins) for each in histograms(prepared.facts, columns)}
    prepared.need_decision(f"binning by {method}")
    if method == "global":
        return global_bins(prepared, columns)
    counted = _by_decision(prepared, columns)
    if method == "chimerge":
        return {each.column.name: each.bins(chimerge(each.counts, bins), method) for each in counted}
    if method == "auto":
        return _auto(prepared, counted, bins)
    return _by_mdl(counted, most_cuts=(bins or MAX_BINS) - 1)


def _unsupervised(histogram: Histogram, method: str, bins: int | None) -> Bins:
    bins = bins or DEFAULT_BINS
    if method == "width":
        return Bins(equal_width(histogram, bins), histogram.column.kind, method)
    boundaries = kmeans(histogram, bins) if method == "kmeans" else equal_frequency(histogram.counts, bins)
    return histogram.bins(boundaries, method)


def _by_decision(prepared: Prepared, columns: Sequence[Column]) -> list[Histogram]:
    classes = Classes.of(prepared)
    classes.require_at_most(MAX_SUPERVISED_CLASSES, "use --binning frequency, since supervised binning takes")
    return histograms(prepared.facts, columns, classes.code())


def _by_mdl(counted: Sequence[Histogram], most_cuts: int) -> dict[str, Bins]:
    return {each.column.name: each.bins(mdl(each.counts, most_cuts), "mdl") for each in counted}


def _auto(prepared: Prepared, counted: Sequence[Histogram], bins: int | None) -> dict[str, Bins]:
    most_cuts = (bins or _AUTO_MOST_BINS) - 1
    alone = _by_mdl(counted, most_cuts)
    # A column that says nothing alone may still matter with others, so it is never left in one bin.
    uncut = [each for each in counted if not alone[each.column.name].cuts]
    by_frequency = {each.column.name: _unsupervised(each, "frequency", bins) for each in uncut}
    return alone | by_frequency | cuts_in_pairs(prepared, uncut, most_cuts)
