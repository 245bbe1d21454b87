"""Values in Arrow arrays, where Arrow's own conversions would misprint or refuse them."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING, Any

from rsql.values import times
from rsql.values.times import OutOfRange

if TYPE_CHECKING:
    import pyarrow as pa

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}  # in each of Arrow's units
_DAY = 86_400 * 10**9


def _scale(type_: pa.DataType) -> tuple[pa.DataType, int, int]:
    """For dates or timestamps: the integer type that stores them, nanoseconds in a unit, and the count for infinity.

    Arrow has no infinity. DuckDB takes the greatest count, and its negative, for it.
    """
    import pyarrow as pa

    return (pa.int32(), _DAY, 2**31 - 1) if type_ == pa.date32() else (pa.int64(), NANOSECONDS[type_.unit], 2**63 - 1)


def moments_array(moments: Sequence[date | OutOfRange | None], type_: pa.DataType) -> pa.Array:
    import pyarrow as pa

    if not any(isinstance(moment, OutOfRange) for moment in moments):
        return pa.array(moments, type_)
    integer, unit, infinity = _scale(type_)

    def count(moment: date | OutOfRange) -> int:
        if isinstance(moment, OutOfRange) and moment.is_infinite:
            return infinity if moment.year > 0 else -infinity
        return times.microseconds_of(moment) * 1000 // unit

    return pa.array([moment and count(moment) for moment in moments], integer).view(type_)


def has_far_moments(array: pa.Array) -> bool:
    """Whether an array has dates or timestamps that are infinite, or outside the years 1 to 9999."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if not (array.type == pa.date32() or pa.types.is_timestamp(array.type)) or array.null_count == len(array):
        return False
    ends = pc.min_max(array.view(_scale(array.type)[0])).as_py().values()
    return any(isinstance(_moment(count, array.type), OutOfRange) for count in ends)


def _moment(count: int, type_: pa.DataType) -> date | OutOfRange:
    _, unit, infinity = _scale(type_)
    if abs(count) == infinity:
        return times.INFINITY if count > 0 else times.MINUS_INFINITY
    return times.moment_at(count * unit // 1000, as_date=unit == _DAY)


def python_values(array: pa.Array) -> list[Any]:
    import pyarrow as pa

    if array.type == pa.float32():
        return list(array.cast(pa.string()).cast(pa.float64()).to_pylist())
    if pa.types.is_timestamp(array.type) and array.type.tz:
        array = array.view(pa.timestamp(array.type.unit, "+00:00"))  # a named zone needs a database that Windows lacks
    if not has_far_moments(array):
        return list(array.to_pylist())
    counts = array.view(_scale(array.type)[0]).to_pylist()
    found = [None if count is None else _moment(count, array.type) for count in counts]
    return [value if isinstance(value, OutOfRange) else array[at].as_py() for at, value in enumerate(found)]


def with_durations(batch: pa.RecordBatch, units: Sequence[str | None]) -> pa.RecordBatch:
    """Each column that has a unit, which holds counts of it, as durations."""
    import pyarrow as pa

    for at, unit in enumerate(units):
        if unit:
            batch = batch.set_column(at, batch.schema.names[at], batch.column(at).cast(pa.duration(unit)))
    return batch
