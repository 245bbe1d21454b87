"""Tries SQL away from a borrowed connection's transaction, which any error during a query would abort.

DuckDB has no savepoints. Each trial raises the error that the real run would, or nothing if it cannot tell.
"""

import re
import tempfile
from contextlib import closing, suppress

import duckdb

from rsql.engines.duckdb.dialect import DuckDB
from rsql.engines.duckdb.lineage import FILE_READERS, Lineage

_DIALECT = DuckDB()
_READS_FILES = re.compile(rf"\b({FILE_READERS})\(")
_NOT_SEEN_THERE = (duckdb.CatalogException, duckdb.BinderException)


def bind(connection: duckdb.DuckDBPyConnection, select: str) -> None:
    """Finds bad syntax, names, types and paths. Unlike `execute`, these two calls leave the transaction alone."""
    if [statement.type for statement in connection.extract_statements(select)] == [duckdb.StatementType.SELECT]:
        connection.sql(select)


def try_files(connection: duckdb.DuckDBPyConnection, select: str) -> None:
    """If a query reads files, runs it on a second connection, which sees no temporary or uncommitted table."""
    if _READS_FILES.search(select):
        with closing(connection.cursor()) as other, suppress(*_NOT_SEEN_THERE):
            other.execute(every_value(select)).fetchall()


def try_on_copies(connection: duckdb.DuckDBPyConnection, select: str, lineage: Lineage) -> None:
    """Runs a query in another database, on copies of its tables as the transaction sees them."""
    with (
        tempfile.TemporaryDirectory(prefix="rsql-") as folder,
        duckdb.connect(config={"temp_directory": folder, "autoinstall_known_extensions": False}) as other,
    ):
        try:
            _copy(connection, other, lineage)
            trial = other.sql(every_value(select))
        except duckdb.Error:
            return  # it needs something that cannot be copied, such as a Python function or a secret
        trial.fetchall()


def every_value(select: str) -> str:
    """A query of one row that computes every value of another."""
    return f"SELECT max(hash(COLUMNS(*))) FROM ({select}\n) AS tried"


def _copy(connection: duckdb.DuckDBPyConnection, other: duckdb.DuckDBPyConnection, lineage: Lineage) -> None:
    other.execute("SET enable_progress_bar = false; SET python_enable_replacements = false")
    [(database, schema, *settings)] = connection.execute(
        "SELECT current_database(), current_schema(), current_setting('TimeZone'), current_setting('integer_division')"
    ).fetchall()
    for name, value in zip(("TimeZone", "integer_division"), settings, strict=True):
        other.execute(f"SET {name} = {_DIALECT.literal(value)}")

    def use(*place: str) -> None:
        catalog, inner = map(_DIALECT.identifier, (database, schema) if place[0] == "temp" else place)
        other.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {catalog}; CREATE SCHEMA IF NOT EXISTS {catalog}.{inner}")
        other.execute(f"USE {catalog}.{inner}")

    views = [relation for relation in lineage.relations if relation.view and "_scan()" not in relation.view]
    # The other views are registered frames.
    for table in (relation for relation in lineage.relations if relation not in views):
        use(table.database, table.schema)
        rows = connection.sql(f"FROM {table.qualified}")
        columns = ", ".join(f"{_DIALECT.identifier(n)} {t}" for n, t in zip(rows.columns, rows.types, strict=True))
        other.execute(f"CREATE {'TEMP ' * (table.database == 'temp')}TABLE {table.qualified} ({columns})")
        other.register("rsql_rows", rows.to_arrow_reader())
        other.execute(f"INSERT INTO {table.qualified} FROM rsql_rows")
    # Views and macros may use each other, so each round makes those that can be made.
    waiting = [(view[:2], str(view.view)) for view in views] + [
        ((database, schema), m) for m in lineage.macros.values()
    ]
    for _ in range(len(waiting)):
        for place, definition in list(waiting):
            with suppress(*_NOT_SEEN_THERE):
                use(*place)
                other.execute(definition)
                waiting.remove((place, definition))
    use(database, schema)
