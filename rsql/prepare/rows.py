"""The rows under analysis, and the SQL for each attribute's value."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rsql.engines.base import Backend, Row
from rsql.engines.registry import dialect_named
from rsql.errors import InputError, require
from rsql.prepare.bins import Bins
from rsql.queries.dialect import Dialect
from rsql.queries.text import aliased, chained
from rsql.sources.column import Column
from rsql.sources.source import Source
from rsql.values.kinds import NUMBERS, ORDERED, Kind, saved_kind

MAX_TOTAL_WEIGHT = 10**12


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


class Printed(NamedTuple):
    """What SQL reads that the user will run."""

    dialect: Dialect
    relation: str
    is_source: bool  # if not, it is a table that someone loaded, whose exact types are unknown


@dataclass(frozen=True)
class Rows:
    backend: Backend
    source: Source
    where: str | None = None
    weight: Column | None = None
    required: tuple[Column, ...] = ()  # rows in which one of these is missing are left out
    never_missing: tuple[Column, ...] = ()  # the same, but today's rows need no filter for them
    count: int = 0  # rows in the relation
    total: int = 0  # the same, by weight: N
    printed: Printed | None = None
    output: str | None = None  # the format in which rows will leave the engine, if they do

    @property
    def dialect(self) -> Dialect:
        return self.printed.dialect if self.printed else self.backend.dialect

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

    def value(self, attribute: Attribute, labelled: bool = False) -> str:
        """What the analysis groups by: a comparable value or its bin. `labelled` is in a form fit to show."""
        column = attribute.column
        if attribute.bins:
            return attribute.bins.sql(self.comparable(column), self.kind(column), self.dialect, labelled)
        return self.raw(column) if labelled and self.kind(column) == "long decimal" else self.comparable(column)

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

    def fetch(self, columns: Sequence[tuple[str, Kind | None]], tail: str, purpose: str = "") -> list[Row]:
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

        return user_sql.bind_predicate(text, self.dialect, column_sql)

    def _columns_of(self, table: str) -> Sequence[tuple[str, str]]:
        """Of a table that the user's SQL names."""
        if table in self.source.tables:
            return self.source.tables[table]
        with self.backend.scope():
            return self.backend.describe(f"SELECT * FROM {table} AS s")

    def _in_predicate(self, column: Column) -> str:
        """A column in the user's own SQL, where floats too must mean what they mean in the analysis."""
        if column.kind == "float32":
            return self.dialect.portable(self.raw(column), "float")
        is_unread = not self.reads_source and bool(column.marks or column.padded)
        return self.comparable(column) if column.kind in ("float", "decimal") or is_unread else self.raw(column)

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

    @property
    def relation(self) -> str:
        return self.printed.relation if self.printed else self.source.relation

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

    def check_weight(self) -> None:
        if self.weight is None:
            return
        name = self.weight.name
        require(
            self.weight.kind in NUMBERS and self.weight.kind != "long decimal",
            f"the weight column {name!r} must hold whole numbers",
        )
        weights = replace(self, weight=None).select({"w": self.comparable(self.weight)})
        low, high, missing, fractional = self.backend.query(
            "SELECT MIN(w), MAX(w), COUNT(*) - COUNT(w), COUNT(CASE WHEN w <> FLOOR(w) THEN 1 END) "
            f"FROM ({weights}) AS t"
        )[0]
        require(not missing, f"the weight column {name!r} is missing in {missing:,} of the rows")
        require(low is None or low >= 0, f"the weight column {name!r} has a negative value, {low}")
        require(not fractional, f"the weight column {name!r} must hold whole numbers: a weight counts rows")
        require(high is None or high <= MAX_TOTAL_WEIGHT, f"the weights in {name!r} add up to more than 10^12")

    def requiring(self, columns: Sequence[Column]) -> tuple["Rows", int]:
        """These rows, counted, without those in which one of `columns` is missing; and how many that drops."""
        unsure = [column for column in columns if column.values is None or None in column.values]
        kept = f"CASE WHEN {chained('AND', self.present(unsure))} THEN 1 ELSE 0 END" if unsure else "1"
        flagged = self.select({"kept": kept, "w": self.weight_sql})
        found = self.backend.query(f"SELECT SUM(kept), SUM(kept * w), SUM(w) FROM ({flagged}) AS t")[0]
        count, total, before = (int(figure or 0) for figure in found)
        require(total <= MAX_TOTAL_WEIGHT, "the weights add up to more than 10^12")
        counted = replace(self, count=count, total=total)
        if total < before:
            return replace(counted, required=(*self.required, *columns)), before - total
        # An idle filter would stop an engine from answering out of a file's statistics.
        return replace(counted, never_missing=(*self.never_missing, *columns)), 0
