"""Fixtures that run one test on several engines."""

import os
from contextlib import ExitStack, contextmanager

import duckdb
import pytest

from rsql.cli import run
from tests.support import servers, typed_tables
from tests.support.engines import DuckDBEngine, PostgresEngine, SparkEngine


def pytest_configure(config):
    config.addinivalue_line("markers", "spark: needs a JVM; leave out with -m 'not spark'")
    config.addinivalue_line("markers", "xdist_group: tests that share one worker")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    # One group, so that `pytest -n 2 --dist loadgroup` starts one JVM.
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        if parameters.get("engine") == "spark" or {"spark_session", "spark_url"} & set(item.fixturenames):
            item.add_marker(pytest.mark.spark)
        if item.get_closest_marker("spark"):
            item.add_marker(pytest.mark.xdist_group("spark"))


@contextmanager
def _started(server):
    with ExitStack() as stack:
        try:
            running = stack.enter_context(server)
        except servers.EngineAbsent as absent:
            (pytest.fail if os.environ.get("RSQL_REQUIRE_ENGINES") == "1" else pytest.skip)(str(absent))
        yield running


@pytest.fixture(scope="session")
def postgres_url():
    with _started(servers.postgres()) as url:
        yield url


@pytest.fixture(scope="session")
def spark_session():
    with _started(servers.spark()) as session:
        yield session


@pytest.fixture(scope="module")
def spark_url():
    """A Spark Connect server. It takes a JVM of its own."""
    with _started(servers.spark_connect()) as url:
        yield url


@pytest.fixture(scope="session")
def duckdb_engine():
    with duckdb.connect() as connection:
        yield DuckDBEngine("duckdb", connection)


@pytest.fixture(scope="session")
def postgres_engine(postgres_url):
    import psycopg

    with psycopg.connect(postgres_url, autocommit=True, prepare_threshold=None) as connection:
        yield PostgresEngine(postgres_url, connection)


@pytest.fixture(scope="session")
def spark_engine(spark_session, tmp_path_factory):
    return SparkEngine(spark_session, tmp_path_factory.mktemp("spark-tables"))


@pytest.fixture(params=["duckdb", "postgres", "spark"])
def engine(request):
    return request.getfixturevalue(f"{request.param}_engine")


@pytest.fixture(params=["duckdb", "postgres"])
def fast_engine(request):
    return request.getfixturevalue(f"{request.param}_engine")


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
