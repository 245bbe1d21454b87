"""Engines. `open_backend` picks one from a URL or a live connection."""

import os

from rsql.backends.base import Backend
from rsql.backends.versions import OLDEST_SPARK, require_version
from rsql.errors import InputError


def open_backend(target: object = None, memory_limit: str | None = None, threads: int | None = None) -> Backend:
    """The backend for a URL, a DuckDB file's path or a connection; None is a private embedded DuckDB."""
    if isinstance(target, os.PathLike):
        target = os.fspath(target)
    url = target if isinstance(target, str) else ""
    packages = {cls.__module__.split(".")[0].lstrip("_") for cls in type(target).__mro__}
    try:
        if url.startswith(("postgresql://", "postgres://")) or "psycopg" in packages:
            extra = "postgres"
            from rsql.backends.postgres import PostgresBackend

            return PostgresBackend(target)
        if url.startswith(("sc://", "spark:")) or "pyspark" in packages:
            extra = "spark"
            import pyspark

            require_version("PySpark", pyspark.__version__, OLDEST_SPARK)
            from rsql.backends.spark import SparkBackend

            return SparkBackend(target)
    except ImportError as error:
        raise InputError(f"this engine needs an extra: pip install '.[{extra}]' in a clone of rsql") from error

    import duckdb

    from rsql.backends.duck import DuckDBBackend

    if target is None or url == ":memory:":
        return DuckDBBackend(None, memory_limit, threads)
    if isinstance(target, duckdb.DuckDBPyConnection):
        return DuckDBBackend(target)
    if os.path.isfile(url):
        return DuckDBBackend(url, memory_limit, threads)
    # The target is not echoed: a mistyped URL can hold a password.
    raise InputError("cannot connect: give an existing DuckDB file, postgresql://…, sc://… or spark:MASTER")
