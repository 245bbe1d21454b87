"""Sources that already live in an engine: tables, views and SELECTs."""

from rsql.backends.base import Backend
from rsql.queries import user_sql
from rsql.sources.source import Column, Source


def open_table(backend: Backend, text: str) -> Source:
    select = user_sql.as_select(text, backend.dialect)
    if select is None:
        standalone = user_sql.table_name(text, backend.dialect)
        return describe(backend, backend.pin(standalone), text, standalone)
    # Run once: a second run could repeat costly work, or return other rows.
    standalone = f"({select})"
    return describe(backend, backend.materialize(f"SELECT * FROM {standalone} AS s"), "query", standalone)


def describe(backend: Backend, relation: str, name: str, standalone: str | None) -> Source:
    found = backend.describe(f"SELECT * FROM {relation} AS s")
    columns = tuple(Column(column, backend.dialect.identifier(column), kind) for column, kind in found)
    return Source(relation, columns, name, standalone)
