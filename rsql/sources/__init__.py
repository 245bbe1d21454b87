"""Readers: each turns what a user points at into a `Source`.

Readers are imported when they are needed, because their libraries take longer to load than a small
file takes to analyse.
"""

import os
from contextlib import suppress

from rsql.backends.base import Backend
from rsql.errors import InputError
from rsql.sources import paths
from rsql.sources.source import ReadOptions, Source


def open_source(backend: Backend, source: object, options: ReadOptions) -> Source:
    """Open a path, a table name, a SELECT or a frame. Call it inside a scope, which owns what it creates."""
    if backend.dialect.name != "duckdb":
        return _open_on_server(backend, source)
    from rsql.backends.duck import DuckDBBackend

    assert isinstance(backend, DuckDBBackend)
    has_tables = backend.borrowed or backend.path
    if isinstance(source, str):
        may_be_table = has_tables and not paths.looks_like_file(source)
        if not paths.exists(source) and (may_be_table or _is_select(backend, source)):
            return _open_table(backend, source)
        if may_be_table and os.path.isdir(source):
            # A folder that happens to have a table's name must not hide the table.
            with suppress(InputError):
                return _open_table(backend, source)
    items = source if isinstance(source, list | tuple) else [source]
    given = [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]
    if len(given) == len(items):
        from rsql.sources.files import open_files

        return open_files(backend, given, options)
    from rsql.sources.frames import open_frame

    return open_frame(backend, source)


def _open_on_server(backend: Backend, source: object) -> Source:
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"{backend.dialect.name} cannot read a {type(source).__name__}: "
            "give a table name or a SELECT, or leave out the connection to analyse it locally"
        )
    text = os.fspath(source)
    if ("/" in text or text.endswith(".parquet")) and '"' not in text and not _is_select(backend, text):
        from rsql.sources.tables import describe

        standalone = f"parquet.{backend.dialect.identifier(text)}"
        return describe(backend, backend.parquet(text), paths.stem(text), standalone)
    return _open_table(backend, text)


def _is_select(backend: Backend, text: str) -> bool:
    from rsql.queries.user_sql import as_select

    # "values.csv" and "from-bank.csv" start with a keyword, but a query has a space or a bracket.
    return any(c.isspace() or c == "(" for c in text) and as_select(text, backend.dialect) is not None


def _open_table(backend: Backend, text: str) -> Source:
    from rsql.sources.tables import open_table

    return open_table(backend, text)
