"""How SQL spells a source, its columns and conditions on them: in rsql's own queries, or in SQL that is printed."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

from rsql.engines.base import Backend
from rsql.queries.dialect import Dialect
from rsql.sources.column import Column
from rsql.sources.source import Source
from rsql.values.kinds import Kind, saved_kind


class Printed(NamedTuple):
    """What SQL reads that the user will run."""

    dialect: Dialect
    relation: str
    is_source: bool  # if not, it is a table that someone loaded, whose exact types are unknown


@dataclass(frozen=True)
class SourceSql:
    backend: Backend
    source: Source
    _: KW_ONLY
    printed: Printed | None = None
    output: str | None = None  # the format in which rows will leave the engine, if they do

    @property
    def dialect(self) -> Dialect:
        return self.printed.dialect if self.printed else self.backend.dialect

    @property
    def relation(self) -> str:
        return self.printed.relation if self.printed else self.source.relation

    @property
    def reads_source(self) -> bool:
        """Whether the SQL reads the very source, and not some table like it."""
        return self.printed is None or self.printed.is_source

    def raw(self, column: Column) -> str:
        """A column's typed value."""
        if self.printed is None:
            return column.sql
        return (self.printed.is_source and column.standalone) or self.dialect.identifier(column.name)

    def kind(self, column: Column) -> Kind:
        """The kind of `comparable(column)`."""
        return column.kind if self.reads_source else saved_kind(column.kind)

    def comparable(self, column: Column) -> str:
        if self.reads_source:
            return self.dialect.comparable(self.raw(column), column.kind)
        return self.dialect.portable(self.raw(column), self.kind(column), column.marks, column.padded)

    def constant(self, value: Any, column: Column) -> str:
        """A value to compare with `comparable(column)`."""
        return self.dialect.constant(value, self.kind(column))

    def passed_through(self, column: Column) -> str:
        """A column in row-level output, with nothing lost of how the source has it."""
        if self.printed:
            return self.dialect.identifier(column.name)
        if column.stored is None:
            return column.sql
        if column.unit:
            return column.stored if self.output else column.sql
        prints_alike = column.kind in ("integer", "date", "text") and not (column.marks or column.padded)
        return column.stored if column.respelled or (self.output == "csv" and not prints_alike) else column.sql

    def all_columns(self) -> dict[str, str]:
        """Every column of the source, passed through, by name."""
        return {column.name: self.passed_through(column) for column in self.source.columns}

    def predicate(self, text: str) -> str:
        from rsql.queries import translated_queries, user_sql

        if self.dialect != self.backend.dialect:
            columns = {
                # The translation brings a zoned time to UTC itself, and a float32 arrives as a double.
                c.name: (
                    self.raw(c) if c.kind == "instant" else f"({self._in_predicate(c)})",
                    "float" if c.kind == "float32" else c.kind,
                )
                for c in self.source.columns
            }
            return translated_queries.predicate(text, self.backend.dialect, self.dialect, columns, self._columns_of)

        def column_sql(name: str) -> str | None:
            known = any(column.name.casefold() == name.casefold() for column in self.source.columns)
            return f"({self._in_predicate(self.source.column(name))})" if known else None

        bound = user_sql.bind_predicate(text, self.dialect, column_sql)
        return bound if self.printed else self.backend.unambiguous(bound)

    def _columns_of(self, table: str) -> Sequence[tuple[str, str]]:
        """Of a table that the user's SQL names."""
        if table in self.source.tables:
            return self.source.tables[table]
        with self.backend.scope():
            return self.backend.describe(f"SELECT * FROM {table} AS source")

    def _in_predicate(self, column: Column) -> str:
        """A column in the user's own SQL, where floats too must mean what they mean in the analysis."""
        if column.kind == "float32":
            return self.dialect.portable(self.raw(column), "float")
        is_unread = not self.reads_source and bool(column.marks or column.padded)
        return self.comparable(column) if column.kind in ("float", "decimal") or is_unread else self.raw(column)
