"""Naming the engine's own dialect changes nothing in printed SQL."""

import rsql


def test_sql_for_the_engines_own_dialect_is_not_translated(tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("a,d\nx,1\ny,0\n")
    found = rsql.table(path, "d", where="regexp_matches(a, '[xy]')").measure()
    assert found.to_sql(dialect="duckdb") == found.to_sql()
