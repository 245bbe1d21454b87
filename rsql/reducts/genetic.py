"""A genetic search for many short reducts, where there are too many to list.

The population is the shortest reducts found so far. A child takes some of the attributes of two parents, is repaired
until it hits every known clause, and is trimmed until it is minimal. It is then tested on the whole table: if it
passes, it is a reduct and may join the population; if not, its failure gives the next generation more clauses.
"""

import random

from rsql.coded.attribute_sets import AttributeSet, set_bits
from rsql.errors import TimeLimitError
from rsql.reducts import hitting
from rsql.reducts.hitting import Bits, HittingSets
from rsql.reducts.listing import Listing, shortest_first
from rsql.reducts.search import Search

# Customary sizes for a genetic search. The `search` benchmark says how often they reach the shortest reduct.
_POPULATION, _GENERATIONS = 60, 150
_PATIENCE = 30  # generations without a shorter population, after which it stops
_FROM_ONE_PARENT = 0.4  # the chance of inheriting such an attribute: under a half, so that repair has room to differ

# Each test reads the table, so a large one gets fewer: as many as take this long, but enough for a few generations.
_TESTING_SECONDS, _FEWEST_TESTS = 5, 40
_FEWEST_CHILDREN = 4
_GENERATIONS_IN_HAND = 5  # a generation spends at most one part in this many of the tests that are left
_EXPECTED_TESTS = 10 * _POPULATION  # for weighing them against comparing all pairs of rows
_CLAUSES_EACH = 16  # from each failure; a child is repaired against the clauses, so more make fewer fail


def genetic(
    search: Search, start: AttributeSet, seed: int, max_size: int | None = None, limit: int | None = None
) -> Listing:
    """`start` is any reduct."""
    reducts, stopped_by = {start.bits}, []
    try:
        _evolve(search, reducts, random.Random(seed))
    except TimeLimitError:
        stopped_by.append("time_limit")
    short = [reduct for reduct in shortest_first(reducts, search.width) if max_size is None or len(reduct) <= max_size]
    listed = short[:limit]
    if len(short) < len(reducts):
        stopped_by.append("max_size")
    if len(listed) < len(short):
        stopped_by.append("limit")
    return Listing(listed, stopped_by=stopped_by)


def _evolve(search: Search, reducts: set[Bits], rng: random.Random) -> None:
    """Adds to `reducts`, which starts as the first population."""
    tests_left = max(_FEWEST_TESTS, search.budget.passes(search.table.size, _TESTING_SECONDS))
    search.learn_all_if_cheaper(_EXPECTED_TESTS)
    solver, population, stalled = search.hitting_sets(), list(reducts), 0
    for generation in range(_GENERATIONS):
        search.backend.progress(f"generation {generation + 1}; reducts found: {len(reducts):,}")
        search.backend.check_time()
        affordable = max(_FEWEST_CHILDREN, min(_POPULATION, tests_left // _GENERATIONS_IN_HAND))
        bred = [_child(solver, population, rng) for _ in range(_POPULATION if search.clauses.complete else affordable)]
        children = [child for child in dict.fromkeys(bred) if child not in reducts]
        passed = [reduct.bits for reduct in search.sufficient(children, _CLAUSES_EACH)]
        reducts.update(passed)
        if not search.clauses.complete:
            tests_left -= len(children)
            solver = search.hitting_sets()
        # Newcomers win ties, which lets the population drift across a plateau.
        fittest = sorted(passed + population, key=int.bit_count)[:_POPULATION]
        stalled = stalled + 1 if list(map(int.bit_count, fittest)) == list(map(int.bit_count, population)) else 0
        population = fittest
        if stalled > _PATIENCE or tests_left <= 0:
            return


def _child(solver: HittingSets, population: list[Bits], rng: random.Random) -> Bits:
    # Each parent is the shorter of two drawn at random.
    first, second = (min(rng.choices(population, k=2), key=int.bit_count) for _ in range(2))
    # This chance varies from child to child, so that some stay close to their parents and some start almost afresh.
    from_both = rng.random()
    attributes = [
        attribute
        for attribute in set_bits(first | second)
        if rng.random() < (from_both if first & second & 1 << attribute else _FROM_ONE_PARENT)
    ]
    _repair(solver, attributes, rng)
    _trim(solver, attributes, rng)
    return AttributeSet.of(attributes).bits


def _repair(solver: HittingSets, attributes: list[int], rng: random.Random) -> None:
    """For each clause that is missed, adds whichever of a random few of its attributes hits most such clauses."""
    unhit = solver.all_clauses
    for attribute in attributes:
        unhit &= ~solver.clauses_with[attribute]
    while unhit:
        options = list(set_bits(solver.clauses[hitting.first(unhit)]))
        drawn = rng.sample(options, rng.randint(1, len(options)))
        attributes.append(max(drawn, key=lambda attribute: (solver.clauses_with[attribute] & unhit).bit_count()))
        unhit &= ~solver.clauses_with[attributes[-1]]


def _trim(solver: HittingSets, attributes: list[int], rng: random.Random) -> None:
    """In random order, removes each attribute that hits no clause alone."""
    clauses_with = solver.clauses_with
    rng.shuffle(attributes)
    for attribute in list(attributes):
        hit_alone = clauses_with[attribute]
        for other in attributes:
            if other != attribute:
                hit_alone &= ~clauses_with[other]
        if not hit_alone:
            attributes.remove(attribute)
