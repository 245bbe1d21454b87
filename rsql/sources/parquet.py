"""Parquet files, read in place so that each query scans only the columns that it needs."""

from collections.abc import Iterator
from itertools import groupby

from rsql.backends.base import Backend, Row
from rsql.errors import InputError
from rsql.sources import paths
from rsql.sources.names import (
    at_most_three,
    by_position,
    distinct_names,
    fit_for_sql,
    not_everywhere,
    shadowed_keys,
)
from rsql.sources.source import Column, ReadOptions, Source

Schema = tuple[tuple[str, str], ...]  # each column's name and type
_FLOATS = ("FLOAT", "DOUBLE")


def open_parquet(backend: Backend, found: list[paths.Found], title: str) -> Source:
    files = [file.path for file in found]
    groups = _by_schema(backend, files)
    keys = {file.path: file.keys for file in found}
    first = [name for name, _ in next(iter(groups))]
    notices: list[str] = []
    if len(groups) == 1 and fit_for_sql(first) and not any(keys.values()):
        names, relation = first, f"read_parquet({paths.as_sql(files)}, hive_partitioning = false)"
    else:
        names, relation = _union(backend, groups, keys, notices)
    described = backend.describe(f"SELECT * FROM {relation} AS s")
    columns = tuple(
        Column(name, backend.dialect.identifier(inner), kind)
        for name, (inner, kind) in zip(names, described, strict=True)
    )
    standalone = relation if fit_for_sql(names) else None
    return Source(relation, columns, title, standalone, notices=tuple(notices))


def _by_schema(backend: Backend, files: list[str]) -> dict[Schema, list[str]]:
    """The files of each schema, with names as stored: read_parquet changes those that differ only in case."""
    try:
        rows = backend.query(
            f"SELECT file_name, column_id, name, duckdb_type, num_children FROM parquet_schema({paths.as_sql(files)})"
        )
    except InputError as error:
        raise InputError(f"not a whole, readable Parquet file: {error}", error.sql) from error
    groups: dict[Schema, list[str]] = {}
    for file, fields in groupby(sorted(rows, key=lambda row: row[:2]), key=lambda row: row[0]):
        root, *rest = fields
        groups.setdefault(tuple(_children(iter(rest), root[4])), []).append(file)
    return groups


def _children(fields: Iterator[Row], count: int | None) -> list[tuple[str, str]]:
    """The next `count` fields of a schema that is listed depth first, without what is nested in them."""
    found = []
    for _ in range(count or 0):
        _, _, name, kind, nested = next(fields)
        _children(fields, nested)
        found.append((name, kind))
    return found


def _union(
    backend: Backend, groups: dict[Schema, list[str]], keys: dict[str, dict[str, str]], notices: list[str]
) -> tuple[list[str], str]:
    """One relation over files whose columns differ, lie in folder names, or need other names in SQL."""
    dialect = backend.dialect
    places: list[dict[str, int]] = []
    types: dict[str, dict[str, None]] = {}
    for schema in groups:
        own, renamed = distinct_names([name for name, _ in schema])
        notices += [notice for notice in renamed if notice not in notices]
        places.append({name: place for place, name in enumerate(own)})
        for name, (_, kind) in zip(own, schema, strict=True):
            types.setdefault(name, {})[kind] = None
    key_names = dict.fromkeys(key for found in keys.values() for key in found)
    notices += shadowed_keys(key_names, types)
    folder_columns = _typed_keys(backend, keys, [key for key in key_names if key not in types])
    common = {name: _common_type(list(kinds)) for name, kinds in types.items()}
    notices += at_most_three(
        [f"column {n!r} is {' or '.join(types[n])} by file, and is read as {t}" for n, t in common.items() if t]
    )
    notices += not_everywhere(types, places)
    names = [*types, *folder_columns]
    aliases = [dialect.identifier(name) for name in names] if fit_for_sql(names) else by_position(len(names))
    selects = []
    for (schema, files), place in zip(groups.items(), places, strict=True):
        values = [
            _converted(backend, f"c{place[n]}", n, schema[place[n]][1], common[n]) if n in place else "NULL"
            for n in types
        ]
        which = f"list_position([{', '.join(map(dialect.string, files))}], rsql_file)"
        for by_file in folder_columns.values():
            values.append(f"[{', '.join(dialect.literal(by_file[file]) for file in files)}][{which}]")
        listed = ", ".join(f"{value} AS {alias}" for value, alias in zip(values, aliases, strict=True))
        with_file = ", filename = 'rsql_file'" if folder_columns else ""
        scan = f"read_parquet({paths.as_sql(files)}, hive_partitioning = false{with_file})"
        selects.append(f"SELECT {listed} FROM {scan} AS p({', '.join(by_position(len(schema)))})")
    return names, f"({' UNION ALL '.join(selects)})"


def _typed_keys(backend: Backend, keys: dict[str, dict[str, str]], names: list[str]) -> dict[str, dict[str, object]]:
    """Each key's value for each file, typed like the cells of a text file."""
    if not names:
        return {}
    from rsql.sources.grid import Sheet, from_rows
    from rsql.sources.typed import typed_source

    sheet = Sheet(names, [[found.get(name, "") for name in names] for found in keys.values()])
    with backend.scope():
        typed = typed_source(backend, from_rows(backend, sheet.rows, len(names)), sheet, ReadOptions(), "folders")
        values = (f"({c.sql} AT TIME ZONE 'UTC')" if c.kind == "instant" else c.sql for c in typed.columns)
        rows = backend.query(f"SELECT {', '.join(values)} FROM {typed.relation} ORDER BY rowid")
    return {
        name: dict(zip(keys, column, strict=True)) for name, column in zip(names, zip(*rows, strict=True), strict=True)
    }


def _common_type(kinds: list[str]) -> str | None:
    """A type that holds the values of all these; None where there is nothing to convert."""
    kinds = [kind for kind in kinds if kind.strip('"') != "NULL"]
    if len(kinds) < 2:
        return None
    if all(_is_integer(kind) for kind in kinds):
        return "HUGEINT" if any(kind.endswith(("UBIGINT", "HUGEINT")) for kind in kinds) else "BIGINT"
    if all(_is_integer(kind) or kind.startswith("DECIMAL") for kind in kinds):
        return f"DECIMAL(38, {max(int(kind[:-1].split(',')[1]) for kind in kinds if ',' in kind)})"
    if all(_is_integer(kind) or kind.startswith(("DECIMAL", *_FLOATS)) for kind in kinds):
        return "DOUBLE"
    if all(kind in ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS") for kind in kinds):
        return "TIMESTAMP_NS" if "TIMESTAMP_NS" in kinds else "TIMESTAMP"
    return "VARCHAR"


def _is_integer(kind: str) -> bool:
    return kind.endswith(("INT", "INTEGER"))


def _converted(backend: Backend, value: str, name: str, kind: str, common: str | None) -> str:
    if common is None:
        return value
    cast = f"CAST({value} AS {common})"
    if common != "DOUBLE" or not kind.endswith("BIGINT"):
        return cast
    message = backend.dialect.string(
        f"column {name!r} has floats in one file and, in another, integers too long for them"
    )
    return f"CASE WHEN {value} NOT BETWEEN {-(2**53)} AND {2**53} THEN error({message}) ELSE {cast} END"
