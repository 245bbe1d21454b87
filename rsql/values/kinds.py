"""The kinds of column. An engine's many types come down to these."""

from typing import Literal

Kind = Literal[
    "integer",
    "float",
    "float32",  # stands for its shortest decimal: 0.1, not 0.10000000149011612
    "decimal",
    "long decimal",  # of over 38 digits, which DuckDB can hold only as text
    "date",
    "timestamp",
    "instant",  # a timestamp with a time zone, compared in UTC
    "time",  # of day
    "zoned time",  # the same with a time zone, compared in UTC
    "duration",
    "boolean",
    "text",
    "other",  # such as a UUID, compared as text
    "nested",  # lists, structs, maps and binary values, compared as text
]

DECIMAL_DIGITS = 38  # the most that a DECIMAL has in DuckDB and most warehouses

FLOATS = ("float", "float32")
DECIMALS = ("decimal", "long decimal")
NUMBERS = ("integer", *FLOATS, *DECIMALS)
MOMENTS = ("date", "timestamp", "instant")
TIMES_OF_DAY = ("time", "zoned time")
TIMES = (*MOMENTS, *TIMES_OF_DAY, "duration")
ORDERED = NUMBERS + TIMES

_WITHOUT_STORAGE: dict[Kind, Kind] = {"float32": "float", "long decimal": "decimal"}


def saved_kind(kind: Kind) -> Kind:
    """The kind that a saved model records: what the values mean, not how one table happened to store them."""
    return _WITHOUT_STORAGE.get(kind, kind)
