"""Fixtures that run one test on several engines."""

import itertools
import os
from contextlib import ExitStack, contextmanager

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import servers
import typed_tables

from rsql.cli import run
from rsql.engines.registry import DIALECTS

_table_names = (f"loaded_{n}" for n in itertools.count())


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


class Engine:
    """`target` is what rsql connects to. `load` and `run` reach the engine without rsql."""

    def __init__(self, name, target):
        self.name, self.target, self.dialect = name, target, DIALECTS[name]

    def load(self, table):
        """Store an Arrow table; returns its new name."""
        name = next(_table_names)
        self._store(name, table)
        return name


class DuckDBEngine(Engine):
    def run(self, sql):
        return self.target.execute(sql).fetchall()

    def _store(self, name, table):
        self.target.from_arrow(table).create(name)


class PostgresEngine(Engine):
    def __init__(self, url, connection):
        super().__init__("postgres", url)
        self.connection = connection

    def run(self, sql):
        cursor = self.connection.execute(sql)
        return cursor.fetchall() if cursor.description is not None else []

    def _store(self, name, table):
        columns = ", ".join(f"{self.dialect.identifier(f.name)} {self._type(f.type)}" for f in table.schema)
        self.run(f"CREATE TABLE {name} ({columns})")
        with self.connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
                copy.write_row(row)
        self.run(f"ANALYZE {name}")

    def _type(self, arrow):
        if pa.types.is_dictionary(arrow):
            return self._type(arrow.value_type)
        if pa.types.is_list(arrow) or pa.types.is_large_list(arrow):
            return self._type(arrow.value_type) + "[]"
        if pa.types.is_decimal(arrow):
            return f"numeric({arrow.precision}, {arrow.scale})"
        if pa.types.is_timestamp(arrow):
            return "timestamptz" if arrow.tz else "timestamp"
        if pa.types.is_integer(arrow):
            return "numeric(20, 0)" if arrow == pa.uint64() else "bigint"
        return {
            pa.float32(): "real",
            pa.float64(): "double precision",
            pa.bool_(): "boolean",
            pa.date32(): "date",
            pa.time64("us"): "time",
            pa.binary(): "bytea",
        }.get(arrow, "text")


class SparkEngine(Engine):
    def __init__(self, session, folder):
        super().__init__("spark", session)
        self.folder = folder

    def run(self, sql):
        return [tuple(row) for row in self.target.sql(sql).collect()]

    def _store(self, name, table):
        (self.folder / name).mkdir()
        # Spark reads neither nanoseconds nor Arrow's null type.
        fields = [f.with_type(pa.string()) if f.type == pa.null() else f for f in table.schema]
        pq.write_table(table.cast(pa.schema(fields)), self.folder / name / "0.parquet", coerce_timestamps="us")
        self.run(f"CREATE TABLE {name} USING parquet LOCATION '{self.folder / name}'")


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
