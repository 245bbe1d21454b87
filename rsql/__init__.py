"""Rough-set analysis that runs as SQL where the data lives."""

from rsql.api import Database, Table, connect, table
from rsql.errors import EngineError, InputError, RsqlError, TimeLimitError
from rsql.queries.macros import macros

__all__ = [
    "Database",
    "EngineError",
    "InputError",
    "RsqlError",
    "Table",
    "TimeLimitError",
    "connect",
    "macros",
    "table",
]
