"""Arrow tables and streams, pandas and Polars frames and DuckDB relations, all by way of Arrow."""

import re
from typing import Any

import duckdb
import pyarrow as pa

from rsql.engines.base import first_line
from rsql.engines.duckdb.backend import DuckDBBackend
from rsql.engines.reads import Reads
from rsql.errors import InputError, require
from rsql.sources import stand_ins
from rsql.sources.column import Column
from rsql.sources.names import at_most_three, by_position, distinct_names
from rsql.sources.pandas_columns import as_text, from_pandas
from rsql.sources.source import Source

_FILE_SCAN = re.compile(r"(?i)read.(csv|\w*json|parquet)|parquet.scan")  # in DuckDB's plans


def open_frame(backend: DuckDBBackend, frame: object) -> Source:
    _consult_lazy_frame(backend, frame)
    notices: list[str] = []
    try:
        data, given = _as_arrow(backend, frame, notices)
    except (pa.ArrowException, duckdb.Error) as error:
        raise InputError(f"cannot read the {type(frame).__name__}: {first_line(error)}") from error
    require(bool(given), f"the {type(frame).__name__} has no columns")
    names, renamed = distinct_names(given)
    inner = by_position(len(names))
    schema = pa.schema(zip(inner, map(stand_ins.readable_type, data.schema.types), strict=True))
    if isinstance(frame, pa.Table):
        relation = backend.register(stand_ins.readable(frame, schema))
    else:
        # A stream can be read only once, and a frame may share its memory with Arrow and change later.
        batches = (stand_ins.readable(batch, schema) for batch in data)
        stream = backend.register(pa.RecordBatchReader.from_batches(schema, batches))
        relation = backend.materialize(f"SELECT * FROM {stream}", "copy the frame")
        backend.drop(stream)
    found = backend.describe(f"SELECT * FROM {relation}")
    columns = tuple(Column(name, sql, kind) for name, (sql, kind) in zip(names, found, strict=True))
    columns = stand_ins.restored(backend, relation, columns, list(map(stand_ins.name_of, data.schema.types)))
    return Source(relation, columns, "frame", notices=(*renamed, *at_most_three(notices)))


def _consult_lazy_frame(backend: DuckDBBackend, frame: Any) -> None:
    """A DuckDB relation or a Polars LazyFrame is a query, which may read files."""
    if hasattr(type(frame), "sql_query"):
        select = frame.sql_query()
        backend.try_query(select)
        # Its views may be another connection's, which only its plan sees through.
        hides_files = not backend.consult(select).paths and bool(_FILE_SCAN.search(frame.explain()))
    else:
        hides_files = type(frame).__name__ == "LazyFrame" and " SCAN [" in frame.explain(optimized=False)
    if hides_files:
        backend.consulted.add(Reads(unknown=f"a {type(frame).__name__} does not list its files", unknown_files=True))


def _as_arrow(backend: DuckDBBackend, frame: Any, notices: list[str]) -> tuple[pa.RecordBatchReader, list[str]]:
    libraries = {kind.__module__.partition(".")[0] for kind in type(frame).__mro__}
    if "pandas" in libraries and hasattr(frame, "columns"):
        names = [str(name) for name in frame.columns]
        arrays = [_from_pandas(series, str(name), notices) for name, series in frame.items()]
        return pa.Table.from_arrays(arrays, names=names).to_reader(), names
    if "polars" in libraries and hasattr(frame, "lazy"):
        frame = frame.lazy().collect().to_arrow()
    elif isinstance(frame, duckdb.DuckDBPyRelation):
        # The relation may belong to the borrowed connection, which cannot stream and load at once.
        data = frame.to_arrow_table().to_reader() if backend.borrowed else frame.to_arrow_reader()
        return data, frame.columns
    if not hasattr(frame, "__arrow_c_stream__"):
        raise InputError(
            f"cannot read a {type(frame).__name__}: give a path, a table name, a SELECT, "
            "a DuckDB relation, or an Arrow, pandas or Polars table"
        )
    data = frame if isinstance(frame, pa.RecordBatchReader) else pa.RecordBatchReader.from_stream(frame)
    return data, data.schema.names


def _from_pandas(series: Any, name: str, notices: list[str]) -> pa.Array:
    array = from_pandas(series)
    if array is None:
        notices.append(f"column {name!r} has values of no single type and is read as text")
    return as_text(series) if array is None else array
