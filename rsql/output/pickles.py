"""The stored form of a result: a pickle inside a pickle, so that it is checked before any of it is read.

The outer one has the form's version, and the fields of every class of rsql's that the inner one uses.
"""

import dataclasses
import importlib
import io
import pickle
from typing import Any

from rsql.errors import require

# Raise this when a field changes its meaning. One that is added, removed or renamed is noticed without it.
VERSION = 1

Fields = dict[tuple[str, str], tuple[str, ...] | None]  # by module and class


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.fields: Fields = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and value.__module__.startswith("rsql."):
            self.fields[value.__module__, value.__name__] = _fields(value.__module__, value.__name__)
        return NotImplemented


def _fields(module: str, name: str) -> tuple[str, ...] | None:
    """None if this rsql has no such class."""
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError):
        return None
    if dataclasses.is_dataclass(found):
        return tuple(field.name for field in dataclasses.fields(found))
    return tuple(getattr(found, "_fields", ()))


def reduced(kind: type, arguments: dict[str, Any]) -> tuple[Any, ...]:
    """What `__reduce__` returns for `kind(**arguments)`."""
    pickler = _Pickler(stored := io.BytesIO())
    pickler.dump((kind, arguments))
    return restore, (VERSION, pickler.fields, stored.getvalue())


def restore(version: int, fields: Fields, stored: bytes) -> Any:
    """Every pickle names this function, so its name, place and three arguments must stay."""
    is_current = version == VERSION and all(_fields(*place) == names for place, names in fields.items())
    require(is_current, "this result was pickled by another version of rsql: run the command again")
    kind, arguments = pickle.loads(stored)
    return kind(**arguments)
