"""One step of hill climbing: add, change or drop the one condition that raises a rule's score most.

The score is positives / (positives + negatives + smoothing): the m-estimate of precision, with a prior of 0. Much
smoothing favours general rules, and little favours pure ones. When no change helps, the smoothing is lowered, so a rule
starts general and gets purer by steps.

A feature has too many sets of slots to try each. But a set beats the score s only if the sum over its slots of
positives - s × rows is higher than the present set's, and the set with the highest such sum is easy to find: the slots
where that is above 0 or, for a range, the run of slots with the largest sum. This is a step of Dinkelbach's method.

Arrays here are features × slots, unless they have one figure for each feature.
"""

import numpy as np
from numpy.typing import NDArray

from rsql.rules.induction.chance import value_sets_beat_chance
from rsql.rules.induction.features import Features, SlotCondition
from rsql.rules.induction.slot_counts import GrowingRule, SlotCounts

Weights = NDArray[np.float64]
Flags = NDArray[np.bool_]

LEAST_SMOOTHING = 1  # one row; with none, a pure rule of one row would score as high as one of thousands
_SMOOTHING_DIVISOR = 3  # a smaller one gives more rules between general and pure, and takes more steps
# Up to this many slots, the sets are too few for one to fit noise well. With more, a set is tested against chance.
_FEW_SLOTS = 7
_ROUNDING = 1e-9  # a score must rise by more than this share of itself, or the rise may be an error of rounding
_DROPPING_BONUS = 1e-6  # above `_ROUNDING`, so that dropping a condition at an equal score counts as a rise


class Refiner:
    def __init__(self, features: Features, max_length: int) -> None:
        self._max_length = max_length
        widths = np.array([feature.width for feature in features])
        self._slots = np.arange(widths.max())
        self.is_slot: Flags = self._slots < widths[:, None]  # false in the padding of narrower features
        self._is_ordered = np.array([feature.ordered for feature in features])
        self._is_many_valued = ~self._is_ordered & (widths > _FEW_SLOTS)

    def refine(self, rule: GrowingRule, counts: SlotCounts) -> float:
        """Changes the rule in place. Returns the weight of the positives that it then matches; 0 if no change helps."""
        positives, rows = counts.positives, counts.positives + counts.negatives
        # The rule matches the rows in the slots that it allows of any one feature, such as the first.
        is_allowed = (rule.mask[0] >> self._slots) & 1 == 0
        matched_positives, matched_rows = (positives * is_allowed)[0].sum(), (rows * is_allowed)[0].sum()
        if not matched_positives:
            return 0
        while True:
            score = matched_positives / (matched_rows + rule.smoothing)
            allowed, scores = self._best_changes(rule, positives, rows, score)
            best = int(scores.argmax())
            if scores[best] > score * (1 + _ROUNDING):
                forbidden_slots = np.flatnonzero(self.is_slot[best] & ~allowed[best]).tolist()
                rule.mask = SlotCondition(best, sum(1 << slot for slot in forbidden_slots)).put_in(rule.mask)
                return float((positives * allowed)[best].sum())
            if rule.smoothing <= LEAST_SMOOTHING:
                return 0
            rule.smoothing = max(rule.smoothing / _SMOOTHING_DIVISOR, LEAST_SMOOTHING)

    def _best_changes(
        self, rule: GrowingRule, positives: Weights, rows: Weights, score: float
    ) -> tuple[Flags, Weights]:
        """For each feature, the slots that it had best allow, and the rule's score then; 0 if it may not change."""
        gains, is_occupied = positives - score * rows, rows > 0
        allowed = _best_sets(gains, is_occupied)
        if self._is_ordered.any():
            allowed[self._is_ordered] = _best_ranges(gains[self._is_ordered], is_occupied[self._is_ordered])
        allowed &= self.is_slot
        scores = (positives * allowed).sum(axis=1) / ((rows * allowed).sum(axis=1) + rule.smoothing)
        scores[self._is_many_valued & ~value_sets_beat_chance(positives, rows, allowed)] = 0

        has_condition = np.array(rule.mask) != 0
        scores_without = positives.sum(axis=1) / (rows.sum(axis=1) + rule.smoothing) * (1 + _DROPPING_BONUS)
        is_dropped = has_condition & (scores_without >= scores)
        allowed[is_dropped], scores[is_dropped] = self.is_slot[is_dropped], scores_without[is_dropped]

        if has_condition.sum() >= self._max_length:
            scores[~has_condition] = 0
        if rule.fixed_feature is not None:
            scores[rule.fixed_feature] = 0
        return allowed, scores


def _best_sets(gains: Weights, is_occupied: Flags) -> Flags:
    """The slots that gain. Those that no row is in go with the majority, which keeps the condition short."""
    is_gaining = gains > 0
    most_gain = 2 * is_gaining.sum(axis=1, keepdims=True) > is_occupied.sum(axis=1, keepdims=True)
    allowed: Flags = is_gaining | (~is_occupied & most_gain)
    return allowed


def _best_ranges(gains: Weights, is_occupied: Flags) -> Flags:
    """The run of values with the highest total gain; or slot 0, missing, alone, if that gains more."""
    slots = np.arange(gains.shape[1])
    is_value = slots > 0
    # A run's gain is the rise of the running total, so the best that ends at a slot starts after the lowest total yet.
    totals = np.cumsum(gains, axis=1)
    best_ending_at = totals - np.minimum.accumulate(totals, axis=1)
    last = best_ending_at.argmax(axis=1, keepdims=True)
    before_first = np.where(slots <= last, totals, np.inf).argmin(axis=1, keepdims=True)
    is_below, is_above = is_value & (slots <= before_first), slots > last
    allowed = is_value & ~is_below & ~is_above
    # A bound with no rows beyond it is needless.
    for is_beyond in (is_below, is_above):
        allowed |= is_beyond & ~(is_beyond & is_occupied).any(axis=1, keepdims=True)
    missing_is_best = gains[:, :1] > best_ending_at.max(axis=1, keepdims=True)
    return np.where(missing_is_best, ~is_value, allowed)
