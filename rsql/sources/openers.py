"""Readers: each turns what a user points at into a `Source`.

Readers are imported when they are needed, because their libraries take longer to load than a small
file takes to analyse.
"""

import os
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from rsql.engines.base import Backend
from rsql.engines.reads import Reads
from rsql.errors import InputError, without_passwords
from rsql.sources import paths
from rsql.sources.source import ReadOptions, Source

if TYPE_CHECKING:
    from rsql.engines.duckdb.backend import DuckDBBackend

_FILE_SCAN = re.compile(r"(?i)read.(csv|\w*json|parquet)|parquet.scan")  # in DuckDB's plans


def open_source(backend: Backend, source: object, options: ReadOptions) -> Source:
    """Open a path, a table name, a SELECT or a frame. Call it inside a scope, which owns what it creates."""
    _refuse_connection_string(backend, source)
    if backend.dialect.name != "duckdb":
        return _open_on_server(backend, source)
    from rsql.engines.duckdb.backend import DuckDBBackend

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

    _consult_lazy_frame(backend, source)
    return open_frame(backend, source)


def _refuse_connection_string(backend: Backend, source: object) -> None:
    """Said before any engine can quote it back, perhaps cut so short that the password is not recognised."""
    text = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    if without_passwords(text) != text and not paths.exists(text) and not _is_select(backend, text):
        raise InputError(
            f"the source {without_passwords(text)} looks like a connection string: "
            "give a URL to --connect or rsql.connect, and a table as the source"
        )


def _consult_lazy_frame(backend: "DuckDBBackend", frame: Any) -> None:
    """A DuckDB relation or a Polars LazyFrame is a query, which may read files."""
    if hasattr(type(frame), "sql_query"):
        select = frame.sql_query()
        backend.try_query(select)
        # Its views may be another connection's, which only its plan sees through.
        hides_files = not backend.consult(select).paths and bool(_FILE_SCAN.search(frame.explain()))
    else:
        hides_files = type(frame).__name__ == "LazyFrame" and " SCAN [" in frame.explain(optimized=False)
    if hides_files:
        backend.consulted.add(Reads(unknown=f"a {type(frame).__name__} does not list its files", unknown_files=True))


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
