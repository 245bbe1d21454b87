"""All the reducts.

List the minimal hitting sets of the clauses known so far, and test them. Those that pass are reducts. Those that fail
give new clauses, and the listing starts again. Once every hitting set passes, they are all the reducts, since any other
reduct would hit the known clauses too. Early rounds list only a few sets, because most of them fail.

If there are more reducts than were asked for, the same is done with a bound on the size, for each size in turn. That
finds the shortest for as long as it stays cheap.
"""

import math
from itertools import count, islice

from rsql.coded.attribute_sets import AttributeSet
from rsql.errors import TimeLimitError
from rsql.reducts.hitting import Bits
from rsql.reducts.listing import Listing, shortest_first
from rsql.reducts.search import Search

_FIRST_BATCH = 8  # untested sets in the first round; it doubles from there
_BATCH_SECONDS = 0.0125  # until testing it takes this long, after which it grows only as reducts are found
_RECONSIDER_SECONDS = 0.1  # before tests that take longer, see whether comparing all pairs of rows would be cheaper
# A round learns about this many clauses in all, and from 2 to 32 from each failure. More would mostly be supersets.
_CLAUSES_PER_ROUND, _FEWEST_CLAUSES_EACH, _MOST_CLAUSES_EACH = 1000, 2, 32

# A node of the solver costs time in proportion to the attributes. Each size gets this many nodes × attributes.
_WORK_PER_SIZE = 2_000_000
_ROUNDS_PER_SIZE, _REDUCTS_PER_EXTRA_ROUND = 20, 1000  # a longer list takes more rounds to test
_PROOF_NODES = 100_000  # to show that --max-size left nothing out, which is a courtesy and so bounded
_QUICK_NODES, _QUICK_ROUNDS = 500, 5  # so that `some_reducts` stays quick


def all_reducts(search: Search, start: AttributeSet, max_size: int | None, limit: int) -> Listing:
    """`start` is one reduct, so that there is an answer however soon time runs out."""
    largest = math.inf if max_size is None else max_size
    reducts = {start.bits} if len(start) <= largest else set()
    complete, complete_up_to, stopped_by = False, None, []
    try:
        search.learn_all_if_cheaper()
        if _collect(search, reducts, largest, limit):
            complete_up_to = max_size
            complete = max_size is None or search.hitting_sets().within(math.inf, len(reducts), _PROOF_NODES)[1]
            stopped_by += [] if complete else ["max_size"]
        else:
            stopped_by.append("limit")
            nodes = limit + _WORK_PER_SIZE // max(search.width, 1)
            for size in range(search.width + 1):
                if not _collect(
                    search, reducts, size, limit, nodes, _ROUNDS_PER_SIZE + limit // _REDUCTS_PER_EXTRA_ROUND
                ):
                    _collect_about_as_short(search, reducts, start, limit)
                    break
                complete_up_to = size
    except TimeLimitError:
        stopped_by.append("time_limit")
    listed = shortest_first(reducts, search.width)[:limit]
    return Listing(listed, complete, search.width if complete else complete_up_to, stopped_by)


def some_reducts(search: Search, start: AttributeSet, limit: int) -> Listing:
    """A quick look: all of them if they are few, or else `start` and some that are about as short."""
    reducts = {start.bits}
    complete = _collect(search, reducts, math.inf, limit, rounds=_QUICK_ROUNDS)
    if not complete:
        _collect_about_as_short(search, reducts, start, limit)
    others = shortest_first(reducts - {start.bits}, search.width)[: limit - 1]
    return Listing(shortest_first((reduct.bits for reduct in (start, *others)), search.width), complete)


def _collect_about_as_short(search: Search, reducts: set[Bits], start: AttributeSet, limit: int) -> None:
    size = len(start) + 1
    if sum(reduct.bit_count() <= size for reduct in reducts) < limit:
        _collect(search, reducts, size, limit, _QUICK_NODES, _QUICK_ROUNDS)


def _collect(
    search: Search, reducts: set[Bits], max_size: float, limit: int, nodes: float = math.inf, rounds: int | None = None
) -> bool:
    """Adds to `reducts`. True if it has added all of up to `max_size` attributes, which are then at most `limit`.

    It ends once the clauses are complete, when the solver's sets need no test; once a round's sets all pass and no
    more could be listed; or after so many `rounds`.
    """
    clauses, rows = search.clauses, search.table.size
    batch, passed = _FIRST_BATCH, 0
    for _ in islice(count(), rounds):
        search.backend.progress(f"reducts found: {len(reducts):,}; clauses: {len(clauses):,}")
        # The sets that passed before will be listed again, and need no second test.
        wanted = limit if clauses.complete else min(limit, passed + batch)
        solver = search.hitting_sets()
        try:
            candidates, are_all = solver.within(max_size, wanted, nodes)
        except TimeLimitError:
            reducts.update(solver.found if clauses.complete else ())
            raise
        if clauses.complete:
            reducts.update(candidates)
            return are_all

        untested = sum(AttributeSet(bits) not in search.proven for bits in candidates)
        if not search.budget.fits(untested * rows, _RECONSIDER_SECONDS):
            search.learn_all_if_cheaper(untested)
            if search.clauses.complete:
                continue
        clauses_each = max(_FEWEST_CLAUSES_EACH, min(_MOST_CLAUSES_EACH, _CLAUSES_PER_ROUND // max(untested, 1)))
        sufficient = search.sufficient(candidates, clauses_each)
        reducts.update(reduct.bits for reduct in sufficient)
        passed = len(sufficient)
        could_list_more = not are_all and len(candidates) == wanted < limit
        if passed == len(candidates) and not could_list_more:
            return are_all
        batch = max(min(2 * batch, search.budget.passes(rows, _BATCH_SECONDS)), passed, _FIRST_BATCH)
    return False
