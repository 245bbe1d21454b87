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

from rsql.backends.base import Backend, Row, first_line, table_exists
from rsql.backends.duck_types import kind_of
from rsql.backends.interrupts import on_interrupt
from rsql.errors import EngineError, InputError
from rsql.queries.dialects import DIALECTS, Kind

if TYPE_CHECKING:
    import pyarrow as pa

_BAD_INPUT = (duckdb.ProgrammingError, duckdb.DataError, duckdb.IOException, duckdb.NotSupportedError)
_BATCH_ROWS = 122_880


class DuckDBBackend(Backend):
    dialect = DIALECTS["duckdb"]
    rows_per_query = 16_000_000

    def __init__(
        self,
        database: str | duckdb.DuckDBPyConnection | None = None,
        memory_limit: str | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__()
        self.path = database if isinstance(database, str) else None
        self.borrowed = isinstance(database, duckdb.DuckDBPyConnection)
        # An interrupt aborts the open transaction, and with it any work of the user's.
        self.private = self.cancellable = not self.borrowed
        self._registered: set[str] = set()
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
                self._attach(read_only=True)
        except duckdb.Error as error:
            self._remove_folder()
            raise InputError(f"cannot start DuckDB: {first_line(error)}") from error

    def _attach(self, read_only: bool) -> None:
        assert self.path
        name = self.dialect.identifier(os.path.splitext(os.path.basename(self.path))[0])
        mode = "READ_ONLY" if read_only else "READ_WRITE"
        self.connection.execute(
            f"USE memory; DETACH DATABASE IF EXISTS {name}; "
            f"ATTACH {self.dialect.string(self.path)} AS {name} (TYPE duckdb, {mode}); USE {name}"
        )

    def register(self, data: object) -> str:
        """A name under which queries see an Arrow table or a frame, until the scope ends."""
        name = self.temporary_name()
        with self.statement(f"-- register a {type(data).__name__} as {name}"):
            self.connection.register(name, data)
        self._registered.add(name)
        return name

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        # Only a borrowed connection can have other writers: a file opened read-only is locked.
        if not self.borrowed or self._in_transaction():
            yield
            return
        self.connection.begin()
        try:
            yield
        except BaseException:
            self.connection.rollback()
            raise
        try:
            self.connection.commit()
        except duckdb.Error as error:
            raise EngineError(first_line(error)) from error

    def _in_transaction(self) -> bool:
        # A BEGIN inside the user's transaction would abort it, so compare transaction ids instead.
        return self.query("SELECT txid_current()") == self.query("SELECT txid_current()")

    def _fetch(self, sql: str) -> list[Row]:
        return self.connection.execute(sql).fetchall()

    def _batches(self, select: str) -> Iterator[pa.RecordBatch]:
        import pyarrow as pa

        reader = self.connection.sql(select).to_arrow_reader(_BATCH_ROWS)
        yield pa.RecordBatch.from_pylist([], schema=reader.schema)
        yield from reader

    def describe(self, select: str) -> list[tuple[str, Kind]]:
        with self.statement(f"DESCRIBE {select}"):
            relation = self.connection.sql(select)
            return [(n, kind_of(t.id)) for n, t in zip(relation.columns, relation.types, strict=True)]

    def _create(self, name: str, select: str) -> bool:
        self.query(f"CREATE TEMPORARY TABLE {name} AS {select}")
        return True

    def _drop(self, name: str) -> None:
        if name in self._registered:
            self.connection.unregister(name)
        else:
            self.connection.execute(f"DROP TABLE IF EXISTS temp.main.{name}")

    def names_behind(self, select: str) -> set[str]:
        from rsql.queries.user_sql import names_in

        names = set(names_in(select, self.dialect))
        views = self.query("SELECT lower(view_name), sql FROM duckdb_views() WHERE NOT internal")
        while used := [view for view in views if view[0] in names]:
            names.update(name for _, sql in used for name in names_in(sql, self.dialect))
            views = [view for view in views if view not in used]
        return names

    def interruptible(self) -> AbstractContextManager[object]:
        return on_interrupt(self._cancel)

    def write(self, select: str, table: str, replace: bool) -> None:
        if not self.borrowed and not self.path:
            raise InputError("--into needs a database: add --connect, or write a file with -o")
        try:
            if self.path:
                with self.statement("-- reopen the database for writing"):
                    self._attach(read_only=False)
            self.query(f"CREATE {'OR REPLACE ' if replace else ''}TABLE {table} AS {select}")
        except InputError as error:
            if "already exists" in str(error):
                raise table_exists(table) from error
            raise
        finally:
            if self.path:
                with suppress(duckdb.Error):
                    self._attach(read_only=True)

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
