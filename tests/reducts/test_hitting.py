"""The hitting-set routines, against trying every set."""

import math
import random

import pytest

from rsql.reducts import hitting

WIDTH = 8
EVERY_SET = range(1 << WIDTH)


def bits(number):
    return [at for at in range(WIDTH) if number >> at & 1]


def problems():
    """Clauses, and their minimal hitting sets."""
    rng = random.Random(0)
    for _ in range(150):
        clauses = [sum(1 << at for at in rng.sample(range(WIDTH), rng.randint(1, 5))) for _ in range(rng.randrange(14))]
        hits = {s for s in EVERY_SET if all(s & clause for clause in clauses)}
        yield rng, clauses, [s for s in sorted(hits) if not any(s ^ 1 << at in hits for at in bits(s))]


def solver(clauses, costs=(1,) * WIDTH, tick=lambda: None):
    return hitting.HittingSets(clauses, costs, tick)


def test_lists_each_minimal_set_within_a_cost_once():
    for rng, clauses, expected in problems():
        costs = rng.choices(rng.choice([[1], [0, 1], [2, 3, 7]]), k=WIDTH)
        for bound in (0, 1, 2, 3, 5, 9, math.inf):
            found, whole = solver(clauses, costs).within(bound, 1000)
            assert whole
            assert sorted(found) == [s for s in expected if sum(costs[at] for at in bits(s)) <= bound]


def test_says_when_it_stopped_early():
    for _, clauses, expected in problems():
        assert solver(clauses).within(math.inf, len(expected))[1]
        found, whole = solver(clauses).within(math.inf, len(expected) - 1)
        assert (len(found), whole) == (len(expected) - 1, False)
        assert solver(clauses).within(math.inf, 1000, nodes=0)[1] == (not clauses)


def test_cheapest_and_its_lower_bound():
    for rng, clauses, expected in problems():
        search = solver(clauses, rng.choices(range(6), k=WIDTH))
        least = min(map(search.cost, expected))
        assert search.lower_bound() <= least
        best = search.cheapest(1000, 0)
        assert best in expected and search.cost(best) == least
        assert search.cheapest(least - 1, 0) is None


def test_minimal_among():
    for _, clauses, expected in problems():
        assert hitting.minimal_among(EVERY_SET, clauses, WIDTH) == sum(1 << s for s in expected)


def test_minimal_clauses_and_most_frequent_attributes():
    for _, clauses, _ in problems():
        least = {c for c in clauses if not any(other != c and other & c == other for other in clauses)}
        assert sorted(hitting.minimal(clauses)) == sorted(least)
        if clauses:
            counts = [sum(clause >> at & 1 for clause in clauses) for at in range(WIDTH)]
            assert bits(hitting.most_frequent(clauses)) == [a for a in range(WIDTH) if counts[a] == max(counts)]


def test_an_interrupted_search_keeps_what_it_found():
    def tick():
        raise TimeoutError

    search = solver([3 << 2 * pair for pair in range(12)], [1] * 24, tick)
    with pytest.raises(TimeoutError):
        search.within(math.inf, 10_000)
    assert 0 < len(search.found) < 2**12


def test_sets_larger_than_the_recursion_limit():
    width = 1500
    found, whole = solver([1 << at for at in range(width)], [1] * width).within(math.inf, 5)
    assert (found, whole) == ([(1 << width) - 1], True)
