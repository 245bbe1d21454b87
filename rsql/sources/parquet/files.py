"""Parquet files, read in place so that each query scans only the columns that it needs."""

import tempfile
from collections.abc import Sequence

from rsql.engines.base import Backend
from rsql.engines.duckdb.backend import DuckDBBackend
from rsql.sources import paths, stand_ins
from rsql.sources.alignment import align
from rsql.sources.column import Column
from rsql.sources.names import (
    at_most_three,
    by_position,
    fit_for_sql,
)
from rsql.sources.parquet import schemas
from rsql.sources.parquet.schemas import Schema
from rsql.sources.source import ReadOptions, Source
from rsql.values.kinds import NUMBERS

_FLOATS = ("FLOAT", "DOUBLE")


def open_parquet(backend: DuckDBBackend, found: list[paths.DataFile], options: ReadOptions, title: str) -> Source:
    with tempfile.TemporaryDirectory(prefix="rsql-") as folder:
        files = schemas.readable_files(backend, [file.path for file in found], folder)
        groups: dict[Schema, list[str]] = {}
        for file in files:
            groups.setdefault(file.schema, []).append(file.path)
        keys = {file.path: given.keys for file, given in zip(files, found, strict=True)}
        first = dict(files[0].schema)
        notices: list[str] = []
        if len(groups) == 1 and fit_for_sql([name for name, _ in files[0].schema]) and not any(keys.values()):
            types, relation = first, _scan(list(keys))
        else:
            types, relation = _union(backend, groups, keys, options.text_columns, notices)
        in_place = all(file.path == given.path for file, given in zip(files, found, strict=True))
        standalone = relation if in_place and fit_for_sql(list(types)) else None
        if not in_place:
            relation = backend.materialize(f"SELECT * FROM {relation} AS source", "load the rewritten files")
    described = backend.describe(f"SELECT * FROM {relation} AS source")
    columns = tuple(
        Column(name, backend.dialect.identifier(inner), kind)
        for name, (inner, kind) in zip(types, described, strict=True)
    )
    columns = stand_ins.restored(backend, relation, columns, list(types.values()))
    return Source(relation, columns, title, standalone, notices=tuple(notices))


def _scan(files: list[str], more: str = "") -> str:
    # Writers leave NaN out of a file's statistics, and by default DuckDB takes that to mean that there is none.
    return f"read_parquet({paths.as_sql(files)}, hive_partitioning = false, can_have_nan = true{more})"


def _union(
    backend: Backend,
    groups: dict[Schema, list[str]],
    keys: dict[str, dict[str, str]],
    text_columns: Sequence[str],
    notices: list[str],
) -> tuple[dict[str, str], str]:
    """Each column's type, and one relation over files whose columns differ, lie in folder names or need other names."""
    dialect = backend.dialect
    aligned = align(([name for name, _ in schema] for schema in groups), keys.values())
    notices += aligned.renamed
    types: dict[str, dict[str, None]] = {name: {} for name in aligned.names}
    for schema, place in zip(groups, aligned.places, strict=True):
        for name, (_, kind) in zip(place, schema, strict=True):
            types[name][kind] = None
    folder_columns = _typed_keys(backend, keys, aligned.keys, text_columns)
    common = {name: _common_type(list(kinds)) for name, kinds in types.items()}
    notices += at_most_three(
        [f"column {n!r} is {' or '.join(types[n])} by file, and is read as {t}" for n, t in common.items() if t]
    )
    notices += aligned.notices
    names = [*types, *folder_columns]
    aliases = [dialect.identifier(name) for name in names] if fit_for_sql(names) else by_position(len(names))
    selects = []
    for (schema, files), place in zip(groups.items(), aligned.places, strict=True):
        values = [
            _converted(backend, f"c{place[n]}", n, schema[place[n]][1], common[n]) if n in place else "NULL"
            for n in types
        ]
        which = f"list_position([{', '.join(map(dialect.string, files))}], rsql_file)"
        for by_file in folder_columns.values():
            values.append(f"[{', '.join(dialect.literal(by_file[file]) for file in files)}][{which}]")
        listed = ", ".join(f"{value} AS {alias}" for value, alias in zip(values, aliases, strict=True))
        with_file = ", filename = 'rsql_file'" if folder_columns else ""
        selects.append(
            f"SELECT {listed} FROM {_scan(files, with_file)} AS files({', '.join(by_position(len(schema)))})"
        )
    stored = {name: common[name] or max(kinds, key=lambda kind: not _is_null(kind)) for name, kinds in types.items()}
    return stored | dict.fromkeys(folder_columns, ""), f"({' UNION ALL '.join(selects)})"


def _typed_keys(
    backend: Backend, keys: dict[str, dict[str, str]], names: list[str], text_columns: Sequence[str]
) -> dict[str, dict[str, object]]:
    """Each key's value for each file, typed like the cells of a text file."""
    if not names:
        return {}
    from rsql.sources.text.grid import Sheet, from_rows
    from rsql.sources.text.typed import typed_source

    texts = frozenset(name for name in names if name.casefold() in map(str.casefold, text_columns))
    sheet = Sheet(names, [[found.get(name, "") for name in names] for found in keys.values()], text=texts)
    with backend.scope():
        typed = typed_source(backend, from_rows(backend, sheet.rows, len(names)), sheet, ReadOptions(), "folders")
        values = (
            f"({c.sql} AT TIME ZONE 'UTC')"
            if c.kind == "instant"
            else c.stored
            if c.respelled and c.kind in NUMBERS
            else c.sql
            for c in typed.columns
        )
        rows = backend.query(
            f"SELECT {', '.join(map(str, values))} FROM {typed.relation} ORDER BY rowid",
            "type the values in folder names",
        )
    return {
        name: dict(zip(keys, column, strict=True)) for name, column in zip(names, zip(*rows, strict=True), strict=True)
    }


def _common_type(kinds: list[str]) -> str | None:
    """A type that holds the values of all these; None where there is nothing to convert."""
    kinds = [kind for kind in kinds if not _is_null(kind)]
    if len(kinds) < 2:
        return None
    if all(map(stand_ins.unit_of, kinds)):
        return stand_ins.duration("us")
    if stand_ins.LONG_DECIMAL in kinds:
        exact = all(_is_integer(kind) or kind.startswith("DECIMAL") or kind == stand_ins.LONG_DECIMAL for kind in kinds)
        return stand_ins.LONG_DECIMAL if exact else "VARCHAR"
    if all(_is_integer(kind) for kind in kinds):
        return "HUGEINT" if any(kind.endswith(("UBIGINT", "HUGEINT")) for kind in kinds) else "BIGINT"
    if all(_is_integer(kind) or kind.startswith("DECIMAL") for kind in kinds):
        return f"DECIMAL(38, {max(int(kind[:-1].split(',')[1]) for kind in kinds if ',' in kind)})"
    if all(_is_integer(kind) or kind.startswith(("DECIMAL", *_FLOATS)) for kind in kinds):
        return "DOUBLE"
    if all(kind in ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS") for kind in kinds):
        return "TIMESTAMP_NS" if "TIMESTAMP_NS" in kinds else "TIMESTAMP"
    return "VARCHAR"


def _is_null(kind: str) -> bool:
    return kind.strip('"') == "NULL"


def _is_integer(kind: str) -> bool:
    return kind.endswith(("INT", "INTEGER"))


def _converted(backend: Backend, value: str, name: str, kind: str, common: str | None) -> str:
    if common is None:
        return value
    if stand_ins.unit_of(common):
        return stand_ins.microseconds(value, stand_ins.unit_of(kind) or "us", backend.dialect)
    if kind == "FLOAT" and common == "DOUBLE":
        return backend.dialect.portable(value, "float")
    cast = f"CAST({value} AS {'VARCHAR' if common == stand_ins.LONG_DECIMAL else common})"
    if common != "DOUBLE" or not kind.endswith("BIGINT"):
        return cast
    message = backend.dialect.string(
        f"column {name!r} has floats in one file and, in another, integers too long for them"
    )
    return f"CASE WHEN {value} NOT BETWEEN {-(2**53)} AND {2**53} THEN error({message}) ELSE {cast} END"
