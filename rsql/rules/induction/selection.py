"""Chooses a decision list from a pool of candidates: the one with the shortest description (see chance.py).

Rules are always tried in order of confidence, so a list is just a set of rules and a default. The search is greedy.
It adds the rule that saves most bits while any saves some, and then drops those that later ones have made needless.
It does so from the last round's list, and from no rules with each of a few defaults.
"""

import heapq
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rsql.rules.induction.features import MaskRule
from rsql.rules.induction.pool import RulePool

# The bits that an error costs depend on how many there are. The first pass guesses that, and the second knows it.
_PASSES = 2
_GUESSED_SHARE_OF_ERRORS = 1 / 2  # of the last list's: midway between no progress and no errors


class RuleList(NamedTuple):
    rules: list[MaskRule]  # in the order in which they are tried
    default: int
    errors: float
    bits: float  # the length of its description: the rules, and the errors


def select_lists(pool: RulePool, last: RuleList, defaults: Iterable[int]) -> list[RuleList]:
    """The list that the search comes to from each start. The pool must have the rules of the `last` list."""
    bits_per_error = pool.error_cost.per_error(last.errors * _GUESSED_SHARE_OF_ERRORS)
    starts = [(last.rules, last.default), *(([], default) for default in defaults)]
    return [ListBuilder(pool, rules, default).optimized(bits_per_error) for rules, default in starts]


class ListBuilder:
    """A list of a pool's candidates, which knows what adding or dropping a rule would change.

    For each group of rows it keeps the rank of the first rule that matches, and the weight that this rule gets right.
    It keeps the same for the second, which would decide if the first were dropped. The default ranks after every rule.
    """

    def __init__(self, pool: RulePool, rules: Iterable[MaskRule], default: int) -> None:
        self._pool, self._default, self._default_rank = pool, default, len(pool.candidates)
        self._start_with(pool.numbers[rule] for rule in rules)

    def _start_with(self, numbers: Iterable[int]) -> None:
        pool = self._pool
        self._chosen: list[int] = []
        self._first_rank = np.full(len(pool.weights), self._default_rank)
        self._first_right = pool.weights * (pool.decisions == self._default)
        self._second_rank, self._second_right = self._first_rank.copy(), self._first_right.copy()
        for number in self._in_order(numbers):
            self.add(number)

    def _in_order(self, numbers: Iterable[int]) -> list[int]:
        return sorted(numbers, key=lambda number: self._pool.rank[number])

    @property
    def errors(self) -> float:
        return float(self._pool.total - self._first_right.sum())

    def add(self, number: int) -> None:
        groups, rank, right = self._pool.matches[number], self._pool.rank[number], self._pool.right[number]
        is_first = rank < self._first_rank[groups]
        is_second = ~is_first & (rank < self._second_rank[groups])
        first_in, second_in = groups[is_first], groups[is_second]
        self._second_rank[first_in] = self._first_rank[first_in]
        self._second_right[first_in] = self._first_right[first_in]
        self._first_rank[first_in], self._first_right[first_in] = rank, right[is_first]
        self._second_rank[second_in], self._second_right[second_in] = rank, right[is_second]
        self._chosen.append(number)

    def errors_saved_by(self, number: int) -> float:
        """If this candidate were added."""
        groups = self._pool.matches[number]
        would_decide = self._pool.rank[number] < self._first_rank[groups]
        return float((self._pool.right[number] - self._first_right[groups]) @ would_decide)

    def optimized(self, bits_per_error: float) -> RuleList:
        for _ in range(_PASSES):
            self._add_rules(bits_per_error)
            bits_per_error = self._pool.error_cost.per_error(self.errors)
            self._drop_rules(bits_per_error)
        return self.result()

    def _add_rules(self, bits_per_error: float) -> None:
        """Lazy greedy: what a rule saves seldom rises as others are added, so only the best is scored again."""

        def scored(number: int) -> tuple[float, int]:
            """The bits that the candidate would add to the description, and its number."""
            return self._pool.bits[number] - bits_per_error * self.errors_saved_by(number), number

        heap = sorted(map(scored, self._pool.eligible))
        while heap and heap[0][0] < 0:
            _, number = heapq.heappop(heap)
            added_bits, _ = rescored = scored(number)
            if added_bits < 0 and (not heap or rescored <= heap[0]):
                self.add(number)
            else:
                heapq.heappush(heap, rescored)

    def _drop_rules(self, bits_per_error: float) -> None:
        """Drops the rule that saves the fewest bits, until each saves some."""
        pool = self._pool
        while self._chosen:
            saved_in_group = self._first_right - self._second_right
            saved_by_rank = np.bincount(self._first_rank, saved_in_group, minlength=self._default_rank + 1)
            saved_bits, weakest = min(
                (bits_per_error * saved_by_rank[pool.rank[number]] - pool.bits[number], number)
                for number in self._chosen
            )
            if saved_bits > 0:
                return
            self._start_with([number for number in self._chosen if number != weakest])

    def result(self) -> RuleList:
        pool = self._pool
        rules = [pool.candidates[number] for number in self._in_order(self._chosen)]
        bits = pool.error_cost.bits(self.errors) + math.fsum(pool.bits[number] for number in self._chosen)
        return RuleList(rules, self._default, self.errors, bits)
