"""The columns of each Parquet file. A file that DuckDB cannot read whole is first rewritten by PyArrow."""

import os
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from rsql.engines.base import first_line
from rsql.engines.duckdb.backend import DuckDBBackend
from rsql.errors import InputError, RsqlError, TimeLimitError
from rsql.sources import paths, stand_ins
from rsql.sources.parquet.arrow_note import duration_units
from rsql.values.kinds import DECIMAL_DIGITS

Schema = tuple[tuple[str, str], ...]  # each column's name and type


class File(NamedTuple):
    path: str
    schema: Schema


class _SchemaField(NamedTuple):
    """A row of parquet_schema."""

    name: str
    type: str
    children: int | None
    physical_type: str | None
    precision: int | None


def readable_files(backend: DuckDBBackend, files: list[str], folder: str) -> list[File]:
    """The files, with a copy in `folder` in place of each that needs one."""
    if schemas := _schemas(backend, files):
        return [File(file, schemas[file]) for file in files]
    if len(files) > 1:
        half = len(files) // 2
        return readable_files(backend, files[:half], folder) + readable_files(backend, files[half:], folder)
    copy = os.path.join(folder, f"{len(os.listdir(folder))}.parquet")
    stand_in_types = _rewrite(files[0], copy)
    schemas = _schemas(backend, [copy])
    if not schemas:
        raise InputError(f"not a whole, readable Parquet file: {files[0]}")
    return [File(copy, _overridden(schemas[copy], stand_in_types))]


def _overridden(schema: Schema, types: tuple[str, ...]) -> Schema:
    if len(types) != len(schema):
        return schema
    return tuple((name, better or type_) for (name, type_), better in zip(schema, types, strict=True))


def _schemas(backend: DuckDBBackend, files: list[str]) -> dict[str, Schema] | None:
    """With names as stored, which read_parquet changes where they differ only in case. None unless DuckDB reads all."""
    try:
        with backend.where_failure_is_harmless() as probe:
            rows = probe.query(
                "SELECT file_name, column_id, name, duckdb_type, num_children, type, precision "
                f"FROM parquet_schema({paths.as_sql(files)})",
                "read the files' schemas",
            )
            fields = {}
            for file, listed in groupby(sorted(rows, key=lambda row: row[:2]), key=lambda row: row[0]):
                root, *rest = (_SchemaField(*row[2:]) for row in listed)
                fields[file] = _children(iter(rest), root.children)
            if any((field.precision or 0) > DECIMAL_DIGITS for own in fields.values() for field in own):
                return None
            _decode_doubtful_columns(probe, fields)
            # Parquet has no durations. Arrow's writers store them as bare integers, and say so in a note.
            may_have_durations = any(field.type == "BIGINT" for own in fields.values() for field in own)
            noted = (
                f"SELECT file_name, value FROM parquet_kv_metadata({paths.as_sql(files)}) WHERE key = 'ARROW:schema'"
            )
            notes: dict[str, bytes] = dict(probe.query(noted, "look for durations")) if may_have_durations else {}
    except TimeLimitError:
        raise
    except RsqlError:
        return None
    return {
        file: _overridden(tuple((f.name, f.type) for f in own), _noted_types(notes[file]) if file in notes else ())
        for file, own in fields.items()
    }


def _children(fields: Iterator[_SchemaField], count: int | None) -> list[_SchemaField]:
    """The next `count` fields of a schema that is listed depth first, without what is nested in them."""
    found = []
    for _ in range(count or 0):
        found.append(next(fields))
        _children(fields, found[-1].children)
    return found


def _decode_doubtful_columns(backend: DuckDBBackend, fields: dict[str, list[_SchemaField]]) -> None:
    """Raises now for what DuckDB would fail on in some later query: these are the forms that it reads only in part."""
    split = backend.query(
        f"SELECT DISTINCT file_name, path_in_schema FROM parquet_metadata({paths.as_sql(list(fields))}) "
        "WHERE contains(encodings, 'BYTE_STREAM_SPLIT') AND type NOT IN ('FLOAT', 'DOUBLE')",
        "look for rare encodings",
    )
    groups: dict[tuple[tuple[_SchemaField, ...], tuple[int, ...]], list[str]] = {}
    for file, own in fields.items():
        names = {path.split(", ")[0] for name, path in split if name == file}
        places = tuple(at for at, field in enumerate(own, 1) if field.name in names or _is_legacy(field))
        groups.setdefault((tuple(own), places), []).append(file)
    for (_, places), files in groups.items():
        if places:
            decoded = ", ".join(f"max(hash(#{place}))" for place in places)
            backend.query(
                f"SELECT {decoded} FROM read_parquet({paths.as_sql(files)}, hive_partitioning = false)",
                "try to decode the columns in rare forms",
            )


def _is_legacy(field: _SchemaField) -> bool:
    return field.physical_type == "INT96" or bool(field.precision and (field.physical_type or "").endswith("ARRAY"))


@cache
def _noted_types(note: bytes) -> tuple[str, ...]:
    return tuple(stand_ins.duration(unit) if unit else "" for unit in duration_units(note))


def _rewrite(file: str, copy: str) -> tuple[str, ...]:
    """Returns, for each column, the name of the type that it stands in for, or ''."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # Nanoseconds, the default, would wrap around outside the years 1678 to 2261.
        with pq.ParquetFile(file, coerce_int96_timestamp_unit="us") as reader:
            fields = reader.schema_arrow
            schema = pa.schema((field.name, stand_ins.readable_type(field.type)) for field in fields)
            with pq.ParquetWriter(copy, schema, store_decimal_as_integer=True) as writer:
                for batch in reader.iter_batches():
                    writer.write_batch(stand_ins.readable(batch, schema))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"not a whole, readable Parquet file: {file}: {first_line(error)}") from error
    return tuple(map(stand_ins.name_of, fields.types))
