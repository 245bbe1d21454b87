"""Rules that describe the default class.

The shortest list seldom has a rule for its default class, since such a rule saves no errors. But a reader wants to see
what that class looks like. So a few short rules that cover much of it are added at the end, if they add no errors.
"""

import numpy as np
from numpy.typing import NDArray

from rsql.rules.induction.features import MaskRule
from rsql.rules.induction.pool import RulePool
from rsql.rules.induction.selection import ListBuilder, RuleList

_MOST_SHOWN = 2  # they predict nothing new, so they must not crowd the list
_MOST_KEPT = 10  # from round to round; more than are shown, since some will overlap or add errors

# A rule's score is the share of its class that it covers, less these charges.
_FALSE_POSITIVE_CHARGE = 2  # times the share of other rows that it covers; misleading is worse than incomplete
_CONDITION_CHARGE = 0.05  # so a condition must earn a twentieth of the class
_LEAST_SCORE = 0.1  # a rule for less than a tenth of a class does not describe it


def best_descriptions(pool: RulePool, decision: int) -> list[MaskRule]:
    """The candidates that are worth keeping in the pool, in case this class ends as the default."""
    best_first = sorted(_eligible_for(pool, decision), key=lambda number: _score(pool, number), reverse=True)
    return [pool.candidates[number] for number in best_first[:_MOST_KEPT]]


def with_default_described(pool: RulePool, chosen: RuleList) -> RuleList:
    builder = ListBuilder(pool, chosen.rules, chosen.default)
    already_shown = sum(rule.decision == chosen.default for rule in chosen.rules)
    for _ in range(_MOST_SHOWN - already_shown):
        is_uncovered = builder.is_uncovered
        harmless = [number for number in _eligible_for(pool, chosen.default) if builder.errors_saved_by(number) >= 0]
        scores = {number: _score(pool, number, is_uncovered) for number in harmless}
        if max(scores.values(), default=0) < _LEAST_SCORE:
            break
        builder.add(max(scores, key=lambda number: scores[number]))
    return builder.result()


def _eligible_for(pool: RulePool, decision: int) -> list[int]:
    return [number for number in pool.eligible if pool.candidates[number].decision == decision]


def _score(pool: RulePool, number: int, is_uncovered: NDArray[np.bool_] | None = None) -> float:
    """With `is_uncovered`, a flag for each group, the rule gets no credit for rows that other rules cover."""
    (decision, mask), support = pool.candidates[number], pool.support[number]
    class_size = pool.class_sizes[decision]
    covered = support if is_uncovered is None else pool.right[number][is_uncovered[pool.matches[number]]].sum()
    # A row is taken off for each of the rule's bits, so that a rule on a few rows of a small class scores nothing.
    coverage = (covered - pool.bits[number]) / class_size
    false_positive_rate = (pool.matched[number] - support) / max(pool.total - class_size, 1)
    conditions = sum(1 for forbidden in mask if forbidden)
    return float(coverage - _FALSE_POSITIVE_CHARGE * false_positive_rate - _CONDITION_CHARGE * conditions)
