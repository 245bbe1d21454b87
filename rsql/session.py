"""Keeps a table's source and preparation for as long as they are sure to be current."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from rsql.backends.base import Backend
from rsql.commands.job import Job
from rsql.commands.preparation import filtered, prepare
from rsql.errors import require
from rsql.options import Options
from rsql.prepare.profile import Profile
from rsql.prepare.table import Prepared
from rsql.sources import open_source
from rsql.sources.source import ReadOptions, Source

Preparer = Callable[[Source], Prepared]


class Session:
    """A backend, and the sources opened on it.

    A private DuckDB keeps them until it closes. Anywhere else others may write, and nothing may be left behind,
    so they last only as long as the outermost `held`.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend, self.closed = backend, False
        self._sources: list[tuple[object, ReadOptions, Source, object]] = []
        self._prepared: list[tuple[Source, object, Prepared]] = []
        self._holding = False
        self._lifetime = ExitStack()
        if backend.private:
            self._lifetime.enter_context(self.held())

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            try:
                self._lifetime.close()
            finally:
                self.backend.close()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Everything inside sees one snapshot of the data."""
        require(not self.closed, "this table's connection is closed; read row-level results inside the with block")
        if self._holding:
            yield
            return
        with self.backend.scope():
            self._holding = True
            try:
                yield
            finally:
                self._holding = False
                self.forget()

    def forget(self) -> None:
        self._sources.clear()
        self._prepared.clear()

    def source(self, origin: object, read: ReadOptions) -> Source:
        for known, known_read, source, stamp in self._sources:
            if known is origin and known_read == read and stamp == _stamp(source):
                return source
        self.backend.progress("opening the table")
        source = open_source(self.backend, origin, read)
        self._sources.insert(0, (origin, read, source, _stamp(source)))
        return source

    def _prepare(self, source: Source, options: Options, mode: str) -> Prepared:
        key = (options.preparation, mode)
        for known, known_key, prepared in self._prepared:
            if known is source and known_key == key:
                return prepared
        with self.backend.scope():
            if mode == "raw":
                rows = filtered(self.backend, source, replace(options.preparation, weight=None))
                prepared = Prepared(rows, Profile(rows), (), (), None, False, (), 0, source.notices)
            else:
                prepared = prepare(self.backend, source, options.preparation, mode == "bin all")
        self._prepared.append((source, key, prepared))
        return prepared

    @contextmanager
    def job(self, origin: object, options: Options, mode: str = "usual") -> Iterator[Job]:
        """`mode` is "usual", "bin all", or "raw" for a table that is only read."""
        started, first_query = time.monotonic(), self.backend.queries

        @contextmanager
        def opened() -> Iterator[Prepared]:
            with self.held(), self.backend.time_limit(options.time_limit):
                prepared = self._prepare(self.source(origin, options.read), options, mode)
                with self.backend.scope():
                    yield prepared

        with self.backend.interruptible(), opened() as prepared:
            yield Job(prepared, options, started, first_query, opened, self.forget)


def _stamp(source: Source) -> object:
    """Changes when a file does."""
    found = [os.stat(path) if os.path.isfile(path) else None for path in source.files]
    return [stat and (stat.st_mtime_ns, stat.st_size) for stat in found]
