"""Reducts with no decision are keys of the values as stored, and check says what stays ambiguous."""

import duckdb
import pyarrow as pa
import pytest

import rsql
from tests.support.paths import FIXTURES
from tests.support.tables import SETTINGS, random_case

TICKETS = FIXTURES / "key.csv"
ORDERS = FIXTURES / "key-id.csv"


def roles(result, role):
    return [column.name for column in result.columns if column.role == role]


@pytest.mark.parametrize(
    ("path", "columns", "is_key"),
    [(TICKETS, ["ticket", "leg"], True), (ORDERS, ["line", "status"], False), (ORDERS, ["order_id", "line"], True)],
)
def test_a_key_is_checked_on_the_values_as_stored(path, columns, is_key):
    with rsql.table(path) as table:
        found = table.check(columns)
    assert (found.preserves, found.minimal) == (is_key, is_key)
    assert (duckdb.sql(found.to_sql()).fetchall() == []) == is_key


@pytest.mark.parametrize("command", ["core", "reduct", "reducts", "analyze"])
@pytest.mark.parametrize("path", [TICKETS, ORDERS])
def test_with_no_decision_no_column_is_binned_or_set_aside(path, command):
    with rsql.table(path) as table:
        found, stored = (getattr(table, command)(as_is=as_is).to_dict() | {"queries": 0} for as_is in (False, True))
    assert found == stored


@pytest.mark.parametrize(
    ("options", "binned"),
    [
        ({"bin": "fare"}, ["fare"]),
        ({"bin": "fare", "bins": 2}, ["fare"]),
        ({"cuts": {"fare": [50]}}, ["fare"]),
        ({"bins": 2}, ["fare", "tax"]),
        ({"binning": "width"}, ["fare", "tax"]),
        ({"bins": 2, "as_is": True}, []),
    ],
)
def test_bins_that_are_asked_for_apply_and_still_no_column_is_set_aside(options, binned):
    data = {"order_id": range(40), "fare": [n * 2.5 for n in range(40)], "tax": [n / 7 for n in range(40)]}
    with rsql.table(pa.table(data), **options) as table:
        found = table.check("order_id")
        assert ["order_id"] in list(table.reducts())
    assert (found.binned, roles(found, "binned"), roles(found, "ignored")) == (binned, binned, [])
    assert ("after binning" in repr(found)) == bool(binned)


def test_check_says_that_rows_stay_ambiguous_although_nothing_is_lost():
    with rsql.table(pa.table({"zip": [10001, 10001, 60601], "city": ["NYC", "Boston", "Chicago"]}), "city") as table:
        found = table.check("zip")
    assert found.preserves
    assert "2 of 3 rows stay ambiguous:" in repr(found)
    assert found.to_dict()["ambiguous"] == found.to_arrow()["ambiguous"][0].as_py() == 2


def test_check_says_when_ambiguity_is_counted_after_binning():
    with rsql.table(pa.table({"x": [1, 2, 7, 8], "d": list("pqrr")}), "d") as table:
        assert "No row stays ambiguous." in repr(table.check("x"))
        assert "2 of 4 rows stay ambiguous after binning" in repr(table.check("x", cuts={"x": [5]}))


def test_columns_are_not_called_a_key_of_a_table_with_duplicates():
    with rsql.table(pa.table({"a": [1, 1, 2], "b": list("xxy")})) as table:
        found = table.check("a")
    assert (found.preserves, found.ambiguous, found.duplicates) == (True, 2, 1)
    assert "1 row duplicates another" in repr(found)
    assert "{a} is a key" not in repr(found)


@pytest.mark.parametrize("shape", ["weights", "keys"])
@pytest.mark.parametrize(("measure", "missing"), SETTINGS[::2])
def test_ambiguous_and_duplicate_rows_equal_a_recount(measure, missing, shape):
    case = random_case(0, shape, missing)
    oracle, distinct = case.oracle, len({tuple(row.values.values()) for row in case.oracle.rows})
    with case.open(measure=measure) as table:
        for chosen in ([], case.conditions[:3], case.conditions):
            found = table.check(chosen)
            rivals = oracle.counts if oracle.decided else oracle.alike
            assert found.ambiguous == oracle.size(row for row in oracle.rows if len(rivals(row, chosen)) > 1)
            assert found.duplicates == (None if oracle.decided else oracle.total - distinct)
