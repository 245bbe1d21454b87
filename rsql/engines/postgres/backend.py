"""PostgreSQL, through psycopg: a URL or a borrowed connection.

A scope is one transaction, or a savepoint in the user's. Whatever must outlive a failed statement (a
temporary table, a cursor, a lock, a written table) is a layer with a savepoint on top of it. A failure rolls
back to the top savepoint, so plain queries need none of their own. Rolling back is also how a layer is
freed: DROP TABLE would keep its files and locks until the transaction ends.
"""

from __future__ import annotations

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import psycopg
import sqlglot
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row
from psycopg.types.string import TextLoader
from sqlglot import TokenType

from rsql.engines.base import DESCRIBING, WRITING, Backend, Row, first_line, table_exists
from rsql.engines.budget import Budget
from rsql.engines.postgres import lineage, types
from rsql.engines.postgres.connecting import open_connection
from rsql.engines.postgres.dialect import Postgres
from rsql.engines.reads import Reads
from rsql.engines.versions import require_version
from rsql.errors import EngineError, InputError, require
from rsql.values.kinds import Kind

if TYPE_CHECKING:
    import pyarrow as pa

_OLDEST_VERSION = "14"  # the first with bit_count
_SETTINGS = {
    "jit": "off",  # compiling a wide query takes longer than running it
    "work_mem": "64MB",
    "default_statistics_target": "10",  # ANALYZE samples 3,000 rows
    "cursor_tuple_fraction": "1",  # cursors are read to the end
    "synchronize_seqscans": "off",  # every scan starts at the first row
    "extra_float_digits": "3",
    "DateStyle": "ISO",
    "client_encoding": "UTF8",
    "enable_nestloop": "on",  # see _plan_hint
}
# For rsql's own connections, where the server allows them.
_OWN_SETTINGS = {
    "temp_buffers": "256MB",  # allocated on demand; it cannot change once a session has used a temporary table
    "client_connection_check_interval": "2s",  # ends the query of a client that was killed; not on Windows
}
_FACTS = f"""SELECT
    has_database_privilege(current_database(), 'TEMP') AND current_setting('transaction_read_only') = 'off',
    current_setting('transaction_isolation') IN ('repeatable read', 'serializable'),
    pg_size_bytes(current_setting('work_mem')) > pg_size_bytes('{_SETTINGS["work_mem"]}'),
    {", ".join(f"current_setting('{name}')" for name in _SETTINGS)}"""
# SQLSTATE classes: unsupported, cardinality, data, schema name, syntax or name, and program limit.
_BAD_INPUT = ("0A", "21", "22", "3F", "42", "54")
_NAME_BYTES = 63  # PostgreSQL cuts longer names
# Each cell of a batch is a Python object, so this bounds memory. A row costs something too, however narrow.
_BATCH_CELLS, _LEAST_ROW_CELLS = 500_000, 8


@dataclass
class _Layer:
    name: str
    undo: str = ""  # removes it from a transaction that is kept
    needed: bool = True


def connect(target: object, **_: object) -> Backend:
    return PostgresBackend(target)


class PostgresBackend(Backend):
    dialect = Postgres()
    budget = Budget(query_overhead=10_000)  # it groups rows ten times more slowly, and plans as quickly

    def __init__(self, target: object) -> None:
        super().__init__(target)
        if not isinstance(target, str | psycopg.Connection):
            raise InputError("give a postgresql:// URL or a psycopg.Connection; an async one will not do")
        self.borrowed = not isinstance(target, str)
        self.connection: psycopg.Connection[Any] = open_connection(target) if isinstance(target, str) else target
        self._cursor: psycopg.Cursor[Row] | None = None
        self._layers: list[_Layer] = []
        self._can_create = self._repeatable = self._wrote = self._running = False
        self._cancelling = threading.Lock()
        try:
            with self._translated():
                require_version("PostgreSQL", str(self.connection.info.server_version // 10_000), _OLDEST_VERSION)
        except EngineError:
            self.close()
            raise

    def _new_cursor(self) -> psycopg.Cursor[Row]:
        """A cursor that ignores the user's factories and loaders."""
        cursor = psycopg.Cursor(self.connection, row_factory=tuple_row)
        psycopg.postgres.register_default_adapters(cursor)
        return cursor

    def _send(self, *statements: str, cursor: psycopg.Cursor[Row] | None = None) -> psycopg.Cursor[Row]:
        """Run statements in one round trip. The cursor is left on the last one's result."""
        if cursor is None:
            cursor = self._cursor = self._cursor or self._new_cursor()
        # Without parameters psycopg leaves % alone. The line break ends a trailing comment.
        cursor.execute("/* rsql */ " + "\n; ".join(filter(None, statements)), prepare=False)
        while cursor.nextset():
            pass
        return cursor

    def _run(self, *statements: str, cursor: psycopg.Cursor[Row] | None = None) -> psycopg.Cursor[Row]:
        """Like `_send`, but it can be cancelled, and a failure leaves the scope usable."""
        with nullcontext() if self._layers else self.scope():
            try:
                self._running = True
                try:
                    return self._send(*statements, cursor=cursor)
                finally:
                    # Waits for a cancel that is on its way, which would otherwise hit the next statement.
                    with self._cancelling:
                        self._running = False
            except BaseException:
                with suppress(psycopg.Error):
                    self._send(f"ROLLBACK TO {self._layers[-1].name}")
                raise

    def _add_layer(self, layer: _Layer, *statements: str) -> None:
        self._run(*statements, f"SAVEPOINT {layer.name}")
        self._layers.append(layer)

    @contextmanager
    def _snapshot(self) -> Iterator[None]:
        with self._translated():
            status, autocommit = self.connection.info.transaction_status, self.connection.autocommit
            require(status != TransactionStatus.INERROR, "the connection's transaction failed; roll it back")
            require(status != TransactionStatus.ACTIVE, "the connection is busy with another query")
            ours = status != TransactionStatus.INTRANS
            if ours:
                self.connection.autocommit = True  # or psycopg would send a BEGIN of its own
        found: dict[str, str] = {}
        try:
            with self._translated():
                found = self._begin(ours)
            yield
        finally:
            try:
                # A lost connection has rolled back by itself, which matters only after a write.
                with self._translated() if self._wrote else suppress(psycopg.Error):
                    self._end(ours, found)
            finally:
                self._layers, self._wrote = [], False
                if ours and self.connection.info.transaction_status == TransactionStatus.IDLE:
                    self.connection.autocommit = autocommit

    def _begin(self, ours: bool) -> dict[str, str]:
        """Open the scope's transaction. Returns the settings as they were."""
        # Asked before BEGIN: the first SELECT after it fixes the snapshot, and `pin` must lock first.
        facts = self._send("" if ours else "SAVEPOINT rsql_scope", _FACTS).fetchall()[0]
        can_create, repeatable, ample_memory, *values = facts
        read_only = ours and self.connection.read_only
        self._can_create, self._repeatable = can_create and not read_only, ours or repeatable
        begin = f"BEGIN ISOLATION LEVEL REPEATABLE READ{' READ ONLY' if read_only else ''}" if ours else ""
        settings = {name: value for name, value in _SETTINGS.items() if name != "work_mem" or not ample_memory}
        # Only SET LOCAL: behind a pooler, the session goes on to serve other clients.
        self._send(begin, *self._set_local(settings), "SAVEPOINT rsql_start")
        for setting in [] if self.borrowed else self._set_local(_OWN_SETTINGS):
            try:
                self._send(setting, "SAVEPOINT rsql_start")
            except (psycopg.errors.InvalidParameterValue, psycopg.errors.UndefinedObject):
                self._send("ROLLBACK TO rsql_start")
        self._layers = [_Layer("rsql_start")]
        return dict(zip(_SETTINGS, values, strict=True))

    def _end(self, ours: bool, found: dict[str, str]) -> None:
        discard = ("ROLLBACK",) if ours else ("ROLLBACK TO rsql_scope", "RELEASE rsql_scope")
        if not self._wrote:
            self._send(*discard)
            return
        keep = ("COMMIT",) if ours else (*self._set_local(found), "RELEASE rsql_scope")
        try:
            self._send(*(layer.undo for layer in reversed(self._layers)), *keep)
        except BaseException:
            with suppress(psycopg.Error):
                self._send(*discard)
            raise

    def _set_local(self, settings: dict[str, str]) -> list[str]:
        return [f"SET LOCAL {name} = {self.dialect.string(value)}" for name, value in settings.items()]

    def _fetch(self, sql: str) -> list[Row]:
        cursor = self._run(_plan_hint(sql), sql)
        return cursor.fetchall() if cursor.description is not None else []

    def _batches(self, select: str) -> Iterator[pa.RecordBatch]:
        import pyarrow as pa

        with nullcontext() if self._layers else self.scope(), self._new_cursor() as cursor:
            name = next(self._names)
            declare = f"DECLARE {name} NO SCROLL CURSOR FOR {select}"
            self._add_layer(_Layer(name, f"CLOSE {name}"), _plan_hint(select), declare)
            try:
                columns = self._run(f"FETCH 0 FROM {name}").description or []
                schema = pa.schema([(column.name, types.arrow_type(column)) for column in columns])
                # A numeric can be text in one column and a decimal in the next, so both load as text.
                for column, type_ in zip(columns, schema.types, strict=True):
                    if types.arrives_as_text(type_):
                        cursor.adapters.register_loader(column.type_code, TextLoader)
                size = count = _BATCH_CELLS // max(len(columns), _LEAST_ROW_CELLS)
                while count == size:
                    self.check_time()
                    rows = self._run(f"FETCH {size} FROM {name}", cursor=cursor).fetchall()
                    count = len(rows)
                    yield types.record_batch(rows, schema)
            finally:
                with suppress(psycopg.Error):
                    self._drop(name)

    def describe(self, select: str) -> list[tuple[str, Kind]]:
        sql = f"SELECT * FROM ({select}\n) AS described LIMIT 0"
        with self.statement(sql, DESCRIBING):
            columns = [(column.name, column.type_code) for column in self._run(sql).description or []]
        kinds = {oid: types.KINDS.get(types.builtin_name(oid)) for _, oid in columns}
        if rest := ", ".join(str(oid) for oid, kind in kinds.items() if kind is None):
            found = self.query(
                f"SELECT oid, typcategory FROM pg_catalog.pg_type WHERE oid IN ({rest})",
                "look up the types that are not built in",
            )
            kinds |= {oid: types.CATEGORIES.get(category) for oid, category in found}
        return [(name, kinds[oid] or "other") for name, oid in columns]

    def pin(self, table: str) -> str:
        self._lock(table)
        [(qualified, stored, rewritten, readable, denied)] = self.query(
            lineage.relation_facts(table), "see what the source is, and what may be read of it"
        )
        if rewritten and self._repeatable:
            raise EngineError(f"{table} was truncated or rewritten after this snapshot was taken; try again")
        listed = ", ".join(map(self.dialect.identifier, readable))
        relation: str = f"(SELECT {listed} FROM {qualified})" if denied else qualified
        select = f"SELECT * FROM {relation} AS source"
        if not (stored and self._repeatable):
            return self.run_once(select)
        self.consult(select)
        return relation

    def unambiguous(self, sql: str) -> str:
        return sql if self._can_create else lineage.with_schemas(self._look_up, sql)

    def _lock(self, table: str) -> None:
        """TRUNCATE and ALTER TABLE ignore snapshots; this lock, which any SELECT takes, holds them off."""
        # LOCK comes first, since a SELECT would fix the snapshot before it waited. But LOCK needs a grant
        # on the whole table, and does not take a materialized view or a foreign table.
        purpose = "keep the source from being altered"
        lock = f"LOCK TABLE {table} IN ACCESS SHARE MODE"
        with (
            self.statement(lock, purpose),
            suppress(psycopg.errors.InsufficientPrivilege, psycopg.errors.WrongObjectType),
        ):
            return self._add_layer(_Layer(self.temporary_name()), lock)
        with self.statement(select := f"SELECT FROM {table} LIMIT 0", purpose):
            self._add_layer(_Layer(self.temporary_name()), select)

    def denied_columns(self, table: str) -> list[str]:
        return list(self._look_up(lineage.relation_facts(table))[0][-1])

    def run_once(self, select: str) -> str:
        require(
            not self.consult(select).random or self._can_create,
            "the source picks other rows each time it runs, and without temporary tables it cannot be run just once",
        )
        return self.materialize(self.unambiguous(select), "run the source's query once")

    def reads(self, select: str) -> Reads:
        return lineage.reads(self._look_up, select)

    def occupied_by(self, table: str) -> Reads:
        return lineage.occupied_by(self._look_up, table)

    def _create(self, name: str, select: str, purpose: str) -> bool:
        if not self._can_create:
            require(
                self._repeatable,
                "cannot read one snapshot in a READ COMMITTED transaction without temporary tables; "
                "commit or roll back first, or use REPEATABLE READ",
            )
            return False
        sql = f"CREATE TEMPORARY TABLE {name} AS {select}"
        # A query that reads none of our tables is the user's own, and may need a nested loop over an index.
        hint = _plan_hint(select if any(layer.name in select for layer in self._layers) else "")
        with self.statement(sql, purpose):
            # Autovacuum never analyzes a temporary table.
            self._add_layer(_Layer(name, f"DROP TABLE {name}"), hint, sql, f"ANALYZE {name}")
        return True

    def _drop(self, name: str) -> None:
        for layer in self._layers:
            layer.needed &= layer.name != name
        if self._layers and not self._layers[-1].needed:
            while not self._layers[-1].needed:
                self._layers.pop()
            with self._translated():
                self._send(f"ROLLBACK TO {self._layers[-1].name}")

    def write(self, select: str, table: str, replace: bool) -> None:
        _refuse_long_names(f"{table} {select}")
        with self.scope():
            staging = next(self._names)
            steps = self._replacing(select, table, staging) if replace else [f"CREATE TABLE {table} AS {select}"]
            with self.statement("; ".join(steps), WRITING):
                try:
                    self._add_layer(_Layer(staging), _plan_hint(select), *steps)
                except psycopg.errors.DuplicateTable as error:
                    raise table_exists(table) from error
            self._wrote = True

    def _replacing(self, select: str, table: str, staging: str) -> list[str]:
        """Statements that fill a new table before they drop the old one, which the query may read."""
        [(parts, default)] = self.query(
            f"SELECT parse_ident({self.dialect.string(table)}), current_schema()", "find the table's schema"
        )
        require(len(parts) > 1 or default is not None, f"no schema to create {table} in; name one")
        # Always qualified, or DROP could find a table of that name further along the search path.
        schema = ".".join(map(self.dialect.identifier, parts[:-1] or [default]))
        name = self.dialect.identifier(parts[-1])
        return [
            f"CREATE TABLE {schema}.{staging} AS {select}",
            f"DROP TABLE IF EXISTS {schema}.{name}",
            f"ALTER TABLE {schema}.{staging} RENAME TO {name}",
        ]

    def _cancel(self) -> None:
        with self._cancelling, suppress(psycopg.Error):
            if self._running:
                self.connection.cancel_safe(timeout=5)

    def _explain(self, error: Exception) -> BaseException | None:
        if not isinstance(error, psycopg.Error):
            return None
        message, state = first_line(error), error.sqlstate or ""
        if self.connection.closed:
            return EngineError(f"lost the connection to PostgreSQL: {message}")
        bad_input = state.startswith(_BAD_INPUT) or isinstance(error, psycopg.DataError)
        denied = isinstance(error, psycopg.errors.InsufficientPrivilege)
        return InputError(message) if bad_input and not denied else EngineError(message)

    def close(self) -> None:
        if not self.borrowed:
            self.connection.close()


def _plan_hint(sql: str) -> str:
    """Forbid nested loops, which a low estimate makes quadratic, unless the query cannot do without them.

    There the penalty for using one would swamp every other cost, and the rest of the plan would be arbitrary.
    """
    joins = {word.upper() for word in re.findall(r"(?i)\b(?:CROSS|LATERAL|JOIN)\b", sql)}
    return f"SET LOCAL enable_nestloop = {'off' if joins == {'JOIN'} else 'on'}"


def _refuse_long_names(sql: str) -> None:
    with suppress(sqlglot.errors.TokenError):
        for token in sqlglot.tokenize(sql, read="postgres"):
            is_name = token.token_type in (TokenType.IDENTIFIER, TokenType.VAR)
            if is_name and len(token.text.encode()) > _NAME_BYTES:
                raise InputError(f"PostgreSQL would cut the name {token.text!r} to {_NAME_BYTES} bytes")
