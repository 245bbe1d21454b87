"""The questions that the planner asks about the cost of work."""

from dataclasses import replace

from rsql.engines.budget import Budget

BUDGET = Budget(rows_per_second=1_000_000, query_overhead=100, most_rows_per_query=5000, sample_rows=4000)


def test_work_fits_up_to_the_last_row():
    assert BUDGET.rows_in(0.25) == 250_000
    assert [BUDGET.fits(rows, 0.25) for rows in (0, 250_000, 250_001)] == [True, True, False]


def test_only_whole_passes_count():
    assert [BUDGET.passes(rows, 1) for rows in (0, 300_000, 1_000_000, 1_000_001)] == [1_000_000, 3, 1, 0]


def test_rows_are_priced_in_queries():
    assert [BUDGET.queries_worth(rows) for rows in (0, 50, 100, 1000)] == [0, 0.5, 1, 10]


def test_a_query_takes_as_many_sets_as_fit_and_at_least_one():
    assert [BUDGET.sets_per_query(rows) for rows in (0, 1000, 2501, 10**9)] == [5000, 5, 1, 1]


def test_a_sample_shrinks_as_candidates_grow_between_a_cap_and_a_floor():
    assert [BUDGET.sample_size(candidates) for candidates in (0, 1, 50, 10**6)] == [4000, 4000, 2000, 1000]
    assert [BUDGET.sample_size(candidates, capped=False) for candidates in (1, 50, 10**6)] == [100_000, 2000, 1000]


def test_slices_cover_every_row_and_are_fewer_where_queries_cost_more():
    assert [BUDGET.slices(rows) for rows in (1, 100_000, 100_001, 1_000_000)] == [1, 1, 2, 10]
    assert replace(BUDGET, query_overhead=12_500).slices(1_000_000) == 2
