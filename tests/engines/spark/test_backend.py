"""Spark: borrowed and own sessions, Spark Connect, and the files behind tables."""

import os
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from planted import planted

import rsql
from rsql.engines.registry import open_backend
from rsql.errors import EngineError, InputError, RsqlError, TimeLimitError
from tests.support.backends import THREE, scoped, streamed, total
from tests.support.engines import SparkEngine, fresh_name
from tests.support.lakes import LOGS, lake
from tests.support.processes import python


def test_an_old_server_is_refused(spark_session, monkeypatch):
    monkeypatch.setattr(spark_session, "version", "3.5.6-amzn-1")
    with pytest.raises(EngineError, match="too old"):
        open_backend(spark_session)


def test_a_borrowed_session_is_left_as_found(spark_session, tmp_path):
    session = spark_session
    theirs = {
        "spark.sql.ansi.enabled": "false",
        "spark.sql.caseSensitive": "true",
        "spark.sql.parser.escapedStringLiterals": "true",
    }
    pq.write_table(THREE, tmp_path / "a.parquet")
    cached = session.read.option("mergeSchema", True).parquet(str(tmp_path)).cache()
    session.addTag("theirs")
    try:
        for key, value in theirs.items():
            session.conf.set(key, value)
        before = session.conf.getAll
        for target in (session, "spark:local[2]"):
            with scoped(target) as backend:
                assert backend.query("SELECT " + backend.dialect.literal("\\'${x}"), "test") == [("\\'${x}",)]
                with pytest.raises(RsqlError, match="OVERFLOW"):
                    backend.query(f"SELECT x + {2**63 - 1} FROM {backend.parquet(str(tmp_path))}", "test")
        assert session.conf.getAll == before
        assert session.getTags() == {"theirs"} and not session.sparkContext.getJobTags()
        assert cached.storageLevel.useMemory
    finally:
        cached.unpersist(True)
        session.clearTags()
        for key in theirs:
            session.conf.unset(key)


def test_parquet_merges_schemas_and_fixes_its_files(spark_session, tmp_path):
    pq.write_table(THREE, tmp_path / "a.parquet")
    pq.write_table(pa.table({"x": [4], "y": ["a"]}), tmp_path / "b.parquet")
    with scoped(spark_session) as backend:
        relation = backend.parquet(str(tmp_path / "*.parquet"))
        pq.write_table(THREE, tmp_path / "c.parquet")
        assert backend.describe(f"SELECT * FROM {relation}") == [("x", "integer"), ("y", "text")]
        assert total(backend, relation) == 10
        (tmp_path / "a.parquet").unlink()
        with pytest.raises(EngineError):
            total(backend, relation)
        with pytest.raises(InputError):
            backend.parquet(str(tmp_path / "absent"))


def test_a_partitioned_table_is_pinned_without_a_copy(spark_engine):
    name, rows = fresh_name(), [(1, "01"), (2, "a b/[c]%41+"), (3, None)]
    spark_engine.run(f"CREATE TABLE {name} (x INT, p STRING) USING parquet PARTITIONED BY (p)")
    spark_engine.run(f"INSERT INTO {name} VALUES (1, '01'), (2, 'a b/[c]%41+'), (3, NULL)")
    with scoped(spark_engine.target) as backend:
        pinned = backend.pin(name)
        spark_engine.run(f"INSERT INTO {name} VALUES (4, '01'), (5, 'new')")
        assert backend.query(f"SELECT * FROM {pinned} ORDER BY x", "test") == rows
        assert not spark_engine.target.sparkContext._jsc.getPersistentRDDs()


def test_the_folder_of_a_forgotten_table_is_replaced_only_when_told(spark_engine):
    name = fresh_name()
    spark_engine.target.range(3).write.parquet(f"{spark_engine.target.conf.get('spark.sql.warehouse.dir')}/{name}")
    with scoped(spark_engine.target) as backend:
        with pytest.raises(InputError, match="already exists"):
            backend.write("SELECT 1 AS x", name, replace=False)
        backend.write("SELECT 1 AS x", name, replace=True)
    assert spark_engine.run(f"SELECT * FROM {name}") == [(1,)]


@pytest.mark.usefixtures("spark_session")  # only for its skip
def test_an_own_session_is_quiet_and_tidy_even_when_killed(tmp_path):
    done = python(
        f"""if True:
        import threading, time
        from rsql.engines.registry import open_backend
        from rsql.errors import RsqlError

        def kill_once_running(context):
            while not context.statusTracker().getActiveJobsIds():
                time.sleep(0.05)
            context._gateway.proc.kill()

        backend = open_backend("spark:local[1]")
        for sql in ("SELECT * FROM absent", {SparkEngine.endless_query!r}, "SELECT 1"):
            try:
                with backend.scope():
                    if "range" in sql:
                        threading.Thread(target=kill_once_running, args=[backend.session.sparkContext]).start()
                    backend.query(sql, "test")
            except RsqlError as error:
                print(error.exit_status)
        backend.close()
        """,
        cwd=tmp_path,
    )
    assert (done.stdout.split(), done.stderr, os.listdir(tmp_path)) == (["2", "3", "3"], "", [])


def test_connect(spark_url):
    with closing(open_backend(spark_url)) as backend:
        before = backend.session.conf.getAll
        with backend.scope():
            backend.write("SELECT id AS x FROM range(4)", "t", replace=False)
            with pytest.raises(InputError, match="already exists"):
                backend.write("SELECT 1", "t", replace=False)
            kept = backend.materialize(f"SELECT * FROM {backend.pin('t')}", "test")
            with pytest.raises(TimeLimitError), backend.time_limit(0.5):
                backend.query(SparkEngine.endless_query, "test")
            with pytest.raises(InputError, match="absent"):
                backend.query("SELECT absent", "test")
            with pytest.raises(InputError, match="CAST_INVALID_INPUT"):
                backend.query(f"SELECT CAST('a' || x AS INT) FROM {kept}", "test")
            assert backend.describe(f"SELECT * FROM {kept}") == [("x", "integer")]
            assert streamed(backend, f"SELECT * FROM {kept} ORDER BY x")["x"].to_pylist() == [0, 1, 2, 3]
        assert backend.query("SHOW VIEWS", "test") == []
        assert backend.session.conf.getAll == before


def test_an_old_pyspark_is_refused(monkeypatch):
    monkeypatch.setattr(pytest.importorskip("pyspark"), "__version__", "4.1.2")
    with pytest.raises(EngineError, match=r"PySpark 4\.1\.2 is too old"):
        open_backend("spark:local")


def test_parquet_paths_on_spark(spark_session, tmp_path):
    data, relevant = planted(2000, columns=6, relevant=2, seed=3)
    pq.write_table(data, tmp_path / "part.parquet")
    with rsql.connect(spark_session) as database:
        assert database.table(tmp_path, "decision").reduct().attributes == relevant


def test_spark_keeps_the_files_behind_tables_and_paths(spark_engine):
    owner, twin, view, other = (fresh_name() for _ in range(4))
    spark_engine.target.createDataFrame([(1, "x"), (2, "y")], "a int, d string").write.saveAsTable(owner)
    folder = spark_engine.target.conf.get("spark.sql.warehouse.dir").removeprefix("file:") + f"/{owner}"
    spark_engine.run(f"CREATE TABLE {twin} USING parquet LOCATION '{folder}'")
    spark_engine.run(f"CREATE TEMPORARY VIEW {view} AS SELECT * FROM parquet.`{folder}`")
    spark_engine.run(f"CREATE TABLE {other} (a INT) USING parquet")
    with rsql.connect(spark_engine.target) as database:
        for source in (twin, folder, view):
            result = database.table(source, "d", as_is=True).approximate("x")
            with pytest.raises(rsql.InputError, match="will not replace"):
                result.into(owner, replace=True)
            with pytest.raises(rsql.InputError, match="next run"):
                result.write(f"{folder}/report.html")
        result.into(other, replace=True)
    assert spark_engine.run(f"SELECT count(*) FROM {twin}, {other}") == [(4,)]


@pytest.mark.parametrize("format", LOGS)
def test_spark_refuses_a_lake(spark_session, tmp_path, format, monkeypatch):
    lake(tmp_path, LOGS[format])
    with rsql.connect(spark_session) as database:
        with pytest.raises(rsql.InputError, match=f"{format} table"):
            database.table(f"SELECT * FROM parquet.`{tmp_path}/t/data`").measure()
        # As for a path that only the cluster can see.
        monkeypatch.setattr("rsql.engines.lakes.refuse_lakes_under", lambda _: None)
        for path in (f"{tmp_path}", f"file://{tmp_path}/t/data/*.parquet"):
            with pytest.raises(rsql.InputError, match=f"{format} table"):
                database.table(path).measure()
