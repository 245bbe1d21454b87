"""Grows candidate rules for a list, by hill climbing from many starts at once.

The starts are shared out among the classes, by how many rows of each the list so far gets wrong. A rule starts with no
condition, with one that is drawn at random, or as a copy of a rule of the list. Then all take steps together: one query
counts the rows for every rule (slot_counts.py), and each makes its best change (refinement.py). Every rule on the way
is a candidate, so the selection can choose between the general and the pure forms of one rule.
"""

import math
import random
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsql.coded.table import CodedTable
from rsql.rules.induction.chance import condition_bits
from rsql.rules.induction.features import Features, MaskRule, SlotCondition
from rsql.rules.induction.refinement import LEAST_SMOOTHING, Refiner
from rsql.rules.induction.selection import RuleList
from rsql.rules.induction.slot_counts import (
    ERRORS,
    UNCOVERED,
    WHOLE_CLASS,
    ClassifiedRows,
    GrowingRule,
    RowWeights,
    SlotCounts,
)

# More starts find more rules in a round, but each step's query crosses the sample with all of them.
STARTS = 24
_MOST_GOALS = 2 * STARTS  # so many of the largest goals get a start even if the draw gave them none
_MOST_REVISIONS = STARTS // 2  # of the list's own rules
_PAIR_STARTS = 3  # for each goal; a pair shows from any of its values, so a few are enough
_MOST_STEPS = 10  # each is a query, and adds at most one condition; a longer rule can come from revising this one
_FIXED_STEPS = 2  # a first condition may help only with others, so for so many steps it cannot be undone

# Smoothing is drawn from a wide range, since it is not known beforehand how general the best rule is.
_START_SMOOTHINGS = (3, 1, 0.3)  # times the weight of all the goal's positives
_REVISION_SMOOTHINGS = (0.3, 0.03, 0.003)  # times the size of the class; lower, since the rule is already pure
_REVISION_EXTRA_SMOOTHING = 2  # rows, which keeps it above the least for a small class

# Rules for the default class are of use only if another default would then do better. So that goal counts as no more
# rows than such a change could save: the list's errors, and this many for each of its rules.
_ROWS_PER_RULE_SAVED = 10
_RANGE_REACH = 8  # a first condition on an ordered feature also allows 1 in so many of its slots, on either side
_LEAST_ODDS = 1e-9  # of a slot's being drawn, so that there is one to draw even if none has positives
_LEAST_SHARE_PAID = 1 / 2  # of its conditions' bits; a little below the discount that the selection gives them


class _Goal(NamedTuple):
    """What a rule is grown for."""

    decision: int
    weights: RowWeights


class Grower:
    def __init__(
        self,
        features: Features,
        rows: CodedTable,
        *,
        pair_conditions: Sequence[SlotCondition],
        max_length: int,
        seed: int,
    ) -> None:
        """`rows` are one-hot."""
        self._features, self._rows, self._pair_conditions = features, rows, pair_conditions
        self._refiner, self._random = Refiner(features, max_length), random.Random(seed)
        self._sizes = rows.class_sizes()

    def grow(self, current: RuleList, bits_per_error: float) -> list[MaskRule]:
        """Candidates that may improve the `current` list."""
        with self._rows.backend.scope():
            classified = ClassifiedRows(self._features, self._rows, current.rules, current.default)
            starts = self._new_rules(classified, self._goal_sizes(classified, current))
            return self._climb(classified, [*starts, *self._revisions(current)], bits_per_error)

    def _goal_sizes(self, classified: ClassifiedRows, current: RuleList) -> Counter[_Goal]:
        """For each goal, about how many rows stand to gain from it."""
        sizes: Counter[_Goal] = Counter()
        for decision, by_default, is_right, size in classified.outcomes():
            if is_right:
                if by_default:
                    most_saved = int(current.errors) + _ROWS_PER_RULE_SAVED * len(current.rules)
                    sizes[_Goal(decision, WHOLE_CLASS)] += min(size, most_saved)
            elif not current.rules:
                sizes[_Goal(decision, WHOLE_CLASS)] += size
            else:
                sizes[_Goal(decision, ERRORS)] += size
                if by_default:
                    sizes[_Goal(decision, UNCOVERED)] += size
        return sizes

    def _starts_per_goal(self, sizes: Counter[_Goal]) -> Counter[_Goal]:
        # By the square root, so that a large class does not take them all.
        odds = [math.sqrt(size) for size in sizes.values()]
        starts = Counter(self._random.choices(list(sizes), odds, k=STARTS))
        starts.update([goal for goal, _ in sizes.most_common(_MOST_GOALS) if goal not in starts])
        return starts

    def _new_rules(self, classified: ClassifiedRows, goal_sizes: Counter[_Goal]) -> list[GrowingRule]:
        """For each goal, one rule with no condition, and its other starts with one condition each."""
        if not goal_sizes:
            return []
        starts, no_conditions = self._starts_per_goal(goal_sizes), self._features.no_conditions
        empty_rules = [GrowingRule(goal.decision, no_conditions, goal.weights) for goal in starts]
        others = []
        for empty, count, counts in zip(empty_rules, starts.values(), classified.slot_counts(empty_rules), strict=True):
            # Each row is in one slot of any feature, so the first feature's slots add up to all the positives.
            empty.smoothing = max(counts.positives[0].sum(), LEAST_SMOOTHING)
            drawn = self._draw_conditions(counts, count - 1)
            of_pair = self._random.sample(self._pair_conditions, min(len(self._pair_conditions), _PAIR_STARTS))
            for condition in (*drawn, *of_pair):
                mask = condition.put_in(no_conditions)
                smoothing = empty.smoothing * self._random.choice(_START_SMOOTHINGS)
                others.append(
                    GrowingRule(empty.decision, mask, empty.weights, smoothing, fixed_feature=condition.feature)
                )
        return [*empty_rules, *others]

    def _draw_conditions(self, counts: SlotCounts, most: int) -> list[SlotCondition]:
        """Conditions around slots that are drawn in proportion to their positives times their precision."""
        rows = counts.positives + counts.negatives
        leaves_some_out = rows < rows[0].sum()
        odds = counts.positives**2 / np.maximum(rows, 1) * leaves_some_out + _LEAST_ODDS * self._refiner.is_slot
        drawn = self._random.choices(range(odds.size), np.ravel(odds).tolist(), k=most)
        return [self._condition_around(*divmod(place, odds.shape[1])) for place in dict.fromkeys(drawn)]

    def _condition_around(self, at: int, slot: int) -> SlotCondition:
        """Allows one slot of a feature or, if that is an ordered value, a range around it."""
        feature = self._features[at]
        if not feature.ordered or slot == 0:
            return SlotCondition(at, feature.all_but([slot]))
        reach = feature.width // _RANGE_REACH
        return SlotCondition(at, feature.all_but(range(max(slot - reach, 1), slot + reach + 1)))

    def _revisions(self, current: RuleList) -> list[GrowingRule]:
        """Copies of some of the list's rules, which may do better now that the others are there."""
        numbered = list(enumerate(current.rules))
        revisions = []
        for number, (decision, mask) in self._random.sample(numbered, min(len(numbered), _MOST_REVISIONS)):
            smoothing = self._sizes[decision] * self._random.choice(_REVISION_SMOOTHINGS) + _REVISION_EXTRA_SMOOTHING
            revisions.append(GrowingRule(decision, mask, ERRORS, smoothing, replaces=number))
        return revisions

    def _climb(self, classified: ClassifiedRows, growing: list[GrowingRule], bits_per_error: float) -> list[MaskRule]:
        """Every rule on the way. One stops when no change helps, or when it comes to where another has been."""
        visited = dict.fromkeys(each.rule for each in growing if any(each.mask))
        for step in range(_MOST_STEPS):
            if not growing:
                break
            still_growing = []
            for each, counts in zip(growing, classified.slot_counts(growing), strict=True):
                if step >= _FIXED_STEPS:
                    each.fixed_feature = None
                positives = self._refiner.refine(each, counts)
                if not positives or each.rule in visited:
                    continue
                visited[each.rule] = None
                # A rule that matches too few rows to pay for itself would only come to match fewer.
                if positives * bits_per_error > _LEAST_SHARE_PAID * condition_bits(self._features, each.mask):
                    still_growing.append(each)
            growing = still_growing
        return list(visited)
