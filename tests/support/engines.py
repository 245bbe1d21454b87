"""The engines under test. One joins the conformance suite by a subclass of `Engine`, listed in ENGINES."""

import itertools
from abc import ABC, abstractmethod
from contextlib import contextmanager
from typing import ClassVar

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from rsql.engines.registry import DIALECTS
from tests.support import servers
from tests.support.waiting import GUARD_SECONDS

# What a test may ask for with `@pytest.mark.needs`. On an engine that lacks it, the test runs and must fail.
CAPABILITIES = {
    "cancelling": "a time limit stops a statement that is running",
    "monitoring": "another client can see which statements are running",
    "interleaving": "a query may run while a stream is partly read",
    "recovering": "a scope goes on after a statement has failed",
}

_numbers = itertools.count()


def fresh_name():
    """For a table, a view or a role, in an engine that other tests share."""
    return f"made_{next(_numbers)}"


class Engine(ABC):
    """`target` is what rsql connects to. The methods reach the engine without rsql, as another client would."""

    name: str  # its dialect's
    is_server = True  # so its tests are left out of the quick tier
    is_slow = False  # so its tests share one worker, and `fast_engine` leaves it out
    lacks: ClassVar[dict[str, str]] = {}  # capabilities, each with the reason

    # SQL that each engine spells its own way.
    endless_query: str  # gives a column x, long after any test has ended
    set_new_york_time, reset_time_zone = "SET TimeZone = 'America/New_York'", "RESET TimeZone"
    lax_collation: str  # under which 'a' equals 'A'
    other_value = "CAST('00000000-0000-0000-0000-000000000001' AS UUID)"  # of the kind "other", with a 1 in its text

    def __init__(self, target):
        self.target, self.dialect = target, DIALECTS[self.name]

    @classmethod
    @abstractmethod
    def started(cls, folder):
        """A context manager for a running engine, which may keep files in `folder`. It may raise EngineAbsent."""

    @abstractmethod
    def run(self, sql):
        """The rows, as tuples."""

    @abstractmethod
    def _store(self, name, table): ...

    @abstractmethod
    def leftovers(self):
        """The temporary objects of rsql's that exist now."""

    def running(self):
        """The runs of `endless_query` that are going on now."""
        raise NotImplementedError

    def load(self, table):
        """Store an Arrow table; returns its new name."""
        name = fresh_name()
        self._store(name, table)
        return name


class DuckDBEngine(Engine):
    name, is_server = "duckdb", False
    lacks: ClassVar = {
        "cancelling": "on a borrowed connection, an interrupt would abort the user's transaction",
        "monitoring": "it has no list of running statements",
        "interleaving": "a connection has one open result",
        "recovering": "on a borrowed connection, an error aborts the transaction that holds the snapshot",
    }
    endless_query = "SELECT i AS x FROM range(10000000000000) AS t(i) WHERE hash(i) = 1"
    reset_time_zone = "SET TimeZone = 'UTC'"  # its streams show instants in the session's zone
    lax_collation = "NOCASE"

    def __init__(self, target, connection):
        super().__init__(target)
        self.connection = connection

    @classmethod
    @contextmanager
    def started(cls, folder):
        with duckdb.connect() as lent, lent.cursor() as own:
            lent.execute(cls.reset_time_zone)
            yield cls(lent, own)

    def run(self, sql):
        return self.connection.execute(sql).fetchall()

    def _store(self, name, table):
        self.connection.from_arrow(table).create(name)

    def leftovers(self):
        # Only the connection that made a temporary table can see it.
        return self.target.execute(
            "SELECT table_name FROM information_schema.tables WHERE table_name LIKE 'rsql%'"
        ).fetchall()


class PostgresEngine(Engine):
    name = "postgres"
    endless_query = f"SELECT CAST(pg_sleep({2 * GUARD_SECONDS}) AS text) AS x"
    lax_collation = "lax"

    def __init__(self, url, connection):
        super().__init__(url)
        self.connection = connection

    @classmethod
    @contextmanager
    def started(cls, folder):
        with servers.postgres() as url:
            import psycopg

            with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
                connection.execute(
                    "CREATE COLLATION lax (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
                )
                yield cls(url, connection)

    def run(self, sql):
        cursor = self.connection.execute(sql)
        return cursor.fetchall() if cursor.description is not None else []

    def leftovers(self):
        return self.run("SELECT relname FROM pg_class WHERE relname LIKE 'rsql%'")

    def running(self):
        return self.run("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE '/* rsql */%'")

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
    name, is_slow = "spark", True
    endless_query = "SELECT id AS x FROM range(10000000000000) WHERE xxhash64(id) = 1"
    set_new_york_time, reset_time_zone = "SET TIME ZONE 'America/New_York'", "RESET spark.sql.session.timeZone"
    lax_collation = "UTF8_LCASE_RTRIM"
    other_value = "INTERVAL '1' YEAR"

    def __init__(self, session, folder):
        super().__init__(session)
        self.folder = folder

    @classmethod
    @contextmanager
    def started(cls, folder):
        with servers.spark() as session:
            yield cls(session, folder)

    def leftovers(self):
        return self.run("SHOW VIEWS LIKE 'rsql*'") + list(self.target.sparkContext._jsc.getPersistentRDDs())

    def running(self):
        return self.target.sparkContext.statusTracker().getActiveJobsIds()

    def run(self, sql):
        return [tuple(row) for row in self.target.sql(sql).collect()]

    def _store(self, name, table):
        (self.folder / name).mkdir()
        # Spark reads neither nanoseconds nor Arrow's null type.
        fields = [f.with_type(pa.string()) if f.type == pa.null() else f for f in table.schema]
        pq.write_table(table.cast(pa.schema(fields)), self.folder / name / "0.parquet", coerce_timestamps="us")
        self.run(f"CREATE TABLE {name} USING parquet LOCATION '{self.folder / name}'")


ENGINES = {engine.name: engine for engine in (DuckDBEngine, PostgresEngine, SparkEngine)}
