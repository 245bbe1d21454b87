"""Turns what a user points at into a `Source`. The first of OPENERS that accepts it opens it.

A new kind of source is one opener and one entry there. Each imports its reader when it is needed, because readers'
libraries take longer to load than a small file takes to analyse.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from rsql.engines.base import Backend
from rsql.errors import InputError, without_passwords
from rsql.sources import paths
from rsql.sources.source import ReadOptions, Source

if TYPE_CHECKING:
    from rsql.engines.duckdb.backend import DuckDBBackend


class Opener(NamedTuple):
    accepts: Callable[[Backend, Any], bool]
    open: Callable[[Backend, Any, ReadOptions], Source]
    # Whether the source will be a copy, or have a version that shows every change.
    may_be_kept: Callable[[Any], bool] = lambda _: False


def open_source(backend: Backend, source: object, options: ReadOptions) -> Source:
    """Open a path, a table name, a SELECT or a frame. Call it inside a scope, which owns what it creates."""
    _refuse_connection_string(backend, source)
    opener = _opener_for(backend, source)
    return replace(opener.open(backend, source, options), may_be_kept=opener.may_be_kept(source))


def may_be_kept(backend: Backend, source: object) -> bool:
    """What `Source.may_be_kept` will say, without opening the source."""
    return _opener_for(backend, source).may_be_kept(source)


def _opener_for(backend: Backend, source: object) -> Opener:
    for opener in OPENERS:
        if opener.accepts(backend, source):
            return opener
    raise InputError(
        f"{backend.dialect.name} cannot read a {type(source).__name__}: "
        "give a table name or a SELECT, or leave out the connection to analyse it locally"
    )


def _refuse_connection_string(backend: Backend, source: object) -> None:
    """Said before any engine can quote it back, perhaps cut so short that the password is not recognised."""
    text = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    if without_passwords(text) != text and not paths.exists(text) and not _is_select(backend, text):
        raise InputError(
            f"the source {without_passwords(text)} looks like a connection string: "
            "give a URL to --connect or rsql.connect, and a table as the source"
        )


def _is_select(backend: Backend, text: str) -> bool:
    # "values.csv" and "from-bank.csv" start with a keyword, but a query has a space or a bracket.
    if not any(letter.isspace() or letter == "(" for letter in text):
        return False
    from rsql.queries.user_sql import as_select

    return as_select(text, backend.dialect) is not None


# Parquet files that a server reads.


def _is_server_path(backend: Backend, source: object) -> bool:
    if backend.dialect.is_embedded or not isinstance(source, str | os.PathLike):
        return False
    text = os.fspath(source)
    return ("/" in text or text.endswith(".parquet")) and '"' not in text and not _is_select(backend, text)


def _open_server_path(backend: Backend, source: Any, options: ReadOptions) -> Source:
    from rsql.sources.parquet.on_server import open_on_server

    return open_on_server(backend, os.fspath(source), options)


# A table, a view or a SELECT.


def _may_name_table(backend: Backend, source: object) -> bool:
    return backend.has_tables and isinstance(source, str) and not paths.looks_like_file(source)


def _is_table(backend: Backend, source: object) -> bool:
    if not backend.dialect.is_embedded:
        return isinstance(source, str | os.PathLike)
    if not isinstance(source, str) or paths.exists(source):
        return False
    return _may_name_table(backend, source) or _is_select(backend, source)


def _open_table(backend: Backend, source: Any, _: ReadOptions) -> Source:
    from rsql.sources.tables import open_table

    return open_table(backend, os.fspath(source))


# A folder that happens to have a table's name must not hide the table.


def _is_table_or_folder(backend: Backend, source: Any) -> bool:
    return _may_name_table(backend, source) and os.path.isdir(source)


def _open_table_or_folder(backend: Backend, source: str, options: ReadOptions) -> Source:
    with suppress(InputError):
        return _open_table(backend, source, options)
    return _open_files(backend, source, options)


# Local files, folders, globs and pipes: one, or a list of them.


def _listed(source: object) -> list[Any]:
    return list(source) if isinstance(source, list | tuple) else [source]


def _is_files(backend: Backend, source: object) -> bool:
    return backend.dialect.is_embedded and all(isinstance(item, str | os.PathLike) for item in _listed(source))


def _open_files(backend: Backend, source: object, options: ReadOptions) -> Source:
    from rsql.sources.files import open_files

    return open_files(cast("DuckDBBackend", backend), [os.fspath(item) for item in _listed(source)], options)


def _names_each_file(source: object) -> bool:
    """A folder or a glob may gain a file, which no time stamp would show."""
    return all(item == paths.STDIN or (os.path.exists(item) and not os.path.isdir(item)) for item in _listed(source))


# Anything else must be a frame, which is copied.


def _open_frame(backend: Backend, source: object, _: ReadOptions) -> Source:
    from rsql.sources.frames import open_frame

    return open_frame(cast("DuckDBBackend", backend), source)


OPENERS = (
    Opener(_is_server_path, _open_server_path),
    Opener(_is_table, _open_table),
    Opener(_is_table_or_folder, _open_table_or_folder),
    Opener(_is_files, _open_files, may_be_kept=_names_each_file),
    Opener(lambda backend, _: backend.dialect.is_embedded, _open_frame, may_be_kept=lambda _: True),
)
