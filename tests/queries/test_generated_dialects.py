"""SQL printed for engines that the tests cannot run."""

import pytest
import sqlglot

import rsql
from tests.support.mixed_tables import continuous


@pytest.mark.parametrize("dialect", ["snowflake", "bigquery", "trino"])
def test_generated_dialects_parse(dialect):
    with rsql.table(continuous(100), "d", where="x > 0") as table:
        results = [table.measure(), table.approximate(1), table.check(["x"]), table.rules(), table.discretize()]
        for result in results:
            assert isinstance(sqlglot.parse_one(result.to_sql("mart.t", dialect), read=dialect), sqlglot.exp.Select)
