"""Rough-set analysis that runs as SQL where the data lives."""

from rsql.api import Database, Table, connect, table
from rsql.commands.macros import macros
from rsql.errors import EngineError, InputError, RsqlError, TimeLimitError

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
