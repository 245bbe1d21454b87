"""Chooses among candidate rules by minimum description length, from counts of who matches what."""

import heapq
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsql.coded.layout import WORD_BITS
from rsql.coded.table import CodedTable
from rsql.rules.induction.features import Features, Mask
from rsql.rules.models.ranking import precedence

Candidate = tuple[int, Mask]  # a decision, and the rule's mask

# Conditions overlap, so a rule can be named in fewer bits than a plain listing of them takes.
_BIT_PRICE = 0.65
_RULE_BITS = 2
_FEWER_ERRORS = 0.9  # than guessing the rule's decision for every row
_TELLING = 0.1  # the least that a rule shown only for the reader must tell


class Choice(NamedTuple):
    rules: list[Candidate]  # in the order in which they are tried
    default: int
    errors: float
    bits: float


class Pool:
    """Rows are grouped in SQL by decision and by the set of candidates that they match."""

    def __init__(
        self,
        features: Features,
        rows: CodedTable,
        candidates: Sequence[Candidate],
        min_support: float,
        min_confidence: float,
    ) -> None:
        self.candidates = candidates
        numbers = range(len(candidates))
        rules = features.constants(
            [mask for _, mask in candidates],
            part=[number // WORD_BITS for number in numbers],
            flag=[1 << number % WORD_BITS for number in numbers],
        )
        parts = [f"p{at}" for at in range(-(-len(candidates) // WORD_BITS))]
        sums = ", ".join(
            f"CAST(SUM(CASE WHEN part = {at} THEN flag ELSE 0 END) AS BIGINT) AS {p}" for at, p in enumerate(parts)
        )
        matched = (
            f"SELECT d, w, {sums} FROM {rows.relation} AS t CROSS JOIN {rules} WHERE {features.violations} = 0 "
            f"GROUP BY {', '.join(features.layout.words)}, d, w"
        )
        found = rows.backend.query(
            f"SELECT d, CAST(SUM(w) AS BIGINT), {', '.join(parts)} FROM ({matched}) AS t GROUP BY d, {', '.join(parts)}"
        )
        table = np.array(found, dtype=np.int64)
        self.decisions, self.weights = table[:, 0], table[:, 1].astype(float)
        flags = np.ascontiguousarray(table[:, 2:].T)
        self.matches = [np.flatnonzero(flags[n // WORD_BITS] >> n % WORD_BITS & 1) for n in numbers]
        # What each candidate would get right, for each group that it matches.
        self.hits = [
            self.weights[m] * (self.decisions[m] == d) for m, (d, _) in zip(self.matches, candidates, strict=True)
        ]
        self.support = np.array([hits.sum() for hits in self.hits])
        sizes = np.array([self.weights[m].sum() for m in self.matches])
        self.rank = np.argsort(sorted(numbers, key=lambda n: precedence(int(self.support[n]), int(sizes[n]))))
        self.prices = [_BIT_PRICE * features.bits(mask) + _RULE_BITS for _, mask in candidates]
        _, classes = np.unique(self.decisions, return_inverse=True)
        self.total, self.classes = self.weights.sum(), classes.max() + 1
        shares = {int(d): self.weights[self.decisions == d].sum() / self.total for d in np.unique(self.decisions)}

        # When one class dominates, errors gather in a few risky places, where they are cheaper to list.
        self.contested = self.total * min(1, math.sqrt(2 * (1 - max(shares.values()))))

        def stands_alone(number: int) -> bool:
            """Its decision is its rows' commonest, and clearly commoner than elsewhere, whatever other rules do."""
            matches, (decision, mask) = self.matches[number], candidates[number]
            commonest = np.bincount(classes[matches], self.weights[matches]).max(initial=1)
            bar = max(min_confidence, 1 - _FEWER_ERRORS * (1 - shares.get(decision, 0)))
            return any(mask) and bool(self.support[number] >= max(min_support, bar * sizes[number], commonest))

        self.usable = list(filter(stands_alone, numbers))

    def error_bits(self, errors: float) -> float:
        """The bits that list the rows that the rules get wrong, and their decisions."""
        rows = self.contested
        few = min(errors, rows / 3)  # past a third, each further error costs a bit
        which = (math.lgamma(rows + 1) - math.lgamma(few + 1) - math.lgamma(rows - few + 1)) / math.log(2)
        return which + errors - few + errors * math.log2(max(self.classes - 1, 1))

    def per_error(self, errors: float) -> float:
        return max(self.error_bits(errors + 1) - self.error_bits(errors), 1)

    def best(self, earlier: Choice, defaults: Iterable[int]) -> tuple[Choice, list[Candidate]]:
        """The best of mending the earlier choice and of starting afresh with each default; and all their rules."""
        per_error = self.per_error(earlier.errors / 2)
        place = {candidate: number for number, candidate in enumerate(self.candidates)}
        tries = [([place[rule] for rule in earlier.rules], earlier.default), *(([], d) for d in defaults)]
        choices = [_List(self, start, default).improved(per_error) for start, default in tries]
        return min(choices, key=lambda choice: choice.bits), [rule for choice in choices for rule in choice.rules]

    def _telling(self, number: int, counted: NDArray[np.bool_] | bool = True) -> float:
        """The share of its class that a rule covers in the `counted` groups, less twice the share of the others."""
        matches, hits = self.matches[number], self.hits[number]
        size = self.weights[self.decisions == self.candidates[number][0]].sum()
        strays = (self.weights[matches].sum() - hits.sum()) / max(self.total - size, 1)
        length = _TELLING / 2 * sum(map(bool, self.candidates[number][1]))
        return float(((hits * counted).sum() - self.prices[number]) / size - 2 * strays - length)

    def broadest(self, decision: int) -> list[Candidate]:
        own = [number for number in self.usable if self.candidates[number][0] == decision]
        return [self.candidates[number] for number in sorted(own, key=self._telling, reverse=True)[:10]]

    def illustrated(self, choice: Choice, most: int) -> Choice:
        """With a few broad rules for the default class, where they cost no accuracy. Readers want to see them."""
        chosen = _List(self, [self.candidates.index(rule) for rule in choice.rules], choice.default)
        for _ in range(most - sum(decision == choice.default for decision, _ in choice.rules)):
            uncovered = chosen.decider == len(self.candidates)
            worth = {
                number: self._telling(number, uncovered[self.matches[number]])
                for number in self.usable
                if self.candidates[number][0] == choice.default and chosen.gain(number) >= 0
            }
            if max(worth.values(), default=0) < _TELLING:
                break
            chosen.add(max(worth, key=worth.__getitem__))
        return chosen.choice()


class _List:
    """Rules tried in order of precedence, then a default."""

    def __init__(self, pool: Pool, chosen: list[int], default: int) -> None:
        self.pool, self.default = pool, default
        self._reset(chosen)

    def _reset(self, chosen: Iterable[int]) -> None:
        pool = self.pool
        self.chosen: list[int] = []
        self.decider = np.full(len(pool.weights), len(pool.candidates))
        self.right = pool.weights * (pool.decisions == self.default)
        self.fallback = self.right.copy()  # what would be right without each group's deciding rule
        self.second = self.decider.copy()
        for number in sorted(chosen, key=lambda n: pool.rank[n]):
            self.add(number)

    def add(self, number: int) -> None:
        matches, rank, hits = self.pool.matches[number], self.pool.rank[number], self.pool.hits[number]
        wins = rank < self.decider[matches]
        runs_up = ~wins & (rank < self.second[matches])
        won, second = matches[wins], matches[runs_up]
        self.second[won], self.fallback[won] = self.decider[won], self.right[won]
        self.decider[won], self.right[won] = rank, hits[wins]
        self.second[second], self.fallback[second] = rank, hits[runs_up]
        self.chosen.append(number)

    def gain(self, number: int) -> float:
        matches = self.pool.matches[number]
        return float((self.pool.hits[number] - self.right[matches]) @ (self.pool.rank[number] < self.decider[matches]))

    def improved(self, per_error: float) -> Choice:
        for _ in range(2):
            self._add_worthwhile(per_error)
            errors = self.pool.total - self.right.sum()
            per_error = self.pool.per_error(errors)
            self._drop_worthless(per_error)
        return self.choice()

    def _add_worthwhile(self, per_error: float) -> None:
        """Greedy, and lazy: a gain seldom rises, so only the leader is scored again."""

        def entry(number: int) -> tuple[float, int]:
            return self.pool.prices[number] - per_error * self.gain(number), number

        queue = sorted(map(entry, self.pool.usable))
        while queue and queue[0][0] < 0:
            fresh = entry(heapq.heappop(queue)[1])
            if fresh[0] < 0 and (not queue or fresh <= queue[0]):
                self.add(fresh[1])
            else:
                heapq.heappush(queue, fresh)

    def _drop_worthless(self, per_error: float) -> None:
        pool = self.pool
        while self.chosen:
            saved = np.bincount(self.decider, self.right - self.fallback, len(pool.candidates) + 1)
            worth, weakest = min((per_error * saved[pool.rank[n]] - pool.prices[n], n) for n in self.chosen)
            if worth > 0:
                return
            self._reset([number for number in self.chosen if number != weakest])

    def choice(self) -> Choice:
        pool = self.pool
        errors = float(pool.total - self.right.sum())
        bits = pool.error_bits(errors) + math.fsum(pool.prices[number] for number in self.chosen)
        return Choice(
            [pool.candidates[n] for n in sorted(self.chosen, key=lambda n: pool.rank[n])],
            self.default,
            errors,
            bits,
        )
