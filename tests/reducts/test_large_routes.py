"""The switch that other tests use to reach the routes for large tables does reach them."""

import pytest

from rsql.coded.hashing import in_slice
from tests.support.tables import force_large_paths, random_case


def first_lines(missing):
    statements = []
    with random_case(0, "gaps", missing, rows=40).open(show_sql=lambda sql, _: statements.append(sql)) as table:
        table.reducts()
    return {sql.splitlines()[0] for sql in statements}


@pytest.mark.parametrize("missing", ["value", "any"])
def test_a_small_table_is_left_unmerged_and_sampled_only_when_forced(missing, monkeypatch):
    routes = {"-- estimate how many rows are distinct", "-- sample whole blocks"}
    assert not routes & first_lines(missing)
    force_large_paths(monkeypatch)
    assert routes <= first_lines(missing)


def test_a_small_table_is_searched_in_several_slices_only_when_forced(monkeypatch):
    slices = set()
    monkeypatch.setattr(
        "rsql.relations.equality.in_slice", lambda keys, *ends: slices.add(ends) or in_slice(keys, *ends)
    )
    first_lines("value")
    assert slices == {(0, 1)}
    slices.clear()
    force_large_paths(monkeypatch)
    first_lines("value")
    assert any(start >= 1 / 2 and end == 1 for start, end in slices)
