"""Fixtures that run one test on several engines."""

import os
import time
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from rsql.cli import run
from tests.support import marks, servers, typed_tables
from tests.support.engines import ENGINES
from tests.support.waiting import TickingClock


def pytest_configure(config):
    for name, meaning in marks.MARKS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        marks.mark_engines(item)
    marks.mark_quick(items)


@contextmanager
def _started(server):
    with ExitStack() as stack:
        try:
            running = stack.enter_context(server)
        except servers.EngineAbsent as absent:
            (pytest.fail if os.environ.get("RSQL_REQUIRE_ENGINES") == "1" else pytest.skip)(str(absent))
        yield running


@pytest.fixture(scope="session")
def engine_named(tmp_path_factory):
    """Starts each engine when it is first asked for."""
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(_started(ENGINES[name].started(tmp_path_factory.mktemp(name)))))


@pytest.fixture(params=list(ENGINES))
def engine(request, engine_named):
    return engine_named(request.param)


@pytest.fixture(params=[name for name, engine in ENGINES.items() if not engine.is_slow])
def fast_engine(request, engine_named):
    return engine_named(request.param)


@pytest.fixture(scope="session")
def duckdb_engine(engine_named):
    return engine_named("duckdb")


@pytest.fixture(scope="session")
def postgres_engine(engine_named):
    return engine_named("postgres")


@pytest.fixture(scope="session")
def postgres_url(postgres_engine):
    return postgres_engine.target


@pytest.fixture(scope="session")
def spark_engine(engine_named):
    return engine_named("spark")


@pytest.fixture(scope="session")
def spark_session(spark_engine):
    return spark_engine.target


@pytest.fixture(scope="module")
def spark_url():
    """A Spark Connect server. It takes a JVM of its own."""
    with _started(servers.spark_connect()) as url:
        yield url


@pytest.fixture
def clock(monkeypatch):
    """Time limits run out after a set amount of work, however fast the machine."""
    monkeypatch.setattr(time, "monotonic", ticking := TickingClock())
    return ticking


@pytest.fixture
def store(request, tmp_path):
    """Puts columns from `typed_tables` on one of its routes."""

    def stored(columns, route):
        engine = request.getfixturevalue("postgres_engine" if route == "postgres" else "duckdb_engine")
        return typed_tables.store(columns, route, engine, tmp_path)

    return stored


@pytest.fixture
def command(capsys):
    """Runs a command line that must succeed, and returns its standard output."""

    def output(*arguments):
        status, printed = run(list(map(str, arguments))), capsys.readouterr()
        assert status == 0, printed.err
        return printed.out

    return output
