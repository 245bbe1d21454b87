"""The area under the ROC curve: how often a row of a class outscores a row of another, with ties as half.

It is Mann and Whitney's statistic, so it needs only the rows of each kind at each score. It is taken within each fold
and then averaged, because the folds' scores are on different scales: pooled, a model with no rule would not get 0.5.
With several classes it is the mean of each against the rest.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

_DEVIATIONS = 2  # guessing scores this far above 0.5 about once in forty times


class Ranking(NamedTuple):
    """How one fold's scores order the rows of one class, the cases, among the others."""

    cases: float
    others: float
    pairs_in_order: float
    ties: float  # the sum of the cubes of the numbers of rows at each score

    @classmethod
    def of(cls, rising: Iterable[Sequence[int]]) -> "Ranking":
        """From the cases and the others at each score."""
        cases = others = doubled = ties = 0
        for own, other in rising:
            doubled += own * (2 * others + other)
            cases, others, ties = cases + own, others + other, ties + (own + other) ** 3
        return cls(cases, others, doubled / 2, ties)

    @property
    def auc(self) -> float:
        return self.pairs_in_order / (self.cases * self.others)

    @property
    def chance_variance(self) -> float:
        """Of the AUC, over all shuffles of the decision."""
        rows = self.cases + self.others
        return max(rows**3 - self.ties, 0) / (12 * self.cases * self.others * rows * (rows - 1))


def mean_auc(folds: Sequence[Mapping[Any, Ranking]], copies: int) -> tuple[float, bool] | None:
    """The AUC, and whether it is clearly above guessing. None if no fold has two classes."""
    by_class: dict[Any, list[Ranking]] = {}
    for fold in folds:
        for decision, ranking in fold.items():
            if ranking.cases and ranking.others:
                by_class.setdefault(decision, []).append(ranking)
    if not by_class:
        return None
    auc = fmean(fmean(ranking.auc for ranking in own) for own in by_class.values())
    # Copies add rows but no evidence. A chance likeness between two folds counts twice, as each trains for the other.
    repeats = copies * min(len(folds), 2)
    # The classes' AUCs move together, so their deviations do not average out.
    deviation = fmean(math.sqrt(repeats * sum(r.chance_variance for r in own)) / len(own) for own in by_class.values())
    return auc, auc > 0.5 + _DEVIATIONS * deviation
