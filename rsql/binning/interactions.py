"""Cuts for columns that matter only in pairs, like the two axes of a checkerboard.

Alone, such a column gets no cut from MDL, since the classes are mixed alike all along it. So the columns are cut
coarsely at their quantiles, and every two of them are tested against chance on a sample. In a pair that passes, each
column is then cut by MDL within the bins of the other.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from rsql.binning.histograms import Histogram, histograms
from rsql.binning.supervised import mdl
from rsql.binning.unsupervised import equal_frequency
from rsql.coded.attribute_sets import EMPTY, AttributeSet
from rsql.coded.codebooks import Expression
from rsql.coded.encoding import Encoding
from rsql.coded.targets import Classes
from rsql.prepare.bins import Bins
from rsql.prepare.rows import Attribute
from rsql.prepare.table import Prepared
from rsql.sampling.chance import critical_z, signals
from rsql.sampling.sampler import Sampler
from rsql.sources.column import Column

_MOST_COLUMNS = 100  # which make about 5,000 pairs to test
_COARSE_BINS = 8  # so a pair has 64 blocks, and even a sample of 1,000 rows has several rows in each
# The chance that any irrelevant pair passes. It is strict, since these columns have shown nothing alone.
_LEVEL = 0.001


def cuts_in_pairs(prepared: Prepared, uncut: Sequence[Histogram], most_cuts: int) -> dict[str, Bins]:
    """The bins of those of the `uncut` columns that matter together with another."""
    if len(uncut) < 2:
        return {}
    coarse = [
        Attribute(histogram.column, histogram.bins(equal_frequency(histogram.counts, _COARSE_BINS), "frequency"))
        for histogram in uncut[:_MOST_COLUMNS]
    ]
    chosen: dict[str, Bins] = {}

    def cut(attribute: Attribute, given: Attribute) -> None:
        partner = Attribute(given.column, chosen.get(given.name, given.bins))
        bins = _mdl_given(prepared, attribute.column, partner, most_cuts)
        if bins.cuts:
            chosen[attribute.name] = bins

    for first, second in _significant_pairs(prepared, coarse):
        if first.name not in chosen:
            cut(first, given=second)
        if second.name not in chosen:
            cut(second, given=first)
        cut(first, given=second)  # again, now that the second may have better cuts than its quantiles
    return chosen


def _significant_pairs(prepared: Prepared, attributes: Sequence[Attribute]) -> list[tuple[Attribute, Attribute]]:
    """The strongest first."""
    pairs = list(combinations(range(len(attributes)), 2))
    with prepared.backend.scope():
        table = Encoding(replace(prepared, conditions=tuple(attributes))).table
        sample = Sampler(table, prepared.backend.budget.sample_size(len(pairs)), seed=0).rows
        found = signals(sample, EMPTY, list(map(AttributeSet.of, pairs)))
    z = {pair: signal.z for pair, signal in zip(pairs, found, strict=True)}
    critical = critical_z(_LEVEL, len(pairs))
    significant = sorted((pair for pair in pairs if z[pair] >= critical), key=lambda pair: -z[pair])
    return [(attributes[first], attributes[second]) for first, second in significant]


def _mdl_given(prepared: Prepared, column: Column, partner: Attribute, most_cuts: int) -> Bins:
    assert partner.bins
    contexts = len(partner.bins.cuts) + 2  # the partner's bins, and 0 for missing
    # A histogram has one group for each row, so the class and the context go into one number, and are parted after.
    decision = Classes.of(prepared).code()
    group = f"CAST({decision.sql} AS BIGINT) * {contexts} + COALESCE({prepared.rows.value(partner)}, 0)"
    [histogram] = histograms(prepared.facts, [column], Expression(group, decision.joins))
    decision_of_group, context_of_group = np.divmod(histogram.groups, contexts)
    decisions, class_of_group = np.unique(decision_of_group, return_inverse=True)
    counts = np.zeros((len(histogram.lows), contexts, len(decisions)))
    counts[:, context_of_group, class_of_group] = histogram.counts
    return histogram.bins(mdl(counts, most_cuts), f"mdl, given {partner.name}")
