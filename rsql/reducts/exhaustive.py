"""All reducts and the cheapest one: hitting sets of the clauses known so far, tested until none fails."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, islice
from typing import NamedTuple

from rsql.coded.layout import members
from rsql.coded.table import CHEAP_ROWS
from rsql.errors import TimeLimitError
from rsql.reducts.search import Search

_ALL_PAIRS_AT_ONCE = 600_000
_ALL_PAIRS_AT_MOST = 500_000_000
_DEEPENING_EFFORT = 2_000_000  # nodes x attributes
_DEEPENING_ROUNDS = 20


class Found(NamedTuple):
    reducts: list[int]
    complete: bool = False
    complete_up_to: int | None = None  # no reduct of this size or less is missing


def by_size(reducts: set[int]) -> list[int]:
    """Shortest first, then by earliest columns."""
    width = max(map(int.bit_length, reducts), default=0)
    return sorted(reducts, key=lambda r: (r.bit_count(), -int(format(r, f"0{width}b")[::-1], 2)))


def learn_all_if_cheaper(search: Search, sets_to_test: int = 0) -> None:
    cheaper = search.pair_cost <= max(_ALL_PAIRS_AT_ONCE, min(sets_to_test * search.table.size, _ALL_PAIRS_AT_MOST))
    if cheaper and not search.complete:
        search.learn_all()


def all_reducts(search: Search, start: int, max_size: int | None, limit: int) -> tuple[Found, list[str]]:
    """The reducts, and the options whose limits were reached.

    `start` is one reduct, so that there is an answer however soon time runs out.
    """
    reducts = {start} if max_size is None or start.bit_count() <= max_size else set()
    complete, complete_up_to, stopped_by = False, None, []
    try:
        learn_all_if_cheaper(search)
        if _gather(search, math.inf if max_size is None else max_size, limit, reducts):
            complete_up_to = max_size
            complete = max_size is None or search.hitting_sets().within(math.inf, len(reducts), 100_000)[1]
            stopped_by += [] if complete else ["max_size"]
        else:
            stopped_by.append("limit")
            # There are more than were asked for, so make sure of the shortest, as far as that is cheap.
            effort = limit + _DEEPENING_EFFORT // max(search.width, 1)
            for size in range(search.width + 1):
                if not _gather(search, size, limit, reducts, effort, _DEEPENING_ROUNDS + limit // 1000):
                    _look_near(search, start, limit, reducts)
                    break
                complete_up_to = size
    except TimeLimitError:
        stopped_by.append("time_limit")
    return Found(by_size(reducts)[:limit], complete, search.width if complete else complete_up_to), stopped_by


def some_reducts(search: Search, start: int, limit: int) -> Found:
    """A quick look: all of them if they are few, or else some that are about as short as `start`."""
    reducts = {start}
    complete = _gather(search, math.inf, limit, reducts, rounds=5)
    if not complete:
        _look_near(search, start, limit, reducts)
    return Found(by_size({start, *by_size(reducts - {start})[: limit - 1]}), complete)


def _look_near(search: Search, start: int, limit: int, reducts: set[int]) -> None:
    size = start.bit_count() + 1
    if sum(reduct.bit_count() <= size for reduct in reducts) < limit:
        _gather(search, size, limit, reducts, effort=500, rounds=5)


def _gather(
    search: Search, max_size: float, limit: int, reducts: set[int], effort: float = math.inf, rounds: int | None = None
) -> bool:
    """Adds to `reducts`. True if it has added all that are within the size, which are then at most `limit`."""
    batch, known = 8, 0
    for _ in islice(count(), rounds):
        search.backend.progress(f"reducts found: {len(reducts):,}; clauses: {len(search.clauses):,}")
        most = limit if search.complete else min(limit, known + batch)
        solver = search.hitting_sets()
        try:
            candidates, whole = solver.within(max_size, most, effort)
        except TimeLimitError:
            reducts.update(solver.found if search.complete else ())
            raise
        unsure = [] if search.complete else [c for c in candidates if c not in search.proven]
        if len(unsure) * search.table.size > CHEAP_ROWS:
            learn_all_if_cheaper(search, len(unsure))
            if search.complete:
                continue
        verdicts = search.verify(candidates, most=max(2, min(32, 1000 // max(len(unsure), 1))))
        reducts.update(candidate for candidate, good in zip(candidates, verdicts, strict=True) if good)
        if all(verdicts) and (whole or most == limit or len(candidates) < most):
            return whole
        known = sum(verdicts)
        batch = max(min(2 * batch, CHEAP_ROWS // 8 // search.table.size), known, 8)
    return False


class Cheapest(NamedTuple):
    attributes: int
    cost: int
    lower_bound: int


def cheapest(search: Search, start: int, costs: Sequence[int]) -> Cheapest:
    """The optimum for the known clauses bounds the true one from below, and is it once it passes the test."""

    def cost(attributes: int) -> int:
        return sum(costs[attribute] for attribute in members(attributes))

    best, floor = start, 0
    with suppress(TimeLimitError):
        learn_all_if_cheaper(search)
        per_round = max(4, min(200, CHEAP_ROWS // 4 // search.table.size))
        while floor < cost(best):
            search.backend.progress(f"best so far {cost(best)}, lower bound {floor}")
            solver = search.hitting_sets(costs)
            floor = max(floor, int(solver.lower_bound()))
            candidates, _ = solver.within(floor, 1 if search.complete else per_round)
            if not candidates and max(costs) == 1:
                floor += 1
                continue
            if not candidates:
                optimum = solver.cheapest(cost(best) - 1, floor + 1)
                floor = cost(best if optimum is None else optimum)
                continue
            verdicts = search.verify(candidates, most=16)
            best = next((c for c, good in zip(candidates, verdicts, strict=True) if good), best)
    return Cheapest(best, cost(best), min(floor, cost(best)))
