"""The warehouse backends as guests: snapshots, cancellation, failures, and what they leave behind."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, date, datetime
from decimal import Decimal
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rsql
from rsql.engines.registry import open_backend
from rsql.errors import EngineError, InputError, RsqlError, TimeLimitError
from tests.support import servers

SLOW = {
    "postgres": "SELECT CAST(pg_sleep(60) AS text) AS x",
    "spark": "SELECT id AS x FROM range(10000000000000) WHERE xxhash64(id) = 1",
}
THREE = pa.table({"x": [1, 2, 3]})
_names = (f"made_{n}" for n in itertools.count())
warehouses = pytest.mark.parametrize("engine", ["postgres", "spark"], indirect=True)


@contextmanager
def scoped(target):
    with closing(open_backend(target)) as backend, backend.scope():
        yield backend


def total(backend, relation):
    return backend.query(f"SELECT sum(x) FROM {relation} AS s")[0][0]


def streamed(backend, select):
    return pa.Table.from_batches(list(backend.stream(select)))


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def running(engine):
    if engine.name == "spark":
        return engine.target.sparkContext.statusTracker().getActiveJobsIds()
    return engine.run("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE '/* rsql */%'")


def leftovers(engine):
    if engine.name == "spark":
        stored = engine.target.sparkContext._jsc.getPersistentRDDs()
        return engine.run("SHOW VIEWS LIKE 'rsql*'") + list(stored)
    return engine.run("SELECT relname FROM pg_class WHERE relname LIKE 'rsql%'")


@contextmanager
def once_running(engine, action):
    thread = threading.Thread(target=lambda: (eventually(lambda: running(engine)), action()))
    thread.start()
    try:
        yield
    finally:
        thread.join()


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120, **options)


@warehouses
@pytest.mark.parametrize("kind", ["table", "view"])
def test_a_concurrent_writer_is_not_seen(engine, kind):
    source = table = engine.load(THREE)
    if kind == "view":
        engine.run(f"CREATE VIEW {(source := next(_names))} AS SELECT * FROM {table}")
    with scoped(engine.target) as backend:
        pinned = backend.pin(source)
        engine.run(f"INSERT INTO {table} VALUES (10)")
        assert total(backend, pinned) == 6
    assert engine.run(f"SELECT sum(x) FROM {source}") == [(16,)]
    assert not leftovers(engine)


@warehouses
@pytest.mark.parametrize("verb", ["query", "materialize", "stream"])
def test_a_time_limit_cancels_on_the_server_and_the_scope_goes_on(engine, verb):
    with scoped(engine.target) as backend:
        kept = backend.materialize("SELECT 7 AS x")
        with pytest.raises(TimeLimitError), backend.time_limit(0.4):
            list(getattr(backend, verb)(SLOW[engine.name]))
        eventually(lambda: not running(engine))
        assert total(backend, kept) == 7
    assert not leftovers(engine)


@warehouses
def test_ctrl_c_cancels_on_the_server(engine):
    # Not PySpark's handler, which would cancel the job for us.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), scoped(engine.target) as backend:
            backend.materialize("SELECT 7 AS x")
            with once_running(engine, lambda: os.kill(os.getpid(), signal.SIGINT)):
                backend.query(SLOW[engine.name])
    finally:
        signal.signal(signal.SIGINT, handler)
    eventually(lambda: not running(engine))
    assert not leftovers(engine)


@warehouses
def test_bad_sql_is_an_input_error_of_one_line(engine):
    table = engine.load(pa.table({"t": ["a"]}))
    with scoped(engine.target) as backend:
        for sql in [
            "SELECT * FROM absent",
            "SELECT absent",
            "SELECT 1 +",
            f"SELECT CAST(t AS INT) FROM {table}",
        ]:
            for run in (backend.query, lambda sql: streamed(backend, sql)):
                with pytest.raises(InputError) as caught:
                    run(sql)
                assert "\n" not in str(caught.value) and caught.value.sql == sql
        with pytest.raises(InputError, match="absent"):
            backend.pin("absent")


@warehouses
def test_dropping_one_table_keeps_the_others(engine):
    with scoped(engine.target) as backend:
        first = backend.materialize("SELECT 1 AS x")
        second = backend.materialize(f"SELECT x + 1 AS x FROM {first} -- a comment")
        backend.drop(first)
        with backend.scope():
            inner = backend.materialize("SELECT 5 AS x")
        assert total(backend, second) == 2
        with pytest.raises(InputError):
            total(backend, inner)


@warehouses
def test_write_lasts_and_replaces_only_when_told(engine):
    name = next(_names)
    with scoped(engine.target) as backend:
        backend.write(f"SELECT * FROM {backend.materialize('SELECT 1 AS x')}", name, replace=False)
        with pytest.raises(InputError, match="already exists; add --replace"):
            backend.write("SELECT 2 AS x", name, replace=False)
    with scoped(engine.target) as backend:
        with pytest.raises(InputError):
            backend.write(f"SELECT x / (x - 1) AS x FROM {name}", name, replace=True)
        backend.write(f"SELECT x + 10 AS x FROM {backend.pin(name)} AS s", name, replace=True)
    assert engine.run(f"SELECT * FROM {name}") == [(11,)]
    assert not leftovers(engine)


@warehouses
def test_streams_keep_types_and_can_be_abandoned(engine):
    moment = datetime(2024, 11, 3, 6, 30)
    row = [
        1,
        float("inf"),
        Decimal("1.50"),
        date(2024, 1, 2),
        moment,
        moment.replace(tzinfo=UTC),
        True,
        "é",
        b"\0",
    ]
    rows = pa.table({f"c{n}": [value, None] for n, value in enumerate(row)})
    table, many = engine.load(rows), engine.load(pa.table({"x": range(70_000)}))
    with scoped(engine.target) as backend:
        assert streamed(backend, f"SELECT * FROM {table} ORDER BY c0 NULLS LAST").equals(rows)
        assert streamed(backend, f"SELECT * FROM {table} WHERE c0 = 9").schema.equals(rows.schema)
        sizes = [batch.num_rows for batch in backend.stream(f"SELECT * FROM {many}")]
        assert sum(sizes) == 70_000 > max(sizes)
        abandoned = backend.stream(f"SELECT * FROM {many}")
        next(batch for batch in abandoned if batch.num_rows)
        assert total(backend, many) == sum(range(70_000))
    abandoned.close()


@pytest.mark.parametrize(
    ("package", "url", "extra"),
    [("psycopg", "postgresql://", "postgres"), ("pyspark", "spark:local", "spark")],
)
def test_a_missing_extra_says_what_to_install(package, url, extra):
    hide = f"import sys; sys.modules[{package!r}] = None"
    done = python(f"{hide}; from rsql.engines.registry import open_backend; open_backend({url!r})")
    assert f"pip install '.[{extra}]' in a clone of rsql" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("url", "error"),
    [
        ("postgresql://u:{secret}@{host}/d", EngineError),
        ("postgresql://u@{host}/d?password={secret}", EngineError),
        ("postgresql://u:{secret}%zz@{host}/d", InputError),
        ("postgresql://u@{host}/d?password=a&{secret}", InputError),
        ("postgresql://u:{secret}@@{host}/d", InputError),
        ("postgresql://127.0.0.1:{secret}/x@{host}/d", InputError),
        ("sc://{host}/;use_ssl=false;token={secret}", EngineError),
        ("sc://{host}/;token{secret}", InputError),
        ("sc://{host};token={secret}", InputError),
        ("spark://u:{secret}@{host}", InputError),
    ],
)
def test_passwords_never_show(url, error):
    pytest.importorskip("psycopg" if url.startswith("postgres") else "pyspark")
    secret = "hunter" + "2"
    url = url.format(secret=secret, host=f"127.0.0.1:{servers.free_port()}")
    with pytest.raises(error) as caught:
        open_backend(url)
    assert secret not in "".join(traceback.format_exception(caught.value)) + repr(caught.value)
    assert caught.value.__context__ is None and "\n" not in str(caught.value)


class TestPostgres:
    @pytest.fixture
    def engine(self, postgres_engine):
        return postgres_engine

    @pytest.fixture
    def connection(self, postgres_url):
        import psycopg

        factories = {"row_factory": psycopg.rows.dict_row, "cursor_factory": psycopg.ClientCursor}
        with closing(psycopg.connect(postgres_url, **factories)) as connection:
            yield connection

    @pytest.fixture
    def reader(self, engine):
        """The URL of a role with no rights, not even TEMP, and its name."""
        role = next(_names)
        engine.run(f"CREATE ROLE {role} LOGIN PASSWORD 'letmein'; REVOKE TEMP ON DATABASE postgres FROM PUBLIC")
        yield engine.target.replace("postgres@", f"{role}@"), role
        engine.run("GRANT TEMP ON DATABASE postgres TO PUBLIC")

    def test_a_role_with_only_select(self, engine, reader, monkeypatch):
        (url, role), table, private = reader, engine.load(THREE), engine.load(THREE)
        engine.run(f"GRANT SELECT ON {table} TO {role}")
        monkeypatch.setenv("PGPASSWORD", "wrong")
        with pytest.raises(EngineError, match="password authentication failed"):
            open_backend(url)
        monkeypatch.setenv("PGPASSWORD", "letmein")
        with scoped(url) as backend:
            relation = backend.materialize(f"SELECT * FROM {backend.pin(table)}")
            engine.run(f"DELETE FROM {table}")
            assert relation.startswith("(") and total(backend, relation) == 6
            with pytest.raises(EngineError, match="permission denied"):
                backend.pin(private)
            assert backend.query("SHOW application_name") == [("rsql",)]

    @pytest.mark.parametrize("autocommit", [False, True])
    @pytest.mark.parametrize("in_transaction", [False, True])
    @pytest.mark.parametrize("writes", [False, True])
    def test_a_borrowed_connection_is_left_as_found(self, engine, connection, autocommit, in_transaction, writes):
        def state():
            status = connection.info.transaction_status
            with connection.transaction():
                found = connection.execute(
                    "SELECT name, setting FROM pg_settings UNION SELECT name, '' FROM pg_cursors UNION "
                    "SELECT relname, '' FROM pg_class WHERE relpersistence = 't' ORDER BY 1"
                ).fetchall()
            return status, connection.autocommit, connection.isolation_level, found

        table, name = engine.load(THREE), next(_names)
        connection.execute("SET work_mem = '5MB'; SET DateStyle = 'German'; CREATE TEMP TABLE mine (x int)")
        connection.commit()
        connection.autocommit = autocommit
        if in_transaction:
            connection.execute(f"{'BEGIN;' * autocommit} SET LOCAL extra_float_digits = -5")
        before = state()
        with scoped(connection) as backend:
            pinned = backend.pin(table)
            engine.run(f"DELETE FROM {table}")
            assert backend.query(f"SELECT max(x) / CAST(9 AS float), '%s' FROM {pinned}") == [(1 / 3, "%s")]
            unfinished = backend.stream(f"SELECT * FROM {backend.materialize('SELECT 1 AS x')}")
            next(unfinished)
            with pytest.raises(InputError):
                backend.query("SELECT 1 / 0")
            if writes:
                backend.write("SELECT 1 AS x", name, replace=False)
        assert state() == before
        exists = f"SELECT to_regclass('{name}') IS NOT NULL"
        assert engine.run(exists) == [(writes and not in_transaction,)]
        connection.commit()
        assert engine.run(exists) == [(writes,)]

    def test_read_only_transactions(self, engine, connection):
        table = engine.load(THREE)
        connection.read_only = True
        with scoped(connection) as backend:
            assert total(backend, backend.materialize(f"SELECT * FROM {backend.pin(table)}")) == 6
            with pytest.raises(EngineError, match="read-only"):
                backend.write("SELECT 1", next(_names), replace=False)
        connection.execute("SELECT 1")
        with pytest.raises(InputError, match="READ COMMITTED"), scoped(connection) as backend:
            backend.pin(table)

    @pytest.mark.parametrize("granted", ["a, b, d", "a, d"])
    def test_a_role_with_grants_on_columns(self, engine, reader, monkeypatch, granted):
        (url, role), table = reader, engine.load(pa.table({"a": [0, 1], "b": [0, 1], "d": [0, 1]}))
        engine.run(f"GRANT SELECT ({granted}) ON {table} TO {role}")
        monkeypatch.setenv("PGPASSWORD", "letmein")
        with rsql.connect(url) as database:
            result = database.table(table, "d").measure()
        assert ", ".join(column.name for column in result.columns) == granted
        assert any("may not read: b" in notice for notice in result.context.notices) == (granted == "a, d")

    def test_a_sampled_view_is_refused_if_it_cannot_be_run_once(self, engine, reader, monkeypatch):
        (url, role), table, view = reader, engine.load(THREE), next(_names)
        engine.run(
            f"CREATE VIEW {view} AS SELECT * FROM {table} WHERE random() < 0.9; GRANT SELECT ON {view} TO {role}"
        )
        monkeypatch.setenv("PGPASSWORD", "letmein")
        with rsql.connect(url) as database, pytest.raises(InputError, match="other rows each time"):
            database.table(view).measure()

    def test_no_setting_reaches_a_poolers_next_client(self, engine):
        import psycopg

        def settings():
            with psycopg.connect(url, autocommit=True) as other:
                return other.execute(
                    "SELECT name, setting FROM pg_settings WHERE name <> 'application_name'"
                ).fetchall()

        with ExitStack() as stack:
            try:
                url = stack.enter_context(servers.pgbouncer(engine.target))
            except servers.EngineAbsent as absent:
                pytest.skip(str(absent))
            before, table = settings(), engine.load(THREE)
            for _ in range(2):
                with rsql.connect(url) as database:
                    assert database.table(f"SELECT * FROM {table}").measure(as_is=True).rows == 3
            assert settings() == before

    def test_an_old_server_is_refused(self, engine, monkeypatch):
        monkeypatch.setattr("psycopg.ConnectionInfo.server_version", 130_011)
        with pytest.raises(EngineError, match="PostgreSQL 13 is too old: rsql needs 14"):
            open_backend(engine.target)

    def test_a_failed_transaction_is_refused(self, connection):
        with pytest.raises(Exception, match="division"):
            connection.execute("SELECT 1 / 0")
        with pytest.raises(InputError, match="roll it back"), scoped(connection):
            pass

    def test_a_reload_in_progress_is_awaited(self, engine, connection):
        table = engine.load(THREE)
        connection.execute(f"TRUNCATE {table}; INSERT INTO {table} VALUES (10)")
        commit = threading.Timer(0.3, connection.commit)
        commit.start()
        with scoped(engine.target) as backend:
            assert total(backend, backend.pin(table)) == 10
        commit.join()

    def test_a_killed_server_process(self, engine):
        def kill():
            engine.run(f"SELECT pg_terminate_backend({running(engine)[0][0]})")

        with closing(open_backend(engine.target)) as backend:
            with pytest.raises(EngineError, match="lost the connection"), backend.scope():
                backend.materialize("SELECT 1 AS x")
                with once_running(engine, kill):
                    backend.query(SLOW["postgres"])
            with pytest.raises(EngineError, match="lost the connection"), backend.scope():
                pass
        assert not leftovers(engine)

    def test_a_write_lost_with_the_server_is_reported(self, engine):
        with pytest.raises(EngineError, match="lost the connection"), scoped(engine.target) as backend:
            backend.write("SELECT 1", next(_names), replace=False)
            engine.run(f"SELECT pg_terminate_backend({backend.connection.info.backend_pid}, 5000)")

    def test_long_names_are_not_cut(self, engine):
        with pytest.raises(InputError, match="63 bytes"), scoped(engine.target) as backend:
            backend.write(f'SELECT 1 AS "{"年" * 22}"', next(_names), replace=False)

    def test_kinds_and_streams_of_rare_types(self, engine):
        engine.run("CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN age AS int; CREATE EXTENSION citext")
        uuid = "00000000-0000-0000-0000-000000000001"
        columns = [
            ("'ok'::mood", "text", "ok"),
            ("5::age", "integer", 5),
            ("'A'::citext", "text", "A"),
            ("'a'::char(2)", "text", "a "),
            ("1e-40::numeric", "decimal", "0." + "0" * 39 + "1"),
            ("'NaN'::numeric(4, 1)", "decimal", None),
            ("1::money", "decimal", "$1.00"),
            (f"'{uuid}'::uuid", "other", uuid),
            ("'24:00'::time", "time", "24:00:00"),
            ("'1 mon'::interval", "duration", "1 mon"),
            ("'{{1},{2}}'::int[]", "nested", "{{1},{2}}"),
            ("'[1]'::jsonb", "nested", "[1]"),
        ]
        select = "SELECT " + ", ".join(f"{sql} AS c{n}" for n, (sql, _, _) in enumerate(columns))
        with scoped(engine.target) as backend:
            assert [kind for _, kind in backend.describe(select)] == [kind for _, kind, _ in columns]
            assert [c[0].as_py() for c in streamed(backend, select).columns] == [v for _, _, v in columns]


def test_an_old_pyspark_is_refused(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", SimpleNamespace(__version__="4.1.2"))
    with pytest.raises(EngineError, match=r"PySpark 4\.1\.2 is too old"):
        open_backend("spark:local")


def test_an_engine_error_in_analyze_is_an_error(monkeypatch):
    def failing(search, _seed):
        return search.table.backend.query("SELECT no_such_function(1)")

    monkeypatch.setattr("rsql.commands.analyze.auto", failing)
    with rsql.table(pa.table({"a": [0, 1], "d": [0, 1]}), "d") as table, pytest.raises(RsqlError, match="no_such"):
        table.analyze()


class TestSpark:
    def test_an_old_server_is_refused(self, spark_session, monkeypatch):
        monkeypatch.setattr(spark_session, "version", "3.5.6-amzn-1")
        with pytest.raises(EngineError, match="too old"):
            open_backend(spark_session)

    def test_a_borrowed_session_is_left_as_found(self, spark_session, tmp_path):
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
                    assert backend.query("SELECT " + backend.dialect.literal("\\'${x}")) == [("\\'${x}",)]
                    with pytest.raises(RsqlError, match="OVERFLOW"):
                        backend.query(f"SELECT x + {2**63 - 1} FROM {backend.parquet(str(tmp_path))}")
            assert session.conf.getAll == before
            assert session.getTags() == {"theirs"} and not session.sparkContext.getJobTags()
            assert cached.storageLevel.useMemory
        finally:
            cached.unpersist(True)
            session.clearTags()
            for key in theirs:
                session.conf.unset(key)

    def test_parquet_merges_schemas_and_fixes_its_files(self, spark_session, tmp_path):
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

    def test_a_partitioned_table_is_pinned_without_a_copy(self, spark_engine):
        name, rows = next(_names), [(1, "01"), (2, "a b/[c]%41+"), (3, None)]
        spark_engine.run(f"CREATE TABLE {name} (x INT, p STRING) USING parquet PARTITIONED BY (p)")
        spark_engine.run(f"INSERT INTO {name} VALUES (1, '01'), (2, 'a b/[c]%41+'), (3, NULL)")
        with scoped(spark_engine.target) as backend:
            pinned = backend.pin(name)
            spark_engine.run(f"INSERT INTO {name} VALUES (4, '01'), (5, 'new')")
            assert backend.query(f"SELECT * FROM {pinned} ORDER BY x") == rows
            assert not spark_engine.target.sparkContext._jsc.getPersistentRDDs()

    def test_the_folder_of_a_forgotten_table_is_replaced_only_when_told(self, spark_engine):
        name = next(_names)
        spark_engine.target.range(3).write.parquet(f"{spark_engine.target.conf.get('spark.sql.warehouse.dir')}/{name}")
        with scoped(spark_engine.target) as backend:
            with pytest.raises(InputError, match="already exists"):
                backend.write("SELECT 1 AS x", name, replace=False)
            backend.write("SELECT 1 AS x", name, replace=True)
        assert spark_engine.run(f"SELECT * FROM {name}") == [(1,)]

    @pytest.mark.usefixtures("spark_session")  # only for its skip
    def test_an_own_session_is_quiet_and_tidy_even_when_killed(self, tmp_path):
        done = python(
            f"""if True:
            import threading
            from rsql.engines.registry import open_backend
            from rsql.errors import RsqlError

            backend = open_backend("spark:local[1]")
            for sql in ("SELECT * FROM absent", {SLOW["spark"]!r}, "SELECT 1"):
                try:
                    with backend.scope():
                        if "range" in sql:
                            threading.Timer(1, backend.session.sparkContext._gateway.proc.kill).start()
                        backend.query(sql)
                except RsqlError as error:
                    print(error.exit_status)
            backend.close()
            """,
            cwd=tmp_path,
        )
        assert (done.stdout.split(), done.stderr, os.listdir(tmp_path)) == (["2", "3", "3"], "", [])

    def test_connect(self, spark_url):
        with closing(open_backend(spark_url)) as backend:
            before = backend.session.conf.getAll
            with backend.scope():
                backend.write("SELECT id AS x FROM range(4)", "t", replace=False)
                with pytest.raises(InputError, match="already exists"):
                    backend.write("SELECT 1", "t", replace=False)
                kept = backend.materialize(f"SELECT * FROM {backend.pin('t')}")
                with pytest.raises(TimeLimitError), backend.time_limit(0.5):
                    backend.query(SLOW["spark"])
                with pytest.raises(InputError, match="absent"):
                    backend.query("SELECT absent")
                with pytest.raises(InputError, match="CAST_INVALID_INPUT"):
                    backend.query(f"SELECT CAST('a' || x AS INT) FROM {kept}")
                assert backend.describe(f"SELECT * FROM {kept}") == [("x", "integer")]
                assert streamed(backend, f"SELECT * FROM {kept} ORDER BY x")["x"].to_pylist() == [0, 1, 2, 3]
            assert backend.query("SHOW VIEWS") == []
            assert backend.session.conf.getAll == before
