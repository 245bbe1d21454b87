"""The engines, and which of them a URL or a live connection means.

A backend is imported only when it is used, since drivers are slow to import and most are optional.
"""

import importlib
import os
from typing import NamedTuple

from rsql.engines.base import Backend
from rsql.engines.bigquery.dialect import BigQuery
from rsql.engines.duckdb.dialect import DuckDB
from rsql.engines.postgres.dialect import Postgres
from rsql.engines.snowflake.dialect import Snowflake
from rsql.engines.spark.dialect import Spark
from rsql.engines.trino.dialect import Trino
from rsql.errors import InputError, choose
from rsql.queries.dialect import Dialect


class Engine(NamedTuple):
    """Its folder and its extra have its dialect's name. If rsql runs on it, the folder's backend.py has `connect`.

    That returns a backend, or None for a target that is not the engine's after all.
    """

    dialect: Dialect
    url_starts: tuple[str, ...] = ()
    driver: str | None = None  # the package whose connections it borrows
    example: str = ""  # what a user may connect to, for messages
    other_names: tuple[str, ...] = ()  # of its dialect


_DEFAULT = Engine(DuckDB(), driver="duckdb", example="an existing DuckDB file")  # also takes a file's path, or nothing
ENGINES = (
    _DEFAULT,
    Engine(Postgres(), ("postgresql://", "postgres://"), "psycopg", "postgresql://…", other_names=("postgresql",)),
    Engine(Spark(), ("sc://", "spark:"), "pyspark", "sc://… or spark:MASTER"),
    Engine(Snowflake()),
    Engine(BigQuery()),
    Engine(Trino()),
)
DIALECTS = {engine.dialect.name: engine.dialect for engine in ENGINES}
TARGETS = ", ".join(engine.example for engine in ENGINES if engine.example)  # what --connect takes, in words


def dialect_named(name: str) -> Dialect:
    name = next((engine.dialect.name for engine in ENGINES if name in engine.other_names), name)
    return DIALECTS[choose("dialect", name, DIALECTS)]


def open_backend(target: object = None, memory_limit: str | None = None, threads: int | None = None) -> Backend:
    """The backend for a URL, a DuckDB file's path or a connection; None is a private embedded DuckDB."""
    target = os.fspath(target) if isinstance(target, os.PathLike) else target
    url = target if isinstance(target, str) else ""
    packages = {cls.__module__.split(".")[0].lstrip("_") for cls in type(target).__mro__}
    engine = next((e for e in ENGINES if url.startswith(e.url_starts) or e.driver in packages), _DEFAULT)
    name = engine.dialect.name
    try:
        module = importlib.import_module(f"rsql.engines.{name}.backend")
        backend: Backend | None = module.connect(target, memory_limit=memory_limit, threads=threads)
    except ImportError as error:
        raise InputError(f"this engine needs an extra: pip install '.[{name}]' in a clone of rsql") from error
    if backend is None:
        # The target is not echoed: a mistyped URL can hold a password.
        raise InputError(f"cannot connect: give {TARGETS}")
    return backend
