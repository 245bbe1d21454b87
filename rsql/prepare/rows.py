"""The rows under analysis, and the statements that select from them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rsql.engines.base import Row
from rsql.engines.registry import dialect_named
from rsql.errors import InputError, require
from rsql.prepare.bins import Bins
from rsql.prepare.source_sql import Printed, SourceSql
from rsql.queries.text import aliased, chained
from rsql.sources.column import Column
from rsql.values.kinds import ORDERED, Kind


class Attribute(NamedTuple):
    """A column as the analysis sees it."""

    column: Column
    bins: Bins | None = None

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def kind(self) -> Kind:
        """Of `Rows.value`: a bin is known by its number."""
        return "integer" if self.bins else self.column.kind

    def shown(self, value: Any) -> Any:
        """What the user sees for a value of `Rows.value`."""
        return self.bins.labels[value - 1] if self.bins and value is not None else value


@dataclass(frozen=True)
class Rows(SourceSql):
    """A source's rows that pass the filters. counting.py counts them."""

    where: str | None = None
    weight: Column | None = None
    required: tuple[Column, ...] = ()  # rows in which one of these is missing are left out
    never_missing: tuple[Column, ...] = ()  # the same, but today's rows need no filter for them
    count: int = 0  # rows in the relation
    total: int = 0  # the same, by weight: N

    def for_printing(self, dialect_name: str | None, table: str | None) -> "Rows":
        """The same rows in SQL that stands alone, over `table` or else the source."""
        from rsql.queries import translated_queries, user_sql

        own = self.backend.dialect
        dialect = dialect_named(dialect_name) if dialect_name else own
        relation = self.source.standalone
        if table is not None:
            relation = user_sql.printed_table(table, dialect)
        elif relation is None or (dialect != own and self.source.files):
            relation = user_sql.table_name(self.source.name, dialect)
        elif dialect != own:
            relation = translated_queries.relation(relation, own, dialect, self._columns_of)
        printed = Printed(
            dialect, relation, is_source=dialect == own and table is None and bool(self.source.standalone)
        )
        return replace(self, printed=printed, required=(*self.required, *self.never_missing))

    def value(self, attribute: Attribute, labelled: bool = False) -> str:
        """What the analysis groups by: a comparable value or its bin. `labelled` is in a form fit to show."""
        column = attribute.column
        if attribute.bins:
            return attribute.bins.sql(self.comparable(column), self.kind(column), self.dialect, labelled)
        return self.raw(column) if labelled and self.kind(column) == "long decimal" else self.comparable(column)

    def fetch(self, columns: Sequence[tuple[str, Kind | None]], tail: str, purpose: str) -> list[Row]:
        """The rows of SELECT `columns` `tail`. Each column with a kind is a comparable value, and arrives exactly."""
        dialect = self.dialect
        listed = ", ".join(
            f"{dialect.exported(sql, kind) if kind else sql} AS rsql_f{at}" for at, (sql, kind) in enumerate(columns)
        )
        found = self.backend.query(f"SELECT {listed} {tail}", purpose)
        if not any(kind in ORDERED and kind != "integer" for _, kind in columns):
            return found
        return [
            tuple(dialect.imported(v, kind) if kind else v for v, (_, kind) in zip(row, columns, strict=True))
            for row in found
        ]

    @property
    def weight_sql(self) -> str:
        return f"CAST({self.raw(self.weight)} AS BIGINT)" if self.weight else "1"

    def check_predicate(self, text: str) -> None:
        """Fails with the cause if the engine cannot use `text` as a condition."""
        from rsql.queries import user_sql

        probe = f"SELECT {self.predicate(text)} AS holds FROM {self.source.relation} AS rsql_source"
        try:
            kind = self.backend.describe(probe)[0][1]
            if kind == "boolean":
                self.backend.check_condition(self.predicate(text), replace(self, weight=None).origin())
        except InputError as error:
            try:
                user_sql.bind_predicate(text, self.dialect, lambda name: self.source.column(name).sql)
            except InputError as unknown:
                raise InputError(f"{unknown} (in {text!r}; text values go in single quotes)") from error
            raise InputError(f"bad predicate {text!r}: {error}") from error
        require(kind == "boolean", f"bad predicate {text!r}: it is not true or false")

    def present(self, columns: Iterable[Column]) -> list[str]:
        return [f"{self.comparable(column)} IS NOT NULL" for column in columns]

    def where_clause(self, only: Sequence[str] = ()) -> str:
        filters = [*([self.predicate(self.where)] if self.where else []), *self.present(self.required), *only]
        if self.weight:
            filters.append(f"{self.raw(self.weight)} > 0")
        return f" WHERE {chained('AND', filters)}" if filters else ""

    def origin(self, joins: Sequence[str] = (), only: Sequence[str] = ()) -> str:
        """The FROM and WHERE clauses."""
        return f"FROM {self.relation} AS rsql_source{''.join(f' {join}' for join in joins)}{self.where_clause(only)}"

    def select(self, expressions: Mapping[str, str], joins: Sequence[str] = (), only: Sequence[str] = ()) -> str:
        return f"SELECT {aliased(expressions)} {self.origin(joins, only)}"
