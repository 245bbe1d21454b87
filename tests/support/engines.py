"""The engines under test, reached without rsql."""

import itertools

import pyarrow as pa
import pyarrow.parquet as pq

from rsql.engines.registry import DIALECTS

_table_names = (f"loaded_{n}" for n in itertools.count())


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
