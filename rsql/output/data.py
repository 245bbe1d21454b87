"""Results as data: JSON, Arrow, CSV and Parquet."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import chain
from typing import IO, TYPE_CHECKING, Any

from rsql.output.document import Grid
from rsql.values import spelling
from rsql.values.arrow import has_far_moments, python_values
from rsql.values.names import Names
from rsql.values.times import OutOfRange

if TYPE_CHECKING:
    import pyarrow as pa

# What a spreadsheet would run. A plain signed number is safe, and stays as it is.
_FORMULA = r"^\s*[=+\-@]|^[\t\r]"
_NUMBER = r"^ *[+\-]?(([.,]?\d[\d.,]*)([eE][+\-]?\d+)?|(?i:inf|infinity|nan)) *$"


def plain(value: Any) -> Any:
    """The same in lists, dicts and JSON scalars."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Names):
        return list(value)
    if isinstance(value, Fraction):
        return {"numerator": value.numerator, "denominator": value.denominator, "value": float(value)}
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return plain(value._asdict())
    return [plain(item) for item in value] if isinstance(value, list | tuple) else spelling.to_json(value)


def to_json(document: Mapping[str, Any]) -> str:
    """One line for each key, or for each item of a list of objects: readable, and fast when huge."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode

    def entry(value: Any) -> str:
        if value and isinstance(value, list) and isinstance(value[0], dict | list):
            return "[\n    " + ",\n    ".join(map(encode, value)) + "\n  ]"
        return encode(value)

    return "{\n" + ",\n".join(f"  {encode(key)}: {entry(value)}" for key, value in document.items()) + "\n}\n"


def to_batch(grid: Grid) -> pa.RecordBatch:
    import pyarrow as pa

    def column(at: int) -> pa.Array:
        items = [row[at] for row in grid.rows]
        if any(
            isinstance(item, tuple | OutOfRange) or (isinstance(item, int) and abs(item) >= 2**63) for item in items
        ):
            return pa.array([None if item is None else spelling.show(item) for item in items])
        return pa.array([float(item) if isinstance(item, Fraction) else item for item in items])

    return pa.RecordBatch.from_arrays([column(at) for at in range(len(grid.headers))], list(grid.headers))


def _intervals_as_text(batch: pa.RecordBatch) -> pa.RecordBatch:
    """In ISO 8601, since no file format here has a type for them."""
    import pyarrow as pa

    for at, field in enumerate(batch.schema):
        if pa.types.is_interval(field.type):
            spans = batch.column(at).to_pylist()
            texts = [s and f"P{s.months}M{s.days}DT{Decimal(s.nanoseconds) / 10**9:f}S" for s in spans]
            batch = batch.set_column(at, field.name, pa.array(texts, pa.string()))
    return batch


def _harmless(column: pa.Array) -> pa.Array:
    import pyarrow as pa
    import pyarrow.compute as pc

    kind = column.type
    if pa.types.is_duration(kind) or has_far_moments(column):
        return pa.array(
            [None if value is None else spelling.show(value) for value in python_values(column)], pa.string()
        )
    if pa.types.is_nested(kind) or "binary" in str(kind) or "extension" in str(kind):
        texts = (
            v if v is None or isinstance(v, str) else json.dumps(plain(v), ensure_ascii=False)
            for v in column.to_pylist()
        )
        column = pa.array(texts, pa.string())
    elif not (pa.types.is_dictionary(kind) or "string" in str(kind)):
        return column
    text = column.cast(pa.string())
    risky = pc.and_not(pc.match_substring_regex(text, _FORMULA), pc.match_substring_regex(text, _NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)


def write_csv(batches: Iterable[pa.RecordBatch], file: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.csv

    for at, batch in enumerate(map(_intervals_as_text, batches)):
        header = _harmless(pa.array(batch.schema.names, pa.string())).to_pylist()
        safe = pa.RecordBatch.from_arrays([_harmless(column) for column in batch.columns], header)
        pyarrow.csv.write_csv(safe, file, pyarrow.csv.WriteOptions(include_header=not at))


def write_parquet(batches: Iterator[pa.RecordBatch], file: IO[bytes]) -> None:
    import pyarrow.parquet

    batches = map(_intervals_as_text, batches)
    first = next(batches)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for batch in chain([first], batches):
            if batch.num_rows:
                writer.write_batch(batch)


def records(batch: pa.RecordBatch) -> list[dict[str, Any]]:
    names = batch.schema.names
    return [dict(zip(names, row, strict=True)) for row in zip(*map(python_values, batch.columns), strict=True)]


def write_json_rows(batches: Iterable[pa.RecordBatch], file: IO[bytes]) -> None:
    separator = ""
    file.write(b"[")
    for row in (row for batch in batches for row in records(_intervals_as_text(batch))):
        file.write(f"{separator}\n  {json.dumps(plain(row), ensure_ascii=False)}".encode())
        separator = ","
    file.write(b"\n]\n")


WRITERS: dict[str, Callable[[Iterator[pa.RecordBatch], IO[bytes]], None]] = {
    "csv": write_csv,
    "parquet": write_parquet,
    "json": write_json_rows,
}
