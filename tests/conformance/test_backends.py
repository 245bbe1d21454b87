"""Every backend as a guest: snapshots, cancellation, failures, and what they leave behind."""

import os
import signal
from contextlib import ExitStack, closing, nullcontext
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

from rsql.engines.registry import open_backend
from rsql.errors import InputError, TimeLimitError
from tests.support.backends import THREE, scoped, streamed, total
from tests.support.engines import fresh_name
from tests.support.waiting import as_soon_as, eventually


@pytest.mark.parametrize("kind", ["table", "view"])
def test_a_concurrent_writer_is_not_seen(engine, kind):
    source = table = engine.load(THREE)
    if kind == "view":
        engine.run(f"CREATE VIEW {(source := fresh_name())} AS SELECT * FROM {table}")
    with scoped(engine.target) as backend:
        pinned = backend.pin(source)
        engine.run(f"INSERT INTO {table} VALUES (10)")
        assert total(backend, pinned) == 6
    assert engine.run(f"SELECT sum(x) FROM {source}") == [(16,)]
    assert not engine.leftovers()


@pytest.mark.needs("cancelling", "monitoring")
@pytest.mark.parametrize("verb", ["query", "materialize", "stream"])
def test_a_time_limit_cancels_on_the_server_and_the_scope_goes_on(engine, verb):
    with scoped(engine.target) as backend:
        assert backend.cancellable
        kept = backend.materialize("SELECT 7 AS x", "test")
        with pytest.raises(TimeLimitError), backend.time_limit(0.4):
            list(getattr(backend, verb)(engine.endless_query, "test"))
        eventually(lambda: not engine.running())
        assert total(backend, kept) == 7
    assert not engine.leftovers()


@pytest.mark.needs("monitoring")
def test_ctrl_c_cancels_on_the_server(engine):
    eventually(lambda: not engine.running())
    # Not PySpark's handler, which would cancel the job for us.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), scoped(engine.target) as backend:
            backend.materialize("SELECT 7 AS x", "test")
            with as_soon_as(engine.running, lambda: os.kill(os.getpid(), signal.SIGINT)):
                backend.query(engine.endless_query, "test")
    finally:
        signal.signal(signal.SIGINT, handler)
    eventually(lambda: not engine.running())
    assert not engine.leftovers()


@pytest.mark.parametrize("scopes", ["one each", pytest.param("one for all", marks=pytest.mark.needs("recovering"))])
def test_bad_sql_is_an_input_error_of_one_line(engine, scopes):
    table = engine.load(pa.table({"t": ["a"]}))
    with closing(open_backend(engine.target)) as backend:
        outer, inner = (nullcontext, backend.scope) if scopes == "one each" else (backend.scope, nullcontext)
        with outer():
            for sql in ["SELECT * FROM absent", "SELECT absent", "SELECT 1 +", f"SELECT CAST(t AS INT) FROM {table}"]:
                for run in (lambda sql: backend.query(sql, "test"), lambda sql: streamed(backend, sql)):
                    with pytest.raises(InputError) as caught, inner():
                        run(sql)
                    assert "\n" not in str(caught.value) and caught.value.sql == sql
            with pytest.raises(InputError, match="absent"), inner():
                pinned = backend.pin("absent")
                if scopes == "one each":  # a backend may leave it to the first query to find out
                    backend.query(f"SELECT * FROM {pinned} AS s", "test")


def test_dropping_one_table_keeps_the_others(engine):
    with scoped(engine.target) as backend:
        first = backend.materialize("SELECT 1 AS x", "test")
        second = backend.materialize(f"SELECT x + 1 AS x FROM {first} -- a comment", "test")
        backend.drop(first)
        with backend.scope():
            inner = backend.materialize("SELECT 5 AS x", "test")
        assert total(backend, second) == 2
        with pytest.raises(InputError):
            total(backend, inner)


def test_write_lasts_and_replaces_only_when_told(engine):
    name = fresh_name()
    with scoped(engine.target) as backend:
        backend.write(f"SELECT * FROM {backend.materialize('SELECT 1 AS x', 'test')}", name, replace=False)
        with pytest.raises(InputError, match="already exists; add --replace"):
            backend.write("SELECT 2 AS x", name, replace=False)
    with scoped(engine.target) as backend:
        backend.write(f"SELECT x + 10 AS x FROM {backend.pin(name)} AS s", name, replace=True)
    assert engine.run(f"SELECT * FROM {name}") == [(11,)]
    assert not engine.leftovers()


@pytest.mark.needs("recovering")
def test_a_write_that_fails_keeps_the_table_and_the_scope(engine):
    name = fresh_name()
    with scoped(engine.target) as backend:
        backend.write("SELECT 1 AS x", name, replace=False)
    with scoped(engine.target) as backend:
        with pytest.raises(InputError):
            backend.write(f"SELECT CAST('a' || x AS INT) AS x FROM {name}", name, replace=True)
        backend.write(f"SELECT x + 10 AS x FROM {backend.pin(name)} AS s", name, replace=True)
    assert engine.run(f"SELECT * FROM {name}") == [(11,)]
    assert not engine.leftovers()


def test_streams_keep_types_and_come_in_batches(engine):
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
    table, many = engine.load(rows), engine.load(pa.table({"x": range(130_000)}))
    with scoped(engine.target) as backend:
        assert streamed(backend, f"SELECT * FROM {table} ORDER BY c0 NULLS LAST").equals(rows)
        assert streamed(backend, f"SELECT * FROM {table} WHERE c0 = 9").schema.equals(rows.schema)
        sizes = [batch.num_rows for batch in backend.stream(f"SELECT * FROM {many}", "test")]
        assert sum(sizes) == 130_000 > max(sizes)


@pytest.mark.needs("interleaving")
def test_a_stream_can_be_abandoned(engine):
    many = engine.load(pa.table({"x": range(130_000)}))
    with scoped(engine.target) as backend, ExitStack() as on_failure:
        abandoned = on_failure.enter_context(closing(backend.stream(f"SELECT * FROM {many}", "test")))
        next(batch for batch in abandoned if batch.num_rows)
        assert total(backend, many) == sum(range(130_000))
        on_failure.pop_all()
    abandoned.close()
