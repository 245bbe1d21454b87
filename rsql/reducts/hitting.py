"""Hitting sets: sets of attributes that have at least one attribute of every clause. Nothing here touches a table.

The reducts are the minimal hitting sets, and there can be hundreds of thousands. For speed, this module works on bare
`Bits`, not on `AttributeSet`. It uses them in two ways: bit i stands for attribute i, or for the i-th of a list of
clauses or sets. `transposed` goes from the first to the second, after which one AND asks about a whole list at once.
"""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from rsql.coded.attribute_sets import set_bits

Bits = int

_NODES_PER_TICK = 256  # seldom enough that reading the clock costs nothing
# How many clauses a node looks at to choose its branches. Looking costs about as much as a needless branch does.
_CLAUSES_TO_COMPARE = 8
_CLAUSES_TO_INTERSECT = 40  # more for the last attribute, where each clause rules options out


def _all(count: int) -> Bits:
    return (1 << count) - 1


def first(bits: Bits) -> int:
    """The position of the lowest bit that is set."""
    return (bits & -bits).bit_length() - 1


def transposed(sets: Sequence[Bits], width: int) -> list[Bits]:
    """For each attribute, which of the sets contain it."""
    if not sets:
        return [0] * width
    # As text, one column of the matrix is a slice with a stride.
    text = "".join(format(bits, f"0{width}b") for bits in reversed(sets))
    return [int(text[width - 1 - attribute :: width], 2) for attribute in range(width)]


def most_frequent(clauses: Iterable[Bits]) -> Bits:
    """The attributes that are in the most clauses."""
    # All attributes are counted at once, in binary: digits[k] has the attributes whose count has bit k set.
    digits: list[Bits] = []
    for carry in clauses:
        for place, digit in enumerate(digits):
            digits[place], carry = digit ^ carry, digit & carry
            if not carry:
                break
        else:
            digits.append(carry)
    # From the highest digit down, keep those that have it, if any does.
    best = digits[-1]
    for digit in reversed(digits):
        best = best & digit or best
    return best


def minimal(clauses: Collection[Bits]) -> list[Bits]:
    """The clauses that contain no other, shortest first. The rest say nothing more."""
    ordered = sorted(clauses, key=lambda clause: (clause.bit_count(), clause))
    clauses_with = transposed(ordered, max([1, *map(int.bit_length, ordered)]))
    kept, remaining = [], _all(len(ordered))
    while remaining:
        shortest = remaining & -remaining
        kept.append(ordered[shortest.bit_length() - 1])
        supersets = remaining = remaining ^ shortest
        for attribute in set_bits(kept[-1]):
            supersets &= clauses_with[attribute]
            if not supersets:
                break
        remaining ^= supersets
    return kept


def minimal_among(sets: Sequence[Bits], clauses: Collection[Bits], width: int) -> Bits:
    """Which of the `sets` are minimal hitting sets: they hit every clause, and each member alone hits some clause."""
    sets_with = transposed(sets, width)
    good = _all(len(sets))
    sets_needing = [0] * width
    for clause in clauses:
        hit = hit_twice = 0
        for attribute in set_bits(clause):
            hit_twice |= hit & sets_with[attribute]
            hit |= sets_with[attribute]
        good &= hit
        for attribute in set_bits(clause):
            sets_needing[attribute] |= sets_with[attribute] & ~hit_twice
    for attribute in range(width):
        good &= ~sets_with[attribute] | sets_needing[attribute]
    return good


# A node of the search: the attributes chosen; their cost; for each of them, the clauses that it alone hits; the clauses
# not yet hit; and the attributes that may still be added. A plain tuple, since millions are made.
_Node = tuple[Bits, int, list[Bits], Bits, Bits]


class _Stop(Exception):
    """The search has found, or spent, as much as it may."""


class HittingSets:
    """Lists minimal hitting sets by Murakami and Uno's MMCS, with a bound on their cost.

    It searches depth first. A node takes a clause that is not yet hit, and has a branch for each of its attributes.
    Each branch forbids the attributes of the branches before it, so no set is met twice. A branch ends as soon as some
    chosen attribute no longer hits a clause alone, since no superset could then be minimal, or as soon as the clauses
    left are sure to cost too much.
    """

    def __init__(self, clauses: Sequence[Bits], costs: Sequence[int], tick: Callable[[], None]) -> None:
        """`clauses` are best given shortest first. `tick` is called now and then, and may raise."""
        self.clauses, self.costs, self.tick = clauses, costs, tick
        self.clauses_with = transposed(clauses, len(costs))
        self.all_clauses = _all(len(clauses))
        self.found: list[Bits] = []  # by the latest search, even if `tick` ended it
        self._least_cost = min(costs, default=1)

    def cost(self, attributes: Bits) -> int:
        return sum(self.costs[attribute] for attribute in set_bits(attributes))

    def within(self, bound: float, most: int, nodes: float = math.inf) -> tuple[list[Bits], bool]:
        """Up to `most` sets that cost at most `bound`, and whether there are no more. It visits at most `nodes`."""
        found = self.found = []

        def keep(attributes: Bits) -> float:
            if len(found) == most:
                raise _Stop
            found.append(attributes)
            return bound

        return found, self._search(bound, keep, nodes)

    def cheapest(self, bound: float, floor: float) -> Bits | None:
        """The cheapest set that costs at most `bound`, given that none costs less than `floor`."""
        found = self.found = []

        def keep(attributes: Bits) -> float:
            found.append(attributes)
            if self.cost(attributes) <= floor:
                raise _Stop
            return self.cost(attributes) - 1

        self._search(bound, keep, math.inf)
        return found[-1] if found else None

    def lower_bound(self, unhit: Bits = -1, allowed: Bits = -1, enough: float = math.inf) -> float:
        """The least that it costs to hit these clauses with these attributes; by default all. It stops past `enough`.

        Clauses that share no attribute each need one of their own.
        """
        unhit &= self.all_clauses
        total: float = 0
        while unhit and total <= enough:
            cheapest = math.inf
            for attribute in set_bits(self.clauses[(unhit & -unhit).bit_length() - 1] & allowed):
                unhit &= ~self.clauses_with[attribute]
                cheapest = min(cheapest, self.costs[attribute])
            total += cheapest
        return total

    def _branches(self, unhit: Bits, allowed: Bits, room_for_one: bool) -> Bits:
        """The attributes to try: those of a short clause or, if only one more fits, those in all of the first few."""
        fewest = common = allowed
        for _ in range(_CLAUSES_TO_INTERSECT if room_for_one else _CLAUSES_TO_COMPARE):
            lowest = unhit & -unhit
            options = self.clauses[lowest.bit_length() - 1] & allowed
            common &= options
            if options.bit_count() < fewest.bit_count():
                fewest = options
            unhit ^= lowest
            if not unhit or (not common if room_for_one else fewest.bit_count() < 2):
                break
        return common if room_for_one else fewest

    def _search(self, bound: float, keep: Callable[[Bits], float], most_nodes: float) -> bool:
        """Gives each set to `keep`, which returns the bound from then on. False if the search was stopped."""
        clauses_with, costs, nodes = self.clauses_with, self.costs, 0

        def children(node: _Node) -> Iterator[_Node]:
            nonlocal nodes
            chosen, spent, hit_alone, unhit, allowed = node
            nodes += 1
            if nodes % _NODES_PER_TICK == 0:
                self.tick()
            if nodes > most_nodes:
                raise _Stop
            room_for_one = bound - spent < 2 * self._least_cost
            if (
                not room_for_one
                and bound < math.inf
                and spent + self.lower_bound(unhit, allowed, bound - spent) > bound
            ):
                return
            order: Iterable[int] = set_bits(self._branches(unhit, allowed, room_for_one))
            if bound < math.inf:
                # The most clauses for the cost first, which finds cheap sets early. A cost may be 0.
                order = sorted(order, key=lambda a: -(clauses_with[a] & unhit).bit_count() / (costs[a] + 1e-9))
            for attribute in order:
                allowed &= ~(1 << attribute)
                if spent + costs[attribute] > bound:
                    continue
                missed = ~clauses_with[attribute]
                still_alone = [clauses & missed for clauses in hit_alone]
                if all(still_alone):
                    still_alone.append(unhit & ~missed)
                    yield chosen | 1 << attribute, spent + costs[attribute], still_alone, unhit & missed, allowed

        # A stack in place of recursion, since a wide table's reducts can be thousands of attributes deep.
        root: _Node = 0, 0, [], self.all_clauses, _all(len(costs))
        stack: list[Iterator[_Node]] = [iter([root])] if bound >= 0 else []
        try:
            while stack:
                for node in stack[-1]:
                    chosen, _, _, unhit, _ = node
                    if unhit:
                        stack.append(children(node))
                        break
                    bound = keep(chosen)
                else:
                    stack.pop()
        except _Stop:
            return False
        return True
