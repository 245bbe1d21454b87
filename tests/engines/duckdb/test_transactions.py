"""Bad input does not cost the user the open transaction of a borrowed DuckDB connection."""

from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rsql


@pytest.fixture
def connection(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE t AS FROM (VALUES ('1', 'x'), ('2', 'y')) AS v(a, d); CREATE TABLE u (a INT)")
        connection.begin()
        connection.execute("""
            INSERT INTO t VALUES ('three', 'x');
            CREATE MACRO number(text) AS text::INT;
            CREATE TEMP VIEW cast_view AS SELECT number(a) AS a, d FROM t;
            CREATE VIEW good_view AS SELECT upper(a) AS a, d FROM t
        """)
        yield connection


def committed(connection):
    connection.commit()
    return connection.sql("SELECT count(*) FROM t").fetchall() == [(3,)]


def failing_stream():
    def batches():
        raise ValueError("no more")
        yield

    return pa.RecordBatchReader.from_batches(pa.schema({"d": pa.int8()}), batches())


@pytest.mark.parametrize(
    "source",
    [
        "absent",
        "cast_view",
        "SELECT absent FROM t",
        "SELECT a +* FROM t",
        "SELECT a::INT AS a, d FROM memory.main.t",
        "SELECT sum(a) AS a, d FROM cast_view GROUP BY d",
        "SELECT error('no') AS d FROM t",
        "FROM 'absent.csv'",
        "text.parquet",
        "damaged.parquet",
        "FROM 'damaged.parquet'",
        lambda connection: connection.sql("SELECT a::INT AS a, d FROM t"),
        lambda _: failing_stream(),
    ],
)
def test_a_bad_source_spares_the_transaction(connection, source):
    Path("text.parquet").write_text("not Parquet at all")
    pq.write_table(pa.table({"d": [str(n % 3) for n in range(999)]}), "damaged.parquet")
    with open("damaged.parquet", "r+b") as file:
        file.seek(4)
        file.write(b"\xff" * 40)
    with pytest.raises(rsql.RsqlError) as caught:
        rsql.connect(connection).table(source(connection) if callable(source) else source, "d").measure()
    assert "lost" not in str(caught.value)
    assert committed(connection)


@pytest.mark.parametrize(("target", "replace"), [("u", False), ("absent.u", False), ("cast_view_2", True)])
def test_a_bad_target_spares_the_transaction(connection, target, replace):
    connection.execute("CREATE VIEW cast_view_2 AS SELECT 1")
    result = rsql.connect(connection).table("good_view", "d").approximate("x")
    with pytest.raises(rsql.InputError):
        result.into(target, replace)
    result.into("regions")
    assert committed(connection)
    assert connection.sql("SELECT count(*) FROM regions").fetchall() == [(3,)]


def test_a_lost_transaction_is_reported(connection):
    connection.create_function("fails", lambda _: 1 // 0, ["VARCHAR"], "INTEGER")
    with pytest.raises(rsql.EngineError, match="changes are lost"):
        rsql.connect(connection).table("SELECT fails(a) AS a, d FROM t", "d").measure()


def test_an_error_in_a_snapshot_spares_what_was_written_in_it(connection):
    connection.commit()
    database = rsql.connect(connection)
    with pytest.raises(rsql.InputError), database.snapshot():
        database.table("t", "d").approximate("x").into("regions")
        database.table("cast_view", "d").measure()
    assert connection.sql("SELECT count(*) FROM regions").fetchall() == [(3,)]
