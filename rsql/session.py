"""Keeps a table's source and preparation for as long as they are sure to be current."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from rsql.backends.base import Backend
from rsql.commands.job import Job
from rsql.commands.preparation import filtered, prepare
from rsql.errors import require
from rsql.options import Options, Preparation
from rsql.prepare.profile import Profile
from rsql.prepare.table import Prepared
from rsql.sources import open_source
from rsql.sources.source import ReadOptions, Source

# A filter that reads other data or the clock may pick other rows next time.
_LIVE_FILTER = re.compile(r"(?i)\b(select|from|now|today|age\s*\(|\w*current_\w+|localtime\w*)\b")


@dataclass
class _Opened:
    source: Source
    stamp: object
    kept: list[str] | None  # the temporary tables of a source that outlives the call
    prepared: list[tuple[Preparation, str, Prepared]] = field(default_factory=list)


class Origin:
    """What one `Table` points at."""

    def __init__(self, given: object) -> None:
        self.given = given

    @property
    def is_fixed(self) -> bool:
        """A frame, which is copied, or named files, whose changes show. Not a folder, glob, table or query."""
        items = self.given if isinstance(self.given, list | tuple) else [self.given]
        paths = [item for item in items if isinstance(item, str | os.PathLike) and item != "-"]
        return all(os.path.exists(path) and not os.path.isdir(path) for path in paths)


class Session:
    """A backend, and the sources opened on it.

    They last as long as the outermost `held`. Only a private DuckDB keeps the fixed ones from call to call.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend, self.closed = backend, False
        self._opened: dict[tuple[Origin, ReadOptions], _Opened] = {}
        self._holding = False

    def close(self) -> None:
        if not self.closed:
            self.closed = True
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
                self._forget_what_may_change()

    def _forget_what_may_change(self) -> None:
        self._opened = {key: opened for key, opened in self._opened.items() if opened.kept is not None}
        for opened in self._opened.values():
            opened.prepared = [entry for entry in opened.prepared if not _LIVE_FILTER.search(entry[0].where or "")]

    def _open(self, origin: Origin, read: ReadOptions) -> _Opened:
        if opened := self._opened.get((origin, read)):
            if opened.stamp == _stamp(opened.source):
                return opened
            self.backend.release(self._opened.pop((origin, read)).kept or ())
        self.backend.progress("opening the table")
        kept = None
        if self.backend.private and origin.is_fixed:
            with self.backend.scope():
                source, kept = open_source(self.backend, origin.given, read), self.backend.retain()
        else:
            source = open_source(self.backend, origin.given, read)
        opened = self._opened[origin, read] = _Opened(source, _stamp(source), kept)
        return opened

    def source(self, origin: Origin, read: ReadOptions) -> Source:
        with self.held():
            return self._open(origin, read).source

    def _prepare(self, opened: _Opened, options: Preparation, mode: str) -> Prepared:
        for known, known_mode, prepared in opened.prepared:
            if (known, known_mode) == (options, mode):
                return prepared
        source = opened.source
        with self.backend.scope():
            if mode == "raw":
                rows = filtered(self.backend, source, replace(options, weight=None))
                prepared = Prepared(rows, Profile(rows), (), (), None, "value", (), 0, source.notices)
            else:
                prepared = prepare(self.backend, source, options, mode == "bin all")
        opened.prepared.append((options, mode, prepared))
        return prepared

    @contextmanager
    def job(self, origin: Origin, options: Options, mode: str = "usual") -> Iterator[Job]:
        """`mode` is "usual", "bin all", or "raw" for a table that is only read."""
        started, first_query = time.monotonic(), self.backend.queries

        @contextmanager
        def opened() -> Iterator[Prepared]:
            with self.held(), self.backend.time_limit(options.time_limit):
                prepared = self._prepare(self._open(origin, options.read), options.preparation, mode)
                with self.backend.scope():
                    yield prepared

        with self.backend.interruptible(), opened() as prepared:
            yield Job(prepared, options, started, first_query, opened, self._forget_what_may_change)


def _stamp(source: Source) -> object:
    """Changes when a file does."""
    found = [os.stat(path) if os.path.isfile(path) else None for path in source.files]
    return [stat and (stat.st_mtime_ns, stat.st_size) for stat in found]
