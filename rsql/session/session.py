"""Keeps a table's source and preparation for as long as they are sure to be current."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from rsql.binning.table import with_found_bins
from rsql.engines.base import Backend
from rsql.engines.reads import Reads, combined
from rsql.errors import EngineError, require
from rsql.prepare.facts import ColumnFacts
from rsql.prepare.options import Preparation
from rsql.prepare.preparation import filtered, prepare
from rsql.prepare.table import Prepared
from rsql.session.job import Job
from rsql.session.options import Options
from rsql.sources.openers import may_be_kept, open_source
from rsql.sources.source import ReadOptions, Source

# A filter that reads other data or the clock may pick other rows next time.
_LIVE_FILTER = re.compile(r"(?i)\b(select|from|now|today|age\s*\(|\w*current_\w+|localtime\w*)\b")

# "bin all" bins small integer codes too. "raw" is for a table that is only read, whose columns need no roles.
Mode = Literal["usual", "bin all", "raw"]


class _Prepared(NamedTuple):
    table: Prepared
    reads: Reads  # what its filter reads


@dataclass
class _Opened:
    source: Source
    kept: list[str] | None  # the temporary tables of a source that outlives the call
    reads: Reads
    prepared: list[tuple[Preparation, Mode, _Prepared]] = field(default_factory=list)
    current: bool = True  # whether its version has been looked at in this snapshot


class Origin:
    """What one `Table` points at."""

    def __init__(self, given: object) -> None:
        self.given = given


class Session:
    """A backend, and the sources opened on it.

    They last as long as the outermost `held`. Only a private DuckDB keeps any from call to call.
    Threads take turns, a whole call at a time.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend, self.closed = backend, False
        self._opened: dict[tuple[Origin, ReadOptions], _Opened] = {}
        self._holders = 0
        self._snapshot = ExitStack()

    def close(self) -> None:
        with self.backend.lock:
            if not self.closed:
                self.closed = True
                self.backend.close()

    @contextmanager
    def held(self, shared: bool = True) -> Iterator[None]:
        """Everything inside sees one snapshot of the data, which lasts until its last holder leaves.

        It does not keep the lock, so the block may wait for other threads that use the snapshot.
        `shared` is false where the block is one call of rsql's.
        """
        with self.backend.lock:
            require(not self.closed, "this table's connection is closed; read row-level results inside the with block")
            if not self._holders:
                self._snapshot.enter_context(self.backend.scope())
                self._snapshot.callback(self._forget_what_may_change)
            self._holders += 1
            if shared:
                self.backend.share_snapshot()
        with ExitStack() as stack:
            stack.push(self._leave)
            yield

    def _leave(self, *error: Any) -> None:
        with self.backend.lock:
            self._holders -= 1
            if not self._holders:
                self._snapshot.__exit__(*error)

    def _forget_what_may_change(self) -> None:
        self._opened = {key: opened for key, opened in self._opened.items() if opened.kept is not None}
        for opened in self._opened.values():
            opened.current = False
            opened.prepared = [
                (options, mode, prepared)
                for options, mode, prepared in opened.prepared
                if prepared.reads == Reads() and not _LIVE_FILTER.search(options.where or "")
            ]

    def _forget_readers_of(self, written: Reads) -> None:
        def is_stale(reads: Reads) -> bool:
            return bool(reads.unknown or reads.tables & written.tables or reads.paths & written.paths)

        self._opened = {k: o for k, o in self._opened.items() if o.kept is not None or not is_stale(o.reads)}
        for opened in self._opened.values():
            opened.prepared = [entry for entry in opened.prepared if not is_stale(entry[2].reads)]

    @contextmanager
    def _consulting(self, consulted: set[Reads]) -> Iterator[set[Reads]]:
        """Collects in `consulted` what is read inside."""
        outer, self.backend.consulted = self.backend.consulted, consulted
        try:
            yield consulted
        finally:
            self.backend.consulted = outer

    def _open(self, origin: Origin, read: ReadOptions) -> _Opened:
        if opened := self._opened.get((origin, read)):
            if opened.current or not opened.source.version.has_changed():
                opened.current = True
                return opened
            self.backend.release(self._opened.pop((origin, read)).kept or ())
        self.backend.progress("opening the table")
        with self._consulting(set()) as consulted, self.backend.scope():
            source, tables = open_source(self.backend, origin.given, read), self.backend.retain()
        is_kept = self.backend.private and source.may_be_kept
        if not is_kept:
            self._snapshot.callback(self.backend.release, tables)
        opened = self._opened[origin, read] = _Opened(source, tables if is_kept else None, combined(consulted))
        return opened

    def keeps(self, origin: Origin) -> bool:
        """Whether the source, once it is opened, will serve later calls too."""
        return self.backend.private and may_be_kept(self.backend, origin.given)

    def source(self, origin: Origin, read: ReadOptions) -> Source:
        with self.backend.lock, self.held(shared=False):
            return self._open(origin, read).source

    def _prepare(self, opened: _Opened, options: Preparation, mode: Mode) -> _Prepared:
        for known, known_mode, found in opened.prepared:
            if (known, known_mode) == (options, mode):
                return found
        source = opened.source
        with self.backend.scope(), self._consulting(set()) as consulted:
            if mode == "raw":
                rows = filtered(self.backend, source, replace(options, weight=None))
                table = Prepared(rows, ColumnFacts(rows), (), (), None, "value", (), 0, source.notices)
            else:
                table = with_found_bins(prepare(self.backend, source, options, mode == "bin all"), options)
        found = _Prepared(table, combined(consulted))
        opened.prepared.append((options, mode, found))
        return found

    @contextmanager
    def job(self, origin: Origin, options: Options, mode: Mode = "usual") -> Iterator[Job]:
        backend = self.backend
        consulted = {Reads(frozenset([os.path.abspath(backend.path)] if backend.path else []))}

        @contextmanager
        def reopen() -> Iterator[Prepared]:
            with (
                backend.lock,
                self.held(shared=False),
                backend.time_limit(options.time_limit),
                self._consulting(consulted),
            ):
                opened = self._open(origin, options.read)
                with _unchanged(opened):
                    prepared = self._prepare(opened, options.preparation, mode)
                    consulted.update((opened.reads, prepared.reads))
                    with backend.scope():
                        yield prepared.table

        # The lock comes first: waiting is not part of the time limit, and Ctrl-C must not stop another's query.
        with backend.lock, backend.interruptible():
            started, first_query = time.monotonic(), backend.queries
            with reopen() as prepared:
                yield Job(prepared, options, started, first_query, reopen, self._forget_readers_of, consulted)


@contextmanager
def _unchanged(opened: _Opened) -> Iterator[None]:
    """A live source has no snapshot, so an answer counts only if it stayed as it was."""

    def check() -> None:
        if opened.source.is_live and opened.source.version.has_changed():
            raise EngineError(f"{opened.source.name} changed while it was being read; try again")

    try:
        yield
    except Exception:
        check()  # a mix of two states can fail in any way
        raise
    check()
