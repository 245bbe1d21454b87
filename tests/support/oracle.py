"""Rough sets by brute force, straight from the definitions. Nothing here shares code or method with rsql."""

from collections import Counter
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

MEASURES = ("dependency", "decisions", "entropy", "granularity")


class Row(NamedTuple):
    id: int  # its place in the table as given
    values: dict[str, Any]
    decision: Any
    weight: int


def present(value):
    """NaN is one more spelling of missing."""
    return None if value != value else value


def subsets(names):
    return [subset for size in range(len(names) + 1) for subset in combinations(names, size)]


@cache
def _log2(number):
    return Decimal(number).ln() / Decimal(2).ln()


class Oracle:
    """`records` are dicts. Sets of attributes go in as any iterable, and come out as tuples in table order."""

    def __init__(self, records, conditions, decision=(), weight=None, missing="value"):
        self.conditions, self.decided, self.tolerant = tuple(conditions), bool(decision), missing == "any"
        self.rows = []
        for at, record in enumerate(records):
            values = {name: present(record[name]) for name in conditions}
            outcome = tuple(present(record[name]) for name in decision)
            count = record[weight] if weight else 1
            if count and None not in outcome and not (missing == "drop" and None in values.values()):
                self.rows.append(Row(at, values, outcome[0] if len(outcome) == 1 else outcome, count))
        self.total = self.size(self.rows)
        self.by_id = {row.id: row for row in self.rows}
        self._apart = {
            (x.id, y.id): frozenset(a for a in conditions if not self.match(x.values[a], y.values[a]))
            for x in self.rows
            for y in self.rows
        }
        self._alike, self._kept = {}, {}

    @staticmethod
    def size(rows):
        return sum(row.weight for row in rows)

    def ordered(self, attributes):
        return tuple(sorted(set(attributes), key=self.conditions.index))

    def match(self, first, second):
        return first == second or (self.tolerant and None in (first, second))

    def differ_on(self, x, y):
        return self._apart[x.id, y.id]

    def alike(self, x, attributes):
        """The block of x, or its tolerance class."""
        key = x.id, frozenset(attributes)
        if key not in self._alike:
            self._alike[key] = [y for y in self.rows if self.differ_on(x, y).isdisjoint(key[1])]
        return self._alike[key]

    def partition(self, attributes):
        return {frozenset(y.id for y in self.alike(x, attributes)) for x in self.rows}

    def counts(self, x, attributes):
        found = Counter()
        for y in self.alike(x, attributes):
            found[y.decision] += y.weight
        return found

    def members(self, decision):
        return {x.id for x in self.rows if x.decision == decision}

    def membership(self, x, concept, attributes):
        block = self.alike(x, attributes)
        return Fraction(self.size(y for y in block if y.id in concept), self.size(block))

    def lower(self, concept, attributes, beta=1):
        return [x for x in self.rows if self.membership(x, concept, attributes) >= beta]

    def upper(self, concept, attributes, beta=1):
        return [x for x in self.rows if self.membership(x, concept, attributes) > 1 - beta]

    def granularity(self, attributes):
        return Fraction(sum(x.weight * self.size(self.alike(x, attributes)) for x in self.rows), self.total**2)

    def confused(self, attributes):
        """Ordered pairs that look alike but differ in decision; with no decision, in any condition."""
        return [
            (x, y)
            for x in self.rows
            for y in self.alike(x, attributes)
            if (x.decision != y.decision if self.decided else self.differ_on(x, y))
        ]

    def value(self, measure, attributes):
        if measure == "granularity" or not self.decided:
            return Fraction(sum(x.weight * y.weight for x, y in self.confused(attributes)), self.total**2)
        amount = 0
        for x in self.rows:
            counts = self.counts(x, attributes)
            if measure == "entropy":
                amount += x.weight * Fraction(_log2(counts.total()) - _log2(counts[x.decision]))
            else:
                amount += x.weight * (len(counts) if measure == "decisions" else len(counts) == 1)
        # Rounding makes equal entropies tie, whatever the order of the sum.
        return round(amount / self.total, 22) if measure == "entropy" else Fraction(amount, self.total)

    def loss(self, measure, attributes):
        """The measure, turned so that lower is better."""
        value = self.value(measure, attributes)
        return -value if measure == "dependency" and self.decided else value

    def view(self, measure, x, attributes):
        """What the measure wants kept about one row."""
        if measure == "granularity" or not self.decided:
            return {y.id for y in self.alike(x, attributes) if not self.decided or y.decision != x.decision}
        counts = self.counts(x, attributes)
        if measure == "entropy":
            return {decision: Fraction(count, counts.total()) for decision, count in counts.items()}
        return set(counts) if measure == "decisions" else len(counts) == 1

    def preserves(self, measure, attributes, epsilon=0):
        if epsilon and self.rows:
            worst, best = self.loss(measure, ()), self.loss(measure, self.conditions)
            return worst - self.loss(measure, attributes) >= (1 - epsilon) * (worst - best)
        key = measure, frozenset(attributes)
        if key not in self._kept:
            self._kept[key] = all(
                self.view(measure, x, key[1]) == self.view(measure, x, self.conditions) for x in self.rows
            )
        return self._kept[key]

    def must_part(self, measure, x, y):
        """Whether these two rows by themselves show that any set that confuses them fails."""
        if not self.differ_on(x, y) or not self.decided:
            return bool(self.differ_on(x, y))
        if measure == "granularity":
            return x.decision != y.decision
        if measure == "entropy":
            return self.view(measure, x, self.conditions) != self.view(measure, y, self.conditions)
        for row, other in ((x, y), (y, x)):
            possible = self.counts(row, self.conditions)
            gained = {other.decision} if self.tolerant else set(self.counts(other, self.conditions))
            if gained - set(possible) and (measure == "decisions" or len(possible) == 1):
                return True
        return False

    def significance(self, measure, attributes, name):
        """Inner if `name` is among the attributes, else outer."""
        return self.loss(measure, set(attributes) - {name}) - self.loss(measure, {*attributes, name})

    def core(self, measure):
        return tuple(a for a in self.conditions if self.significance(measure, self.conditions, a) > 0)

    def is_reduct(self, measure, attributes, epsilon=0, keep=()):
        chosen = set(attributes)
        return (
            chosen >= set(keep)
            and self.preserves(measure, chosen, epsilon)
            and not any(self.preserves(measure, chosen - {a}, epsilon) for a in chosen - set(keep))
        )

    def reducts(self, measure, epsilon=0, keep=()):
        """Shortest first, then by earliest columns."""
        found = []
        for subset in subsets(self.conditions):
            fresh = set(keep) <= set(subset) and not any(set(reduct) <= set(subset) for reduct in found)
            if fresh and self.preserves(measure, subset, epsilon):
                found.append(subset)
        return found

    def least_cost(self, measure, costs, epsilon=0, keep=()):
        return min(sum(costs.get(a, 1) for a in reduct) for reduct in self.reducts(measure, epsilon, keep))

    def clauses(self, measure):
        """The least sets that cannot be left out together."""
        everything = set(self.conditions)
        vital = [set(s) for s in subsets(self.conditions) if not self.preserves(measure, everything - set(s))]
        return {self.ordered(s) for s in vital if not any(other < s for other in vital)}

    def greedy(self, measure):
        """The textbook search: the attributes in the order added, and those that are left after pruning."""
        added = list(self.core(measure))
        while not self.preserves(measure, added):
            others = [a for a in self.conditions if a not in added]
            added.append(max(others, key=lambda a: self.significance(measure, added, a)))
        left = set(added)
        for name in added:
            if self.preserves(measure, left - {name}):
                left.remove(name)
        return added, self.ordered(left)
