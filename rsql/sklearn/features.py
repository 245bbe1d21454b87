"""An estimator's input as columns that keep their own types, and such columns as one array again."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rsql.sources.pandas_columns import from_pandas

Cells = Any  # one feature: an Arrow array, or a list of objects whose type is still to be found

_ORDERED = ("integer", "floating", "decimal", "date", "timestamp", "time", "duration")
_EXACT_INTEGERS = 2**53  # the largest that a double holds without a gap


def _is(kind: pa.DataType, *families: str) -> bool:
    return any(getattr(pa.types, f"is_{family}")(kind) for family in families)


def is_ordered(kind: pa.DataType) -> bool:
    return _is(kind, *_ORDERED)


def is_frame(data: Any) -> bool:
    tabular = hasattr(data, "iloc") or hasattr(data, "get_columns") or isinstance(data, pa.Table | pa.RecordBatch)
    return tabular and len(data.shape) == 2


def columns_of(data: Any) -> list[Cells]:
    """The columns of a frame, a list of rows or a two-dimensional array."""
    if isinstance(data, pa.Table | pa.RecordBatch):
        return list(data.columns)
    if hasattr(data, "iloc"):
        typed = ((series, None if series.dtype == object else from_pandas(series)) for _, series in data.items())
        return [list(series) if array is None else array for series, array in typed]
    if hasattr(data, "get_columns"):
        # Arrow has no type for Polars's objects or its 128-bit integers.
        return [s.to_list() if str(s.dtype) in ("Object", "Int128", "UInt128") else s.to_arrow() for s in data]
    if isinstance(data, np.ndarray):
        return [_from_numpy(column) for column in data.T]
    return [list(column) for column in zip(*data, strict=True)]


def _from_numpy(column: NDArray[Any]) -> Cells:
    if column.dtype.kind in "mM" and np.datetime_data(column.dtype)[0] not in ("ms", "us", "ns"):
        column = column.astype("M8[D]" if column.dtype == "M8[D]" else f"{column.dtype.kind}8[s]")
    with suppress(pa.ArrowException):
        if column.dtype != object:
            return pa.array(column, from_pandas=True)
    return list(column)


def typed(cells: Cells, learned: pa.DataType | None = None) -> pa.Array:
    """A feature for the engine. Some of its rows may look like another type than the one `learned` from all."""
    if learned == pa.string() and isinstance(cells, list):
        return _as_text(cells)
    array = _from_objects(cells) if isinstance(cells, list) else cells
    if _is(array.type, "string", "large_string", "string_view"):
        return array.cast(pa.string())
    if pa.types.is_dictionary(array.type):
        values = array.type.value_type
        return typed(array.cast(values) if is_ordered(values) else array.to_pylist(), learned)
    if learned == pa.string() or not _is(array.type, *_ORDERED, "boolean", "null"):
        return _as_text(array.to_pylist())
    if learned is not None and array.null_count == len(array):
        return pa.nulls(len(array), learned)
    if learned is not None and _is(learned, "timestamp") and _is(array.type, "date"):
        return array.cast(learned)
    if learned is not None and _is(learned, "boolean") != _is(array.type, "boolean"):
        # In one array with numbers, false and true are 0 and 1.
        numeric = _is(learned, "integer", "floating", "boolean") and set(array.unique().to_pylist()) <= {0, 1, None}
        return array.cast(learned) if numeric else array
    return array


def is_categorical(cells: Cells) -> bool:
    return not isinstance(cells, list) and bool(pa.types.is_dictionary(cells.type))


def _is_missing(item: Any) -> bool:
    if item is None or item is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    return isinstance(item, float | np.generic | Decimal | datetime) and bool(item != item)


def _as_text(items: Sequence[Any]) -> pa.Array:
    def spelled(item: Any) -> str:
        # 1 becomes 1.0 when it shares an array with floats.
        return str(int(item) if isinstance(item, float | np.floating) and item.is_integer() else item)

    return pa.array([None if _is_missing(item) else spelled(item) for item in items], pa.string())


def _from_objects(cells: Sequence[Any]) -> pa.Array:
    """Objects of no single type are text. Left to itself, Arrow would force them into the type of the first."""
    items = [None if _is_missing(item) else item for item in cells]
    classes = {type(item) for item in items if item is not None}

    def all_are(*bases: type) -> bool:
        return all(issubclass(found, bases) for found in classes)

    attempts: list[Any] = [items] if len(classes) <= 1 or all_are(bool, np.bool_) else []
    if all_are(Integral, float, np.floating, Decimal) and bool not in classes:
        # By way of text, a float32 is its shortest decimal.
        exact = [None if item is None else Decimal(str(item)) for item in items] if len(classes) > 1 else items
        if not all_are(Integral) and not any(isinstance(n, Integral) and abs(int(n)) > _EXACT_INTEGERS for n in items):
            attempts.append(None if number is None else float(number) for number in exact)
        attempts.append(None if number is None else Decimal(str(number)) for number in exact)
        if all_are(Integral):
            attempts.insert(0, (None if item is None else int(item) for item in items))
    elif all_are(date):
        attempts.append(datetime.combine(item, time()) if type(item) is date else item for item in items)
    for attempt in attempts:
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            array = pa.array(list(attempt))
            if _is(array.type, *_ORDERED, "boolean", "null"):
                return array
    return _as_text(items)


def stacked(columns: Sequence[Cells], rows: int) -> NDArray[Any]:
    """One array of numbers where that changes no value, and of objects otherwise."""
    numbers = [_as_numbers(cells) for cells in columns]
    plain = [array for array in numbers if array is not None]
    if plain and len(plain) == len(columns):
        common = np.result_type(*(array.dtype for array in plain))
        if all(_fits(array, common) for array in plain):
            return np.column_stack(plain)
    table = np.empty((rows, len(columns)), object)
    for at, (cells, array) in enumerate(zip(columns, numbers, strict=True)):
        # Iterating over a float32 array gives float32s; every other way to objects widens them.
        narrow = array is not None and array.dtype in (np.float16, np.float32)
        items: Any = array if narrow else cells if isinstance(cells, list) else cells.to_pylist()
        table[:, at] = np.fromiter(items, np.object_, rows)
    return table


def _as_numbers(cells: Cells) -> NDArray[Any] | None:
    array = typed(cells)
    # Among objects, true may stand beside words in other rows, and must not turn into 1.
    if not _is(array.type, "integer", "floating", *(() if isinstance(cells, list) else ("boolean",))):
        return None
    numbers: NDArray[Any] = array.to_numpy(zero_copy_only=False)
    # Gaps make integers floats, and booleans objects.
    exact = _is(array.type, "floating") or _fits(array.drop_null().to_numpy(zero_copy_only=False), numbers.dtype)
    return numbers if exact and numbers.dtype != object else None


def _fits(array: NDArray[Any], common: np.dtype[Any]) -> bool:
    if array.dtype.kind in "iu" and common.kind == "f":
        return bool(np.all(np.abs(array.astype(float)) < _EXACT_INTEGERS))
    return array.dtype.kind != "f" or array.dtype == common
