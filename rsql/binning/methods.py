"""Chooses the bins of several columns by a named method."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from rsql.binning import local
from rsql.binning.discernibility import global_cuts
from rsql.binning.histograms import Histogram, histograms
from rsql.coded.attribute_sets import EMPTY, AttributeSet
from rsql.coded.encoding import Encoding
from rsql.coded.targets import Classes
from rsql.prepare.bins import MAX_BINS, Bins
from rsql.prepare.rows import Attribute
from rsql.prepare.table import Prepared
from rsql.sampling.chance import critical_z, signals
from rsql.sampling.sampler import Sampler
from rsql.sources.column import Column

DEFAULT_BINS = 4
_AUTO_MOST_BINS = 12
_GLOBAL_CANDIDATES = 1024
_PAIR_BINS = 8
_PAIR_COLUMNS = 100
MAX_SUPERVISED_CLASSES = 1000


def find_bins(prepared: Prepared, columns: Sequence[Column], method: str, bins: int | None) -> dict[str, Bins]:
    if not columns:
        return {}
    if method == "auto" and not prepared.decisions:
        method = "frequency"
    if method in ("width", "frequency", "kmeans"):
        found = histograms(prepared.facts, columns)
        return {h.column.name: _unsupervised(h, method, bins or DEFAULT_BINS) for h in found}
    prepared.need_decision(f"binning by {method}")
    if method == "global":
        return _global(prepared, columns)
    found = by_decision(prepared, columns)
    if method == "chimerge":
        return {h.column.name: _at(h, local.chimerge(h.counts, bins), method) for h in found}
    most = (bins or (_AUTO_MOST_BINS if method == "auto" else MAX_BINS)) - 1
    chosen = {h.column.name: _at(h, local.mdl(h.counts, most), "mdl") for h in found}
    if method == "auto":
        # A column that says nothing alone may still matter with others, so it is never left in one bin.
        uncut = [h for h in found if not chosen[h.column.name].cuts]
        chosen |= {h.column.name: _unsupervised(h, "frequency", bins or DEFAULT_BINS) for h in uncut}
        chosen |= _joint(prepared, uncut[:_PAIR_COLUMNS], most)
    return chosen


def by_decision(prepared: Prepared, columns: Sequence[Column]) -> list[Histogram]:
    classes = Classes.of(prepared)
    classes.require_at_most(MAX_SUPERVISED_CLASSES, "use --binning frequency, since supervised binning takes")
    return histograms(prepared.facts, columns, *classes.code())


def _at(histogram: Histogram, boundaries: Sequence[int], method: str) -> Bins:
    return Bins(histogram.cuts(boundaries), histogram.column.kind, method, gridded=histogram.gridded)


def _unsupervised(histogram: Histogram, method: str, bins: int) -> Bins:
    if method == "width":
        return Bins(local.equal_width(histogram, bins), histogram.column.kind, method)
    found = local.kmeans(histogram, bins) if method == "kmeans" else local.equal_frequency(histogram.counts, bins)
    return _at(histogram, found, method)


def _joint(prepared: Prepared, uncut: Sequence[Histogram], most: int) -> dict[str, Bins]:
    """Cuts for columns that matter only in pairs, like a checkerboard's: MDL given the partner's bins."""
    if len(uncut) < 2:
        return {}
    coarse = [Attribute(h.column, _unsupervised(h, "frequency", _PAIR_BINS)) for h in uncut]
    pairs = list(combinations(range(len(uncut)), 2))
    with prepared.backend.scope():
        table = Encoding(replace(prepared, conditions=tuple(coarse))).table
        sample = Sampler(table, prepared.backend.budget.sample_size(len(pairs)), 0).rows
        found = signals(sample, EMPTY, list(map(AttributeSet.of, pairs)))
    chosen: dict[str, Bins] = {}
    for signal, pair in sorted(zip(found, pairs, strict=True), key=lambda scored: -scored[0].z):
        first, second = (coarse[at] for at in pair)
        if signal.z < critical_z(0.001, len(pairs)):
            break
        # Each is cut given the other, and the first again once the second's cuts are sharp.
        for turn in range(3):
            if first.name not in chosen or turn == 2:
                partner = Attribute(second.column, chosen.get(second.name, second.bins))
                if (bins := _given(prepared, first.column, partner, most)).cuts:
                    chosen[first.name] = bins
            first, second = second, first
    return chosen


def _given(prepared: Prepared, column: Column, partner: Attribute, most: int) -> Bins:
    assert partner.bins
    contexts = len(partner.bins.cuts) + 2
    decision, joins = Classes.of(prepared).code()
    group = f"CAST({decision} AS BIGINT) * {contexts} + COALESCE({prepared.rows.value(partner)}, 0)"
    histogram = histograms(prepared.facts, [column], group, joins)[0]
    classes, context = np.divmod(histogram.groups, contexts)
    classes = np.unique(classes, return_inverse=True)[1]
    cube = np.zeros((len(histogram.lows), contexts, classes.max() + 1))
    cube[:, context, classes] = histogram.counts
    return _at(histogram, local.mdl(cube, most), f"mdl, given {partner.name}")


def _global(prepared: Prepared, columns: Sequence[Column]) -> dict[str, Bins]:
    fine = {}
    for histogram in histograms(prepared.facts, columns):
        boundaries = local.equal_frequency(histogram.counts, _GLOBAL_CANDIDATES)
        gridded = histogram.gridded or len(boundaries) < len(histogram.lows) - 1
        fine[histogram.column.name] = replace(_at(histogram, boundaries, "global"), gridded=gridded)
    table = prepared.including(list(fine)).with_bins(fine)
    with prepared.backend.scope():
        cuts = global_cuts(Encoding(table), table.positions(list(fine)))
    return {
        name: replace(bins, cuts=tuple(bins.cuts[code - 2] for at, code in sorted(cuts) if table.names[at] == name))
        for name, bins in fine.items()
    }
