"""What a list is learned from: a sample of the rows, on the columns that are worth trying, within the user's limits.

Each column is tested alone against chance, and the strongest are kept. Hill climbing adds one condition at a time, so
it would miss two columns that matter only together, as in an exclusive or. The best such pair is looked for apart, and
some rules are made to start with a condition on it.
"""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from rsql.coded.attribute_sets import EMPTY, AttributeSet, each_alone
from rsql.coded.encoding import Encoding
from rsql.coded.table import CodedTable
from rsql.prepare.bins import Bins
from rsql.prepare.table import Prepared
from rsql.rules.induction.features import Features, SlotCondition
from rsql.sampling.chance import critical_z, signals
from rsql.sampling.copies import as_observations
from rsql.sampling.sampler import Sampler
from rsql.sampling.steering import best_pair

# Every step of hill climbing reads each sampled row, for each feature of each rule. These two bound that work.
_SAMPLE_ROWS, MOST_ATTRIBUTES = 25_000, 60
_LEVEL = 0.01  # the chance that any irrelevant attribute is taken to matter alone
# An attribute with a longer code needs several features. It is slow to search and easy to overfit.
_FEW_VALUES_BITS = 6


class RuleLimits(NamedTuple):
    max_length: int
    min_support: float
    min_confidence: float

    def on_sample(self, share: float) -> RuleLimits:
        """The same limits, for a sample that holds this share of the rows that can support a rule."""
        return self._replace(min_support=self.min_support * share)

    def allow(self, support: int, matches: int) -> bool:
        return support >= max(self.min_support, 1) and support / matches >= self.min_confidence


class TrainingSample(NamedTuple):
    rows: CodedTable
    sizes: Counter[int]  # of the classes, in the sample
    features: Features
    pair_conditions: list[SlotCondition]  # first conditions on the attributes that matter only together
    has_signal: bool  # whether any attribute, or pair of them, is related to the decision beyond chance
    has_copies: bool  # whether the table has copies of rows, which the sample counts once

    @classmethod
    def draw(cls, encoding: Encoding, coarse: Prepared, seed: int) -> TrainingSample:
        """`coarse` has the bins from before they were cut finer."""
        sampler = Sampler(encoding.table, _SAMPLE_ROWS, seed)
        observations = as_observations(sampler.rows)
        if has_copies := observations is not sampler.rows:
            sampler = Sampler(observations, _SAMPLE_ROWS, seed)
        attributes, pair, has_signal = _screen(sampler)
        features = Features(encoding, sampler.rows, attributes)
        conditions = [
            condition
            for attribute in pair
            for condition in _each_value(features, attribute, coarse.conditions[attribute].bins)
        ]
        return cls(sampler.rows, sampler.rows.class_sizes(), features, conditions, has_signal, has_copies)

    def allows_rules(self, limits: RuleLimits) -> bool:
        """Whether there are classes to tell apart, and conditions to do it with."""
        return len(self.sizes) > 1 and len(self.features) > 0 and limits.max_length > 0


def _screen(sampler: Sampler) -> tuple[AttributeSet, AttributeSet, bool]:
    """The attributes worth growing rules on; two that matter only together, or none; and whether any matters."""
    table = sampler.table
    if not table.width:
        return EMPTY, EMPTY, False
    z = [signal.z for signal in signals(sampler.rows, EMPTY, each_alone(table.everything))]
    critical = critical_z(_LEVEL, table.width)
    insignificant = AttributeSet.of(attribute for attribute in table.everything if z[attribute] < critical)
    pair = best_pair(sampler, EMPTY, insignificant)
    many_valued = AttributeSet.of(at for at, field in enumerate(table.layout.fields) if field.width > _FEW_VALUES_BITS)
    eligible = table.everything - (many_valued & insignificant)
    strongest = sorted(eligible, key=lambda attribute: -z[attribute])[:MOST_ATTRIBUTES]
    return AttributeSet.of(strongest) | pair, pair, bool(pair) or insignificant != table.everything


def _each_value(features: Features, attribute: int, coarse: Bins | None) -> list[SlotCondition]:
    """A condition for each of an attribute's values or, if it is binned, for each of its `coarse` bins."""
    fine = features.encoding.books[attribute].attribute.bins
    conditions = []
    for at, feature in enumerate(features):
        if feature.attribute != attribute:
            continue
        edges: Sequence[int] = range(feature.width + 1)
        if fine and coarse and feature.ordered:
            # Slot 0 is missing and slot 1 is below every cut, so the bin above cut i has slot i + 2.
            edges = [1, *(bisect_left(fine.cuts, cut) + 2 for cut in coarse.cuts), feature.width]
        conditions += [SlotCondition(at, feature.all_but(range(start, end))) for start, end in pairwise(edges)]
    return conditions
