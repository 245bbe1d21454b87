"""Arrow's types that DuckDB lacks or misreads, and what stands in for them.

A duration goes in as its count, which is all that Parquet stores. A decimal of over 38 digits goes in as text.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rsql.engines.base import Backend
from rsql.queries.dialect import Dialect
from rsql.sources.column import Column
from rsql.values.arrow import NANOSECONDS
from rsql.values.kinds import DECIMAL_DIGITS

if TYPE_CHECKING:
    import pyarrow as pa

LONG_DECIMAL = "LONG DECIMAL"


def duration(unit: str) -> str:
    return f"DURATION({unit})"


def unit_of(type_name: str) -> str | None:
    found = re.fullmatch(r"DURATION\((\w+)\)", type_name)
    return found[1] if found else None


def name_of(type_: pa.DataType) -> str:
    """The name of a type that needs a stand-in; '' for any other."""
    import pyarrow as pa

    if pa.types.is_duration(type_):
        return duration(type_.unit)
    return LONG_DECIMAL if pa.types.is_decimal(type_) and type_.precision > DECIMAL_DIGITS else ""


def readable_type(type_: pa.DataType) -> pa.DataType:
    import pyarrow as pa

    if name := name_of(type_):
        return pa.string() if name == LONG_DECIMAL else pa.int64()
    if pa.types.is_decimal256(type_):
        return pa.decimal128(type_.precision, type_.scale)
    return pa.float32() if pa.types.is_float16(type_) else type_


def readable(data: Any, schema: pa.Schema) -> Any:
    """A table or batch under a schema of readable types."""
    import pyarrow as pa

    def plain_digits(number: Any) -> str:
        digits = format(number, "f")
        return digits.rstrip("0").removesuffix(".") if "." in digits else digits

    # Arrow's own cast to text would write 1E-40.
    columns = [
        pa.array([None if v is None else plain_digits(v) for v in column.to_pylist()], pa.string())
        if name_of(column.type) == LONG_DECIMAL
        else column.cast(type_)
        for column, type_ in zip(data.columns, schema.types, strict=True)
    ]
    return type(data).from_arrays(columns, schema=schema)


def microseconds(count: str, unit: str, dialect: Dialect) -> str:
    return dialect.quotient(count, "1000") if unit == "ns" else f"({count} * {NANOSECONDS[unit] // 1000})"


def restored(backend: Backend, relation: str, columns: Sequence[Column], types: Sequence[str]) -> tuple[Column, ...]:
    """The columns with the meaning back that their stand-ins lost."""

    def restore(column: Column, type_name: str) -> Column:
        if unit := unit_of(type_name):
            own, printed = (
                backend.dialect.duration(microseconds(count, unit, backend.dialect))
                for count in (column.sql, backend.dialect.identifier(column.name))
            )
            return Column(column.name, own, "duration", stored=column.sql, unit=unit, standalone=printed)
        return _long_decimal(backend, relation, column) if type_name == LONG_DECIMAL else column

    return tuple(map(restore, columns, types))


def _long_decimal(backend: Backend, relation: str, column: Column) -> Column:
    """Such a type is usually far wider than its values, which then fit a plain DECIMAL."""
    lengths = (f"coalesce(max(length(split_part(ltrim({column.sql}, '-0'), '.', {part}))), 0)" for part in (1, 2))
    [(whole, scale)] = backend.query(
        f"SELECT {', '.join(lengths)} FROM {relation} AS source", "count a long decimal's digits"
    )
    if whole + scale > DECIMAL_DIGITS:
        return column._replace(kind="long decimal", stored=column.sql)
    return Column(
        column.name, f"CAST({column.sql} AS DECIMAL({DECIMAL_DIGITS}, {scale}))", "decimal", stored=column.sql
    )
