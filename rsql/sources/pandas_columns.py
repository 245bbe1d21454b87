"""One pandas column as an Arrow array."""

from typing import Any

import pyarrow as pa


def from_pandas(series: Any) -> pa.Array | None:
    """NaN is missing. None if the values have no single type."""
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return None
    # Periods and intervals, such as pandas.cut makes, would arrive as bare numbers and structs.
    return as_text(series) if isinstance(getattr(array.type, "value_type", array.type), pa.ExtensionType) else array


def as_text(series: Any) -> pa.Array:
    return pa.array(series.astype(object).map(str, na_action="ignore"), pa.string(), from_pandas=True)
