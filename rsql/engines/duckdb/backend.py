"""DuckDB: a private embedded database, a database file, or a borrowed connection."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING

import duckdb

from rsql.engines.base import DESCRIBING, WRITING, Backend, Row, first_line, table_exists
from rsql.engines.budget import Budget
from rsql.engines.duckdb import trials
from rsql.engines.duckdb.dialect import DuckDB
from rsql.engines.duckdb.interrupts import on_interrupt
from rsql.engines.duckdb.lineage import Catalog, Lineage
from rsql.engines.duckdb.types import kind_of
from rsql.engines.lakes import refuse_lakes_under
from rsql.engines.reads import Reads
from rsql.errors import EngineError, InputError, RsqlError, require
from rsql.queries.steps import steps
from rsql.values.kinds import Kind

if TYPE_CHECKING:
    import pyarrow as pa

_BAD_INPUT = (duckdb.ProgrammingError, duckdb.DataError, duckdb.IOException, duckdb.NotSupportedError)
_BATCH_ROWS = 122_880  # one of DuckDB's row groups
_RESERVED_DATABASES = ("main", "temp", "system")
_LOST = "DuckDB aborted the open transaction, so its uncommitted changes are lost; roll it back"


def connect(target: object, memory_limit: str | None, threads: int | None) -> Backend | None:
    if isinstance(target, duckdb.DuckDBPyConnection):
        return DuckDBBackend(target)
    if target is None or target == ":memory:":
        return DuckDBBackend(None, memory_limit, threads)
    if isinstance(target, str) and os.path.isfile(target):
        return DuckDBBackend(target, memory_limit, threads)
    return None


class DuckDBBackend(Backend):
    dialect = DuckDB()
    budget = Budget(most_rows_per_query=16_000_000)  # hash tables of about 1 GB

    def __init__(
        self,
        database: str | duckdb.DuckDBPyConnection | None = None,
        memory_limit: str | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(database)
        self.path = database if isinstance(database, str) else None
        self.borrowed = isinstance(database, duckdb.DuckDBPyConnection)
        self.has_tables = database is not None
        # An interrupt aborts the open transaction, and with it any work of the user's.
        self.private = self.cancellable = not self.borrowed
        self._registered: set[str] = set()
        self.guarding = False  # whether the open transaction holds work that an error would lose
        if isinstance(database, duckdb.DuckDBPyConnection):
            self.connection = database
            return
        # Holds spilled data and the readers' working files. Only this user can open it.
        self.folder = tempfile.mkdtemp(prefix="rsql-")
        self._remove_folder = weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        config: dict[str, str | bool | int | float | list[str]] = {
            "temp_directory": os.path.join(self.folder, "spill"),
            "autoinstall_known_extensions": False,
            "python_enable_replacements": False,
        }
        if memory_limit is not None:
            config["memory_limit"] = memory_limit
        else:
            # Reusing pages spares each of many short queries the cost of faulting them in again.
            config["block_allocator_memory"] = "384MB"
        if threads is not None:
            config["threads"] = threads
        try:
            self.connection = duckdb.connect(config=config)
            self.connection.execute("SET enable_progress_bar = false")
            if self.path:
                # The default database gives up its name, which the file may have too.
                self.connection.execute("ATTACH ':memory:' AS rsql_own; USE rsql_own; DETACH memory")
                self._attach(read_only=True)
        except duckdb.Error as error:
            self._remove_folder()
            raise InputError(f"cannot start DuckDB: {first_line(error)}") from error

    def _attach(self, read_only: bool) -> None:
        assert self.path
        stem = os.path.splitext(os.path.basename(self.path))[0]
        # DuckDB's own name for such a file.
        name = self.dialect.identifier(f"{stem}_db" if stem.lower() in _RESERVED_DATABASES else stem)
        mode = "READ_ONLY" if read_only else "READ_WRITE"
        self.connection.execute(
            f"USE rsql_own; DETACH DATABASE IF EXISTS {name}; "
            f"ATTACH {self.dialect.string(self.path)} AS {name} (TYPE duckdb, {mode}); USE {name}.main"
        )

    def register(self, data: object) -> str:
        """A name under which queries see an Arrow table or a frame, until the scope ends."""
        name = self.temporary_name()
        with self.statement(f"-- register a {type(data).__name__} as {name}", "let queries read the frame"):
            if self.guarding and hasattr(data, "read_all"):
                data = _read_all(data)
            self.connection.register(name, data)
        self._registered.add(name)
        return name

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        # Only a borrowed connection can have other writers: a file opened read-only is locked.
        if not self.borrowed:
            yield
            return
        theirs = self._in_transaction()
        if not theirs:
            self.connection.begin()
        self.guarding = theirs
        try:
            with self._reporting_loss():
                yield
            # A commit would roll back without a word.
            if self.guarding and self._aborted():
                raise EngineError(_LOST)
        finally:
            self.guarding = False
            if not theirs:
                # Also after an error, which must not undo a table that an earlier call wrote.
                with self._translated():
                    self.connection.commit()

    @contextmanager
    def statement(self, sql: str, purpose: str) -> Iterator[None]:
        with self._reporting_loss(), super().statement(sql, purpose):
            yield

    @contextmanager
    def _reporting_loss(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if not self.guarding or _LOST in (*str(error).split("; also, "), *getattr(error, "__notes__", ())):
                raise
            if not self._aborted():
                raise
            if isinstance(error, RsqlError):
                raise EngineError(f"{error}; also, {_LOST}", error.sql) from error
            error.add_note(_LOST)
            raise

    @contextmanager
    def where_failure_is_harmless(self) -> Iterator[DuckDBBackend]:
        """This backend or, where a failure would abort a borrowed connection's transaction, a second connection."""
        if not self.borrowed:
            yield self
            return
        with self.connection.cursor() as cursor:
            yield DuckDBBackend(cursor)

    def share_snapshot(self) -> None:
        self.guarding = self.borrowed

    def _aborted(self) -> bool:
        try:
            self.connection.execute("SELECT 1").fetchall()
        except duckdb.Error as error:
            return isinstance(error, duckdb.TransactionException)
        return False

    def _in_transaction(self) -> bool:
        # A BEGIN inside the user's transaction would abort it, so compare transaction ids instead.
        first, second = (self.query("SELECT txid_current()", "see if a transaction is open") for _ in range(2))
        return first == second

    def _try(self, select: str) -> None:
        """Raises, with the transaction intact, what can be found out about a query before it runs."""
        if self.guarding:
            trials.bind(self.connection, select)
            trials.try_files(self.connection, select)

    def try_query(self, select: str) -> None:
        """The same for SQL that the user wrote, which may fail on any row."""
        if self.guarding:
            with self.statement(select, "try outside the open transaction"):
                trials.bind(self.connection, select)
                trials.try_on_copies(self.connection, select, self._lineage(select))

    def _look_up(self, sql: str) -> list[Row]:
        with self._translated():
            return self.connection.execute(sql).fetchall()

    def _fetch(self, sql: str) -> list[Row]:
        self._try(sql)
        return self.connection.execute(sql).fetchall()

    def _batches(self, select: str) -> Iterator[pa.RecordBatch]:
        import pyarrow as pa

        self._try(select)
        reader = self.connection.sql(select).to_arrow_reader(_BATCH_ROWS)
        yield pa.RecordBatch.from_pylist([], schema=reader.schema)
        yield from reader

    def describe(self, select: str) -> list[tuple[str, Kind]]:
        with self.statement(f"DESCRIBE {select}", DESCRIBING):
            self.connection.extract_statements(select)  # a syntax error in `sql` would abort a transaction
            relation = self.connection.sql(select)
            return [(n, kind_of(t.id)) for n, t in zip(relation.columns, relation.types, strict=True)]

    def _create(self, name: str, select: str, purpose: str) -> bool:
        self._create_as(f"TEMPORARY TABLE {name}", select, purpose)
        return True

    def _create_as(self, what: str, select: str, purpose: str) -> None:
        with self.statement(sql := f"CREATE {what} AS {select}", purpose):
            self._try(select)
            self.connection.execute(sql).fetchall()

    def _drop(self, name: str) -> None:
        if name in self._registered:
            self.connection.unregister(name)
        else:
            self.connection.execute(f"DROP TABLE IF EXISTS temp.main.{name}")

    def _lineage(self, select: str) -> Lineage:
        return Lineage(Catalog(self._look_up), select)

    def reads(self, select: str) -> Reads:
        lineage = self._lineage(select)
        # Not where a function is unknown: it may be one that reads such a table rightly.
        for path in () if lineage.unknown else lineage.reads.paths:
            refuse_lakes_under(path)
        return lineage.reads

    def occupied_by(self, table: str) -> Reads:
        catalog = Catalog(self._look_up)
        return Reads(tables=frozenset(found.qualified for found in catalog.named(catalog.parts(table))))

    def pin(self, table: str) -> str:
        select = f"SELECT * FROM {table}"
        lineage = self._lineage(select)
        if not lineage.repeatable:
            return self.run_once(select)
        self.consulted.add(lineage.reads)
        if any(relation.view for relation in lineage.relations):
            self.try_query(select)
        return table

    def run_once(self, select: str) -> str:
        self.try_query(select)
        return super().run_once(select)

    def check_condition(self, condition: str, origin: str) -> None:
        super().check_condition(condition, origin)
        if not self.guarding:
            return
        flag = f"CASE WHEN {condition} THEN 1 ELSE 0 END"
        try:
            self.describe(tried := f"SELECT TRY({flag}) AS holds {origin}")
        except InputError:
            # TRY takes no subquery and no volatile function.
            self.try_query(f"SELECT {flag} AS holds {origin}")
            return
        failing = self.query(
            steps(tried=tried, result="SELECT 1 FROM tried WHERE holds IS NULL LIMIT 1"),
            "look for a row on which the condition fails",
        )
        require(not failing, "it fails on some rows, as when a value cannot be converted; use TRY_CAST or TRY")

    def interruptible(self) -> AbstractContextManager[object]:
        return on_interrupt(self._cancel)

    def write(self, select: str, table: str, replace: bool) -> None:
        if not self.borrowed and not self.path:
            raise InputError("--into needs a database: add --connect, or write a file with -o")
        self._require_creatable(table, replace)
        try:
            if self.path:
                with self.statement("-- reopen the database for writing", WRITING):
                    self._attach(read_only=False)
            self._create_as(f"{'OR REPLACE ' if replace else ''}TABLE {table}", select, WRITING)
        finally:
            if self.path:
                with suppress(duckdb.Error):
                    self._attach(read_only=True)

    def _require_creatable(self, table: str, replace: bool) -> None:
        """Asked beforehand, since a CREATE that fails aborts the transaction."""
        catalog = Catalog(self._look_up)
        *qualifiers, name = (part.lower() for part in catalog.parts(table))
        [(database, schema)] = self._look_up("SELECT lower(current_database()), lower(current_schema())")
        schemas = self._look_up(
            "SELECT lower(database_name), lower(schema_name), readonly "
            "FROM duckdb_schemas() JOIN duckdb_databases() USING (database_name)"
        )
        read_only = {(row[0], row[1]): row[2] for row in schemas}
        meant = [tuple(qualifiers) or (database, schema)]
        if len(qualifiers) == 1:
            meant = [(database, qualifiers[0]), (qualifiers[0], "main")]
        place = next((place for place in meant if place in read_only), None)
        if place is None:
            raise InputError(f"cannot write {table}: no such schema")
        require(not (self.borrowed and read_only[place]), f"cannot write {table}: the database is read-only")
        for found in catalog.named([*place, name]):
            require(found.view is None, f"cannot write {table}: it is a view")
            if not replace:
                raise table_exists(table)

    def _cancel(self) -> None:
        self.connection.interrupt()

    def _explain(self, error: Exception) -> BaseException | None:
        # DuckDB turns Ctrl-C into a bare RuntimeError, and leaves its other threads running.
        if isinstance(error, RuntimeError) and str(error) == "Query interrupted":
            self.connection.interrupt()
            return KeyboardInterrupt()
        if isinstance(error, duckdb.OutOfMemoryException):
            return EngineError(f"DuckDB ran out of memory; raise --memory-limit ({first_line(error)})")
        if isinstance(error, _BAD_INPUT) and "No space left" not in str(error):
            return InputError(first_line(error))
        # Arrow's reader passes the engine's errors on as OSError.
        return EngineError(first_line(error)) if isinstance(error, duckdb.Error | OSError) else None

    def close(self) -> None:
        if not self.borrowed:
            self.connection.close()
            self._remove_folder()


def _read_all(stream: pa.RecordBatchReader) -> pa.Table:
    """A stream that failed while DuckDB read it would abort the transaction."""
    try:
        return stream.read_all()
    except Exception as error:
        raise InputError(f"cannot read the stream: {first_line(error)}") from error
