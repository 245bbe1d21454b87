"""Readers: each turns what a user points at into a `Source`."""

import os

from rsql.backends.base import Backend
from rsql.sources.source import ReadOptions, Source


def open_source(backend: Backend, source: object, options: ReadOptions) -> Source:
    """Open a path, a table name, a SELECT or a frame. Call it inside a scope, which owns what it creates."""
    from rsql.sources.tables import open_table

    return open_table(backend, os.fspath(source) if isinstance(source, os.PathLike) else str(source))
