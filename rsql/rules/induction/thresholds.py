"""The thresholds that a rule may put on a binned column while it is grown.

A column's own bins are chosen for the whole table, but a rule may need a cut that matters only among its rows. So the
column's quantiles are offered as well. The whole table then moves a threshold to its best place (settling.py).
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from rsql.binning.histograms import histograms
from rsql.binning.unsupervised import equal_frequency
from rsql.prepare.bins import Bins
from rsql.prepare.table import Prepared
from rsql.rules.induction.features import MOST_SLOTS

# More quantiles place a threshold better, but widen the one-hot rows and give noise more cuts to fit.
_FEWEST_QUANTILES, _MOST_QUANTILES = 10, 20
_ROWS_PER_QUANTILE = 100  # within those bounds, so that a small table gets fewer
_MOST_CUTS = MOST_SLOTS - 2  # a feature has a slot for missing, and one for each bin: one more than the cuts


def with_candidate_thresholds(prepared: Prepared, refine: Sequence[str]) -> Prepared:
    """The table with more cuts in the columns that `refine` names, and in no column more than a feature can hold."""
    changed = _with_quantiles(prepared, refine)
    for attribute in prepared.conditions:
        bins = changed.get(attribute.name, attribute.bins)
        if bins and len(bins.cuts) > _MOST_CUTS:
            stride = math.ceil(len(bins.cuts) / _MOST_CUTS)
            changed[attribute.name] = replace(bins, cuts=bins.cuts[::stride], names=None)
    return prepared.with_bins(changed)


def _with_quantiles(prepared: Prepared, names: Sequence[str]) -> dict[str, Bins]:
    attributes = [attribute for attribute in prepared.conditions if attribute.name in names]
    quantiles = min(_MOST_QUANTILES, max(_FEWEST_QUANTILES, prepared.rows.total // _ROWS_PER_QUANTILE))
    counted = histograms(prepared.facts, [attribute.column for attribute in attributes])
    finer = {}
    for attribute, histogram in zip(attributes, counted, strict=True):
        assert attribute.bins
        cuts = {*attribute.bins.cuts, *histogram.cuts(equal_frequency(histogram.counts, quantiles))}
        finer[attribute.name] = replace(attribute.bins, cuts=tuple(sorted(cuts)))
    return finer
