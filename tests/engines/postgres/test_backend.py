"""PostgreSQL: roles, borrowed connections, poolers, lost servers and its own types."""

from contextlib import ExitStack, closing

import pyarrow as pa
import pytest

import rsql
from rsql.engines.registry import open_backend
from rsql.errors import EngineError, InputError
from tests.support import servers
from tests.support.backends import THREE, scoped, streamed, total
from tests.support.engines import fresh_name
from tests.support.waiting import GUARD_SECONDS, as_soon_as


@pytest.fixture
def engine(postgres_engine):
    return postgres_engine


@pytest.fixture
def connection(postgres_url):
    import psycopg

    factories = {"row_factory": psycopg.rows.dict_row, "cursor_factory": psycopg.ClientCursor}
    with closing(psycopg.connect(postgres_url, **factories)) as connection:
        yield connection


@pytest.fixture
def reader(engine):
    """The URL of a role with no rights, not even TEMP, and its name."""
    role = fresh_name()
    engine.run(f"CREATE ROLE {role} LOGIN PASSWORD 'letmein'; REVOKE TEMP ON DATABASE postgres FROM PUBLIC")
    yield engine.target.replace("postgres@", f"{role}@"), role
    engine.run("GRANT TEMP ON DATABASE postgres TO PUBLIC")


def test_a_role_with_only_select(engine, reader, monkeypatch):
    (url, role), table, private = reader, engine.load(THREE), engine.load(THREE)
    engine.run(f"GRANT SELECT ON {table} TO {role}")
    monkeypatch.setenv("PGPASSWORD", "wrong")
    with pytest.raises(EngineError, match="password authentication failed"):
        open_backend(url)
    monkeypatch.setenv("PGPASSWORD", "letmein")
    with scoped(url) as backend:
        relation = backend.materialize(f"SELECT * FROM {backend.pin(table)}", "test")
        engine.run(f"DELETE FROM {table}")
        assert relation.startswith("(") and total(backend, relation) == 6
        with pytest.raises(EngineError, match="permission denied"):
            backend.pin(private)
        assert backend.query("SHOW application_name", "test") == [("rsql",)]


@pytest.mark.parametrize("autocommit", [False, True])
@pytest.mark.parametrize("in_transaction", [False, True])
@pytest.mark.parametrize("writes", [False, True])
def test_a_borrowed_connection_is_left_as_found(engine, connection, autocommit, in_transaction, writes):
    def state():
        status = connection.info.transaction_status
        with connection.transaction():
            found = connection.execute(
                "SELECT name, setting FROM pg_settings UNION SELECT name, '' FROM pg_cursors UNION "
                "SELECT relname, '' FROM pg_class WHERE relpersistence = 't' ORDER BY 1"
            ).fetchall()
        return status, connection.autocommit, connection.isolation_level, found

    table, name = engine.load(THREE), fresh_name()
    connection.execute("SET work_mem = '5MB'; SET DateStyle = 'German'; CREATE TEMP TABLE mine (x int)")
    connection.commit()
    connection.autocommit = autocommit
    if in_transaction:
        connection.execute(f"{'BEGIN;' * autocommit} SET LOCAL extra_float_digits = -5")
    before = state()
    with scoped(connection) as backend:
        pinned = backend.pin(table)
        engine.run(f"DELETE FROM {table}")
        assert backend.query(f"SELECT max(x) / CAST(9 AS float), '%s' FROM {pinned}", "test") == [(1 / 3, "%s")]
        unfinished = backend.stream(f"SELECT * FROM {backend.materialize('SELECT 1 AS x', 'test')}", "test")
        next(unfinished)
        with pytest.raises(InputError):
            backend.query("SELECT 1 / 0", "test")
        if writes:
            backend.write("SELECT 1 AS x", name, replace=False)
    assert state() == before
    exists = f"SELECT to_regclass('{name}') IS NOT NULL"
    assert engine.run(exists) == [(writes and not in_transaction,)]
    connection.commit()
    assert engine.run(exists) == [(writes,)]


def test_read_only_transactions(engine, connection):
    table = engine.load(THREE)
    connection.read_only = True
    with scoped(connection) as backend:
        assert total(backend, backend.materialize(f"SELECT * FROM {backend.pin(table)}", "test")) == 6
        with pytest.raises(EngineError, match="read-only"):
            backend.write("SELECT 1", fresh_name(), replace=False)
    connection.execute("SELECT 1")
    with pytest.raises(InputError, match="READ COMMITTED"), scoped(connection) as backend:
        backend.pin(table)


@pytest.mark.parametrize("granted", ["a, b, d", "a, d"])
def test_a_role_with_grants_on_columns(engine, reader, monkeypatch, granted):
    (url, role), table = reader, engine.load(pa.table({"a": [0, 1], "b": [0, 1], "d": [0, 1]}))
    engine.run(f"GRANT SELECT ({granted}) ON {table} TO {role}")
    monkeypatch.setenv("PGPASSWORD", "letmein")
    with rsql.connect(url) as database:
        result = database.table(table, "d").measure()
    assert ", ".join(column.name for column in result.columns) == granted
    assert any("may not read: b" in notice for notice in result.context.notices) == (granted == "a, d")


def test_a_sampled_view_is_refused_if_it_cannot_be_run_once(engine, reader, monkeypatch):
    (url, role), table, view = reader, engine.load(THREE), fresh_name()
    engine.run(f"CREATE VIEW {view} AS SELECT * FROM {table} WHERE random() < 0.9; GRANT SELECT ON {view} TO {role}")
    monkeypatch.setenv("PGPASSWORD", "letmein")
    with rsql.connect(url) as database, pytest.raises(InputError, match="other rows each time"):
        database.table(view).measure()


def test_no_setting_reaches_a_poolers_next_client(engine):
    import psycopg

    def settings():
        with psycopg.connect(url, autocommit=True) as other:
            return other.execute("SELECT name, setting FROM pg_settings WHERE name <> 'application_name'").fetchall()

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


def test_an_old_server_is_refused(engine, monkeypatch):
    monkeypatch.setattr("psycopg.ConnectionInfo.server_version", 130_011)
    with pytest.raises(EngineError, match="PostgreSQL 13 is too old: rsql needs 14"):
        open_backend(engine.target)


def test_a_failed_transaction_is_refused(connection):
    with pytest.raises(Exception, match="division"):
        connection.execute("SELECT 1 / 0")
    with pytest.raises(InputError, match="roll it back"), scoped(connection):
        pass


def test_a_reload_in_progress_is_awaited(engine, connection):
    table = engine.load(THREE)
    connection.execute(f"TRUNCATE {table}; INSERT INTO {table} VALUES (10)")
    waiting = "SELECT 1 FROM pg_locks WHERE NOT granted"
    with as_soon_as(lambda: engine.run(waiting), connection.commit), scoped(engine.target) as backend:
        assert total(backend, backend.pin(table)) == 10


def test_a_killed_server_process(engine):
    def kill():
        engine.run(f"SELECT pg_terminate_backend({engine.running()[0][0]})")

    with closing(open_backend(engine.target)) as backend:
        with pytest.raises(EngineError, match="lost the connection"), backend.scope():
            backend.materialize("SELECT 1 AS x", "test")
            with as_soon_as(engine.running, kill):
                backend.query(engine.endless_query, "test")
        with pytest.raises(EngineError, match="lost the connection"), backend.scope():
            pass
    assert not engine.leftovers()


def test_a_write_lost_with_the_server_is_reported(engine):
    with pytest.raises(EngineError, match="lost the connection"), scoped(engine.target) as backend:
        backend.write("SELECT 1", fresh_name(), replace=False)
        engine.run(f"SELECT pg_terminate_backend({backend.connection.info.backend_pid}, {GUARD_SECONDS * 1000})")


def test_long_names_are_not_cut(engine):
    with pytest.raises(InputError, match="63 bytes"), scoped(engine.target) as backend:
        backend.write(f'SELECT 1 AS "{"年" * 22}"', fresh_name(), replace=False)


def test_kinds_and_streams_of_rare_types(engine):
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


def test_numeric_nan_is_missing(postgres_engine):
    key = postgres_engine.dialect.comparable("CAST('NaN' AS numeric(5, 2))", "decimal")
    assert postgres_engine.run(f"SELECT {key}") == [(None,)]


def test_postgres_keeps_everything_that_shares_the_sources_rows(postgres_engine):
    postgres_engine.run("""
        CREATE SCHEMA family;
        CREATE TABLE family.whole (a int, d text) PARTITION BY LIST (a);
        CREATE TABLE family.half PARTITION OF family.whole FOR VALUES IN (1, 2) PARTITION BY LIST (a);
        CREATE TABLE family.quarter PARTITION OF family.half FOR VALUES IN (1, 2);
        CREATE TABLE family.base (a int, d text);
        CREATE TABLE family.heir () INHERITS (family.base);
        CREATE TABLE family.a (a int);
        CREATE VIEW family.seen AS SELECT * FROM family.whole;
        CREATE FUNCTION family.listed() RETURNS SETOF family.base LANGUAGE plpgsql
            AS 'BEGIN RETURN QUERY SELECT * FROM family.heir; END';
        INSERT INTO family.whole VALUES (1, 'x'), (2, 'y');
        INSERT INTO family.heir VALUES (1, 'x'), (2, 'y')
    """)
    for source, target in [
        ("family.whole", "quarter"),
        ("family.quarter", "whole"),
        ("family.seen", "half"),
        ("SELECT * FROM family.base", "heir"),
        ("SELECT * FROM family.listed()", "heir"),
        ("WITH w AS (TABLE family.base) SELECT * FROM w", "heir"),
    ]:
        with pytest.raises(rsql.InputError, match="will not replace"):
            replace_table(postgres_engine, source, f"family.{target}")
    replace_table(postgres_engine, "SELECT a, lower(d) AS d FROM family.seen", "family.a")
    assert postgres_engine.run("SELECT count(*) FROM family.whole, family.base, family.a") == [(8,)]


def replace_table(engine, source, target):
    with rsql.connect(engine.target) as database:
        database.table(source, "d").approximate("x").into(target, replace=True)
