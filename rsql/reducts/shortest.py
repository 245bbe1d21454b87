"""The shortest reduct, or the cheapest, with a proof.

No reduct costs less than the cheapest hitting set of the clauses known so far, so that cost is a floor. Hitting sets
that cost just the floor are tested. One that passes is the answer. Those that fail give new clauses, which in time
raise the floor. The search ends when the floor reaches the cost of the best reduct known.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.errors import TimeLimitError
from rsql.reducts.search import Search

# A round's tests take about this long, within these bounds: enough sets to learn from, before the solver runs again.
_ROUND_SECONDS, _FEWEST_PER_ROUND, _MOST_PER_ROUND = 0.025, 4, 200
_CLAUSES_EACH = 16  # from each failure; the floor rises only once many sets of one cost are ruled out


class Cheapest(NamedTuple):
    attributes: AttributeSet
    cost: int
    lower_bound: int  # equal to the cost, unless time ran out


def cheapest(search: Search, start: AttributeSet, costs: Sequence[int]) -> Cheapest:
    """`start` is any reduct, and `costs` has a whole number for each attribute."""
    cost = search.hitting_sets(costs).cost
    best, floor = start, 0
    with suppress(TimeLimitError):
        search.learn_all_if_cheaper()
        affordable = search.budget.passes(search.table.size, _ROUND_SECONDS)
        per_round = max(_FEWEST_PER_ROUND, min(_MOST_PER_ROUND, affordable))
        while floor < cost(best.bits):
            search.backend.progress(f"best so far {cost(best.bits)}, lower bound {floor}")
            solver = search.hitting_sets(costs)
            floor = max(floor, int(solver.lower_bound()))
            candidates, _ = solver.within(floor, 1 if search.clauses.complete else per_round)
            if candidates:
                best = next(iter(search.sufficient(candidates, _CLAUSES_EACH)), best)
            elif max(costs) == 1:
                floor += 1
            else:
                # Costs may have wide gaps, so ask for the next that occurs.
                next_cheapest = solver.cheapest(cost(best.bits) - 1, floor + 1)
                floor = cost(best.bits if next_cheapest is None else next_cheapest)
    return Cheapest(best, cost(best.bits), min(floor, cost(best.bits)))
