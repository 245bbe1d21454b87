"""Helpers for the tests of the readers."""

from pathlib import Path
from typing import Any, NamedTuple

from rsql.engines.duckdb.backend import DuckDBBackend
from rsql.sources.openers import open_source
from rsql.sources.source import ReadOptions, Source


class Read(NamedTuple):
    source: Source
    columns: dict[str, list[Any]]

    @property
    def kinds(self) -> list[str]:
        return [column.kind for column in self.source.columns]

    @property
    def notices(self) -> str:
        return "\n".join(self.source.notices)


def read(given: object, connection: Any = None, **options: Any) -> Read:
    """Open a source and read it back, checking what every source promises."""
    backend = DuckDBBackend(connection)
    try:
        with backend.scope():
            source = open_source(backend, given, ReadOptions(**options))
            comparable = (
                backend.dialect.comparable(c.sql, c.kind) if c.kind == "instant" else c.sql for c in source.columns
            )
            rows = backend.query(f"SELECT {', '.join(comparable)} FROM {source.relation} AS any_alias", "test")
            found = backend.describe(f"SELECT {', '.join(c.sql for c in source.columns)} FROM {source.relation} AS s")
        columns = {column.name: [row[at] for row in rows] for at, column in enumerate(source.columns)}
        for column, (_, kind) in zip(source.columns, found, strict=True):
            assert column.kind in (kind, "nested")
            if column.values is not None:
                assert sorted(map(repr, column.values)) == sorted(map(repr, set(columns[column.name])))
        if source.standalone and "instant" not in [kind for _, kind in found]:
            names = ", ".join(c.standalone or backend.dialect.identifier(c.name) for c in source.columns)
            assert backend.query(f"SELECT {names} FROM {source.standalone} AS s", "test") == rows
        return Read(source, columns)
    finally:
        backend.close()


def saved(folder: Path, content: str | bytes, name: str = "t.csv") -> Path:
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
