"""The seam between the planner and an engine: the one place that runs, traces and cleans up SQL."""

from __future__ import annotations

import itertools
import os
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from rsql.engines.budget import Budget
from rsql.engines.reads import Reads
from rsql.errors import InputError, RsqlError, TimeLimitError, require, without_passwords
from rsql.queries.dialect import Dialect
from rsql.values.kinds import Kind

if TYPE_CHECKING:
    import pyarrow as pa

Row = tuple[Any, ...]

# The purposes of statements that every engine has.
DESCRIBING, WRITING = "find the columns and their types", "store the result as a table"

# Too short for a user to notice, and long enough not to flood a server with requests.
CANCEL_AGAIN_SECONDS = 0.25

# By the identity of a borrowed connection, which several backends may share.
_locks: weakref.WeakValueDictionary[int, threading.RLock] = weakref.WeakValueDictionary()
_locks_guard = threading.Lock()


class Backend(ABC):
    """Runs SQL on one engine. It knows nothing of rough sets."""

    dialect: Dialect
    budget = Budget()
    # No one else can change the data or see what is left in the engine, so things may be kept between calls.
    private = False
    has_tables = True  # a name may mean a table of the user's
    cancellable = True  # if not, a time limit is checked only between statements
    path: str | None = None  # the database file, which output must never overwrite

    def __init__(self, target: object = None) -> None:
        with _locks_guard:
            owner = self if target is None or isinstance(target, str) else target
            # A connection runs one statement at a time, so threads hold this for a whole command.
            self.lock = _locks.setdefault(id(owner), threading.RLock())
        self.consulted: set[Reads] = set()  # what the current command has read
        self.queries = 0
        self.on_query: Callable[[str, float], None] | None = None
        self.on_progress: Callable[[str], None] | None = None
        self._scopes: list[list[str]] = []
        self._names = (f"rsql_{token}_{n}" for token in [os.urandom(4).hex()] for n in itertools.count())
        self._deadline: tuple[float, float] | None = None

    # What an engine provides.

    @abstractmethod
    def _fetch(self, sql: str) -> list[Row]: ...

    @abstractmethod
    def _batches(self, select: str) -> Iterator[pa.RecordBatch]:
        """The rows of a query in bounded batches; at least one batch, so that the schema is known."""

    @abstractmethod
    def describe(self, select: str) -> list[tuple[str, Kind]]:
        """The name and kind of each column of a query."""

    @abstractmethod
    def _create(self, name: str, select: str, purpose: str) -> bool:
        """Keep a query's rows under `name`, through `self.statement`. False where that is forbidden."""

    @abstractmethod
    def _drop(self, name: str) -> None: ...

    @abstractmethod
    def write(self, select: str, table: str, replace: bool) -> None:
        """Store a query's rows as a lasting table. An existing one is an InputError unless `replace`."""

    @abstractmethod
    def pin(self, table: str) -> str:
        """A relation that shows the same rows of a user's table or view until the scope ends."""

    @abstractmethod
    def reads(self, select: str) -> Reads:
        """The files and tables that a query reads, through any views."""

    @abstractmethod
    def occupied_by(self, table: str) -> Reads:
        """The files and tables that would be lost or changed if this table were replaced."""

    @abstractmethod
    def _cancel(self) -> None:
        """Stop the running statement on the server. Called from another thread."""

    @abstractmethod
    def _explain(self, error: Exception) -> BaseException | None:
        """What to raise for one of the engine's errors; None if the error is not the engine's."""

    @abstractmethod
    def close(self) -> None:
        """Release what the backend opened. A borrowed connection stays open."""

    def _snapshot(self) -> AbstractContextManager[object]:
        """Spans the outermost scope: one consistent view of the data, and settings put back after it."""
        return nullcontext()

    def run_once(self, select: str) -> str:
        """A relation with the rows of a user's query. A second run could repeat costly work, or give other rows."""
        self.consult(select)
        return self.materialize(select, "run the source's query once")

    def unambiguous(self, sql: str) -> str:
        """A user's query or condition, in which no step of a WITH clause around it can hide a table.

        It matters where `materialize` gives subqueries, since those end up in any step of later statements.
        """
        return sql

    def denied_columns(self, table: str) -> list[str]:
        """The columns that `pin` leaves out, because the user may not read them."""
        return []

    def check_condition(self, condition: str, origin: str) -> None:
        """Call before a user's condition runs on the rows of `origin`, a FROM clause with any WHERE."""
        is_random = self.consult(self._condition_query(condition, origin)).random
        require(not is_random, "it would pick other rows in each query; filter on a hash")

    def _condition_query(self, condition: str, origin: str) -> str:
        """A query for `reads` to look at. It need not be able to run."""
        return f"SELECT {condition}"

    def parquet(self, path: str, text_keys: Sequence[str] = ()) -> str:
        """A relation over Parquet files that the server reads. Folder names give `text_keys` as they are spelled."""
        raise InputError(f"{self.dialect.name} cannot read {path}: give a table or a SELECT, or leave out --connect")

    def files_of(self, relation: str) -> list[str]:
        """The files under a relation that `parquet` gave: the server's own by their paths, and others by URL."""
        return []

    def share_snapshot(self) -> None:  # noqa: B027
        """Says that other calls, or the user's own statements, will run in the current snapshot."""

    def interruptible(self) -> AbstractContextManager[object]:
        """Makes Ctrl-C stop the running query, where the engine's driver does not see to it."""
        return nullcontext()

    # What the planner calls.

    @contextmanager
    def scope(self) -> Iterator[None]:
        """Temporary tables made inside are dropped on the way out, however it ends. Scopes nest."""
        with ExitStack() as stack:
            if not self._scopes:
                stack.enter_context(self._snapshot())
            self._scopes.append([])
            try:
                yield
            finally:
                self.release(self._scopes.pop())

    def retain(self) -> list[str]:
        """Takes the current scope's temporary tables out of its hands, until `release` or `close`."""
        names, self._scopes[-1] = self._scopes[-1], []
        return names

    def release(self, names: Sequence[str]) -> None:
        for name in reversed(names):
            # A failed drop means a lost connection, which takes its temporary tables with it.
            with suppress(Exception):
                self._drop(name)

    def consult(self, select: str) -> Reads:
        """What a user's query reads, which from now on counts as the current command's input."""
        reads = self.reads(select)
        self.consulted.add(reads)
        return reads

    def _look_up(self, sql: str) -> list[Row]:
        """A query on the catalog. It is housekeeping, and no part of the analysis."""
        with self._translated():
            return self._fetch(sql)

    # Each `purpose` says in a few words what a statement is for. The trace shows it.

    def query(self, sql: str, purpose: str) -> list[Row]:
        with self.statement(sql, purpose):
            return self._fetch(sql)

    def stream(self, select: str, purpose: str) -> Generator[pa.RecordBatch]:
        with self.statement(select, purpose):
            yield from self._batches(select)

    def materialize(self, select: str, purpose: str) -> str:
        """A relation with a query's rows, for a FROM clause; it needs an alias.

        Where temporary tables are forbidden it is the query itself, so the query must be deterministic.
        """
        name = self.temporary_name()
        return name if self._create(name, select, purpose) else f"({select})"

    def temporary_name(self) -> str:
        """A fresh name that the current scope drops."""
        name = next(self._names)
        self._scopes[-1].append(name)
        return name

    def drop(self, relation: str) -> None:
        """Free a materialized relation before its scope ends."""
        for names in self._scopes:
            if relation in names:
                self._drop(relation)
                names.remove(relation)

    def progress(self, message: str) -> None:
        if self.on_progress:
            self.on_progress(message)

    @contextmanager
    def time_limit(self, seconds: float | None) -> Iterator[None]:
        """Cancel whatever runs `seconds` from now, unless an enclosing limit comes first."""
        outer = self._deadline
        if seconds is not None and (outer is None or time.monotonic() + seconds < outer[0]):
            self._deadline = (time.monotonic() + seconds, seconds)
        try:
            yield
        finally:
            self._deadline = outer

    @contextmanager
    def overtime(self) -> Iterator[None]:
        """Lifts the time limit, to write up the best answer that a search had when it ran out."""
        outer, self._deadline = self._deadline, None
        try:
            yield
        finally:
            self._deadline = outer

    def check_time(self) -> None:
        if self._deadline and time.monotonic() >= self._deadline[0]:
            raise TimeLimitError(f"no answer within the time limit of {self._deadline[1]:g} s")

    @contextmanager
    def statement(self, sql: str, purpose: str) -> Iterator[None]:
        """Wraps the running of one statement: counts, times and traces it, and translates its errors."""
        self.check_time()
        self.queries += 1
        started = time.perf_counter()
        try:
            with self._cancelling_at_deadline():
                yield
        except RsqlError:
            raise
        except Exception as error:
            explained = self._explain(error)
            if explained is None:
                raise
            self.check_time()
            if isinstance(explained, RsqlError):
                explained.sql = without_passwords(sql)
            raise explained from _cause(error)
        finally:
            if self.on_query:
                self.on_query(without_passwords(f"-- {purpose}\n{sql}"), time.perf_counter() - started)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        """Translates the errors of housekeeping, which is neither counted nor bound by the time limit."""
        try:
            yield
        except Exception as error:
            explained = self._explain(error)
            if explained is None:
                raise
            raise explained from _cause(error)

    @contextmanager
    def _cancelling_at_deadline(self) -> Iterator[None]:
        if self._deadline is None or not self.cancellable:
            yield
            return
        finished, wait = threading.Event(), self._deadline[0] - time.monotonic()

        def cancel_until_finished(pause: float) -> None:
            # A cancel that arrives before the engine has started the statement is lost, so repeat it.
            while not finished.wait(pause):
                self._cancel()
                pause = CANCEL_AGAIN_SECONDS

        watcher = threading.Thread(target=cancel_until_finished, args=(max(wait, 0),), daemon=True)
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()


def _cause(error: Exception) -> Exception | None:
    """None for an error that shows a password and cannot be masked, as one that lives in a JVM cannot."""
    return error if without_passwords(str(error)) == str(error) else None


def table_exists(table: str) -> InputError:
    return InputError(f"table {table} already exists; add --replace to overwrite it")


def first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
