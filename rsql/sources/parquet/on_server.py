"""Parquet files that a server reads for itself."""

import os
from dataclasses import replace

from rsql.engines.base import Backend
from rsql.errors import require
from rsql.sources import paths, stand_ins
from rsql.sources.source import ReadOptions, Source
from rsql.sources.tables import describe


def open_on_server(backend: Backend, path: str, options: ReadOptions) -> Source:
    source = describe(backend, backend.parquet(path), paths.stem(path), f"parquet.{backend.dialect.identifier(path)}")
    wanted = {name.casefold() for name in options.text_columns}
    if mistyped := [c.name for c in source.columns if c.name.casefold() in wanted and c.kind != "text"]:
        # No SQL that stands alone can give a key its type.
        retyped = describe(backend, backend.parquet(path, text_keys=mistyped), source.name, standalone=None)
        source = source if retyped.columns == source.columns else retyped
    return _with_durations(backend, source)


def _with_durations(backend: Backend, source: Source) -> Source:
    relation = source.relation
    if not any(column.kind == "integer" for column in source.columns):
        return source
    noted = _noted_types([file for file in backend.files_of(relation) if os.path.isfile(file)])
    types = []
    for column in source.columns:
        found = noted.get(column.name, {""}) if column.kind == "integer" else {""}
        require(
            len(found) == 1,
            f"column {column.name!r} is a duration whose unit differs by file, which {backend.dialect.name} "
            "cannot tell apart; write the files with one unit, or leave out the connection to analyse them locally",
        )
        types.append(min(found))
    return replace(source, columns=stand_ins.restored(backend, relation, source.columns, types))


def _noted_types(files: list[str]) -> dict[str, set[str]]:
    """For each column of local files, the durations that Arrow's notes say it holds; '' for any other type.

    A server sees only the integers that Parquet stores.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    noted: dict[str, set[str]] = {}
    for file in files:
        try:
            fields = pq.read_schema(file)
        except (pa.ArrowException, OSError):
            continue  # whether the file can be read is for the server to say
        for field in fields:
            if not pa.types.is_null(field.type):
                noted.setdefault(field.name, set()).add(stand_ins.name_of(field.type))
    return noted
