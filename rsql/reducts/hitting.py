"""Hitting sets of clauses. Clauses and sets are ints of bits; nothing here touches a table."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from rsql.coded.layout import members


def transposed(sets: Sequence[int], width: int) -> list[int]:
    """For each attribute, the bits of the sets that contain it."""
    if not sets:
        return [0] * width
    text = "".join(format(bits, f"0{width}b") for bits in reversed(sets))
    return [int(text[width - 1 - attribute :: width], 2) for attribute in range(width)]


def most_frequent(clauses: Iterable[int]) -> int:
    """The attributes in the most clauses, counted in binary for all attributes at once."""
    planes: list[int] = []
    for carry in clauses:
        for at, plane in enumerate(planes):
            planes[at], carry = plane ^ carry, plane & carry
            if not carry:
                break
        else:
            planes.append(carry)
    best = planes[-1]
    for plane in reversed(planes):
        best = best & plane or best
    return best


def minimal(clauses: Collection[int]) -> list[int]:
    """The clauses that contain no other, shortest first."""
    ordered = sorted(clauses, key=lambda clause: (clause.bit_count(), clause))
    holders = transposed(ordered, max([1, *map(int.bit_length, ordered)]))
    kept, remaining = [], (1 << len(ordered)) - 1
    while remaining:
        shortest = remaining & -remaining
        kept.append(ordered[shortest.bit_length() - 1])
        supersets = remaining = remaining ^ shortest
        for attribute in members(kept[-1]):
            if not (supersets := supersets & holders[attribute]):
                break
        remaining ^= supersets
    return kept


def minimal_among(sets: Sequence[int], clauses: Collection[int], width: int) -> int:
    """The bits of those `sets` that are minimal hitting sets of the clauses."""
    holders = transposed(sets, width)
    good, needed = (1 << len(sets)) - 1, [0] * width
    for clause in clauses:
        once = twice = 0
        for attribute in members(clause):
            twice |= once & holders[attribute]
            once |= holders[attribute]
        good &= once
        for attribute in members(clause):
            needed[attribute] |= holders[attribute] & ~twice
    for attribute in range(width):
        good &= ~holders[attribute] | needed[attribute]
    return good


# A set, its cost, the clauses that each member alone hits, the clauses left, and the attributes left.
_Node = tuple[int, int, list[int], int, int]


class _Stop(Exception):
    pass


class HittingSets:
    """Lists minimal hitting sets by MMCS (Murakami and Uno), with a bound on their cost."""

    def __init__(self, clauses: Sequence[int], costs: Sequence[int], tick: Callable[[], None]) -> None:
        """`clauses` are best given shortest first. `tick` is called now and then, and may raise."""
        self.clauses, self.costs, self.tick = clauses, costs, tick
        self.covers = transposed(clauses, len(costs))
        self.least_cost = min(costs, default=1)
        self.found: list[int] = []  # by the latest search, even if `tick` ended it

    def cost(self, attributes: int) -> int:
        return sum(self.costs[attribute] for attribute in members(attributes))

    def within(self, bound: float, most: int, effort: float = math.inf) -> tuple[list[int], bool]:
        """Up to `most` sets that cost at most `bound`, and whether there are no more. `effort` bounds the nodes."""
        found = self.found = []

        def keep(attributes: int) -> float:
            if len(found) == most:
                raise _Stop
            found.append(attributes)
            return bound

        return found, self._search(bound, keep, effort)

    def cheapest(self, bound: float, floor: float) -> int | None:
        """The cheapest set that costs at most `bound`, given that none costs less than `floor`."""
        found = self.found = []

        def keep(attributes: int) -> float:
            found.append(attributes)
            if self.cost(attributes) <= floor:
                raise _Stop
            return self.cost(attributes) - 1

        self._search(bound, keep, math.inf)
        return found[-1] if found else None

    def lower_bound(self, uncovered: int = -1, allowed: int = -1, enough: float = math.inf) -> float:
        """Clauses that share no attribute each need one of their own."""
        uncovered &= (1 << len(self.clauses)) - 1
        total: float = 0
        while uncovered and total <= enough:
            cheapest = math.inf
            for attribute in members(self.clauses[(uncovered & -uncovered).bit_length() - 1] & allowed):
                uncovered &= ~self.covers[attribute]
                cheapest = min(cheapest, self.costs[attribute])
            total += cheapest
        return total

    def _branches(self, uncovered: int, allowed: int, last: bool) -> int:
        """The options of a clause with few of them; if only one more can be added, those common to several."""
        best = common = allowed
        for _ in range(40 if last else 8):
            lowest = uncovered & -uncovered
            options = self.clauses[lowest.bit_length() - 1] & allowed
            common &= options
            if options.bit_count() < best.bit_count():
                best = options
            uncovered ^= lowest
            if not uncovered or (not common if last else best.bit_count() < 2):
                break
        return common if last else best

    def _search(self, bound: float, keep: Callable[[int], float], effort: float) -> bool:
        covers, costs, nodes = self.covers, self.costs, 0

        def children(node: _Node) -> Iterator[_Node]:
            nonlocal nodes
            chosen, spent, critical, uncovered, allowed = node
            nodes += 1
            if nodes % 256 == 0:
                self.tick()
            if nodes > effort:
                raise _Stop
            last = bound - spent < 2 * self.least_cost
            if not last and bound < math.inf and spent + self.lower_bound(uncovered, allowed, bound - spent) > bound:
                return
            options = self._branches(uncovered, allowed, last)
            order: Iterable[int] = members(options)
            if bound < math.inf:
                order = sorted(order, key=lambda a: -(covers[a] & uncovered).bit_count() / (costs[a] + 1e-9))
            for attribute in order:
                allowed &= ~(1 << attribute)
                if spent + costs[attribute] > bound:
                    continue
                # Each member must keep a clause that it alone hits, or the set is not minimal.
                missed = ~covers[attribute]
                still = [own & missed for own in critical]
                if all(still):
                    still.append(uncovered & ~missed)
                    spending = spent + costs[attribute]
                    yield chosen | 1 << attribute, spending, still, uncovered & missed, allowed

        # A stack in place of recursion, since a wide table's reducts can be thousands of attributes deep.
        root: _Node = 0, 0, [], (1 << len(self.clauses)) - 1, (1 << len(costs)) - 1
        stack: list[Iterator[_Node]] = [iter([root])] if bound >= 0 else []
        try:
            while stack:
                for node in stack[-1]:
                    if node[3]:
                        stack.append(children(node))
                        break
                    bound = keep(node[0])
                else:
                    stack.pop()
        except _Stop:
            return False
        return True
