"""Sources that already live in an engine: tables, views and SELECTs."""

from dataclasses import replace

from rsql.engines.base import Backend
from rsql.queries import translated_queries, user_sql
from rsql.sources.column import Column
from rsql.sources.source import Source


def open_table(backend: Backend, text: str) -> Source:
    select = user_sql.as_select(text, backend.dialect)
    if select is None:
        standalone = user_sql.table_name(text, backend.dialect)
        source = describe(backend, backend.pin(standalone), text, standalone)
        if denied := backend.denied_columns(standalone):
            readable = f"(SELECT {', '.join(column.sql for column in source.columns)} FROM {standalone})"
            notice = f"left out the columns that this role may not read: {', '.join(denied)}"
            return replace(source, standalone=readable, notices=(notice,))
        return source
    standalone = f"({select})"
    source = describe(backend, backend.run_once(f"SELECT * FROM {standalone} AS source"), "query", standalone)
    tables = translated_queries.stored_tables(
        select, backend.dialect, lambda name: backend.describe(f"SELECT * FROM {name} AS source")
    )
    return replace(source, tables=tables)


def describe(backend: Backend, relation: str, name: str, standalone: str | None) -> Source:
    found = backend.describe(f"SELECT * FROM {relation} AS source")
    columns = tuple(Column(column, backend.dialect.identifier(column), kind) for column, kind in found)
    return Source(relation, columns, name, standalone)
