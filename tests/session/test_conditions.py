"""What a --where or --concept reads, and what it may not do to the engine."""

from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import rsql

ROWS = pa.table({"a": [1, 2], "d": ["x", "y"]})


@pytest.mark.parametrize("option", ["where", "concept"])
def test_a_file_that_a_condition_reads_is_not_replaced(tmp_path, option):
    (keys := tmp_path / "keys.csv").write_text("k\n1\n")
    given = {"concept": "a = 1", option: f"a IN (FROM '{keys}')"}
    with rsql.table(ROWS, "d") as table, pytest.raises(rsql.InputError, match="an input"):
        table.approximate(**given).write(keys)
    assert Path(keys).read_text() == "k\n1\n"


def test_a_condition_on_a_random_view_is_refused(fast_engine):
    source = fast_engine.load(ROWS)
    fast_engine.run(f"CREATE VIEW some_of_{source} AS SELECT a FROM {source} WHERE random() < 2")
    with rsql.connect(fast_engine.target) as database, pytest.raises(rsql.InputError, match="other rows"):
        database.table(source, "d").measure(where=f"a IN (SELECT a FROM some_of_{source})")


@pytest.mark.parametrize("option", ["where", "concept"])
@pytest.mark.parametrize("condition", ["a::INT > 0", "a = 1", "1 IN (SELECT a::INT FROM t)", "error(a)::BOOL"])
def test_a_failing_condition_spares_the_transaction(option, condition):
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT '1' AS a, 'x' AS d; BEGIN; INSERT INTO t VALUES ('two', 'y')")
        table = rsql.connect(connection).table("t", "d", as_is=True)
        with pytest.raises(rsql.InputError, match="bad predicate"):
            table.approximate(**{"concept": "d = 'x'", option: condition})
        assert table.approximate(concept="a::INT = 1", where="d = 'x'").size == 1
        connection.commit()
        assert connection.sql("SELECT count(*) FROM t").fetchall() == [(2,)]


def test_a_table_shows_no_password():
    with duckdb.connect() as connection:
        assert "hunter2" not in repr(rsql.connect(connection).table("postgresql://ana:hunter2@127.0.0.1/shop"))
