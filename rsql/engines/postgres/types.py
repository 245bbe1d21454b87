"""PostgreSQL's column types as kinds and as Arrow types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import psycopg

from rsql.values.arrow import moments_array
from rsql.values.kinds import Kind
from rsql.values.times import parse_moment

if TYPE_CHECKING:
    import pyarrow as pa

# A result names a domain's base type, so domains need no entry.
KINDS: dict[str, Kind] = {
    **dict.fromkeys(("int2", "int4", "int8"), "integer"),
    **dict.fromkeys(("numeric", "money"), "decimal"),
    **dict.fromkeys(("json", "jsonb", "bytea", "record"), "nested"),
    **dict.fromkeys(("text", "varchar", "bpchar", "name", '"char"'), "text"),
    "float4": "float32",
    "float8": "float",
    "time": "time",
    "timetz": "zoned time",
    "interval": "duration",
    "date": "date",
    "timestamp": "timestamp",
    "timestamptz": "instant",
    "bool": "boolean",
}
# By pg_type.typcategory, for the rest: enums, citext, arrays and composites.
CATEGORIES: dict[str, Kind] = {"E": "text", "S": "text", "A": "nested", "C": "nested"}


def builtin_name(oid: int) -> str:
    """The name of a built-in type that is not an array, or ''."""
    info = psycopg.postgres.types.get(oid)
    return info.name if info and info.oid == oid else ""


def arrow_type(column: psycopg.Column) -> pa.DataType:
    """The Arrow type that holds every value of a column; the server's own text where there is none."""
    import pyarrow as pa

    name, digits, scale = builtin_name(column.type_code), column.precision, column.scale or 0
    if name == "numeric" and digits and 0 <= scale <= digits <= 76:
        return (pa.decimal128 if digits <= 38 else pa.decimal256)(digits, scale)
    return {
        "int2": pa.int16(),
        "int4": pa.int32(),
        "int8": pa.int64(),
        "float4": pa.float32(),
        "float8": pa.float64(),
        "bool": pa.bool_(),
        "bytea": pa.binary(),
        "date": pa.date32(),
        "timestamp": pa.timestamp("us"),
        "timestamptz": pa.timestamp("us", "UTC"),
    }.get(name, pa.string())


def arrives_as_text(type_: pa.DataType) -> bool:
    """Whether `record_batch` wants the server's text, since psycopg cannot load every value of the type."""
    import pyarrow as pa

    return bool(type_ == pa.string() or pa.types.is_decimal(type_) or pa.types.is_temporal(type_))


def record_batch(rows: Sequence[tuple[Any, ...]], schema: pa.Schema) -> pa.RecordBatch:
    import pyarrow as pa

    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    arrays = []
    for values, type_ in zip(columns, schema.types, strict=True):
        if pa.types.is_decimal(type_):
            # These arrive as text. Arrow's decimals have no NaN, so it becomes null.
            arrays.append(pa.array([None if v == "NaN" else v for v in values], pa.string()).cast(type_))
        elif pa.types.is_temporal(type_):
            arrays.append(moments_array([v and parse_moment(v, type_ == pa.date32()) for v in values], type_))
        else:
            arrays.append(pa.array(values, type_))
    return pa.RecordBatch.from_arrays(arrays, schema=schema)
