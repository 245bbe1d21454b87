"""Printed SQL with no engine. A result keeps an outline of its table, and writes its SQL from that."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self, cast

from rsql.engines.base import Backend
from rsql.engines.registry import dialect_named
from rsql.errors import InputError, require, without_passwords
from rsql.output.result import Result, hidden
from rsql.prepare.facts import ColumnFacts
from rsql.prepare.roles import Role
from rsql.prepare.rows import Attribute, Rows
from rsql.prepare.table import Prepared
from rsql.queries.dialect import Dialect
from rsql.queries.select import Select
from rsql.sources.column import Column
from rsql.sources.source import Source

# Where a pickle would have had SQL with a password in it. Each is valid, so that a statement can still be built.
_HIDDEN = "'rsql: ***'"
_HIDDEN_RELATION, _HIDDEN_CONDITION = f"(SELECT {_HIDDEN})", f"{_HIDDEN} = ''"


class PasswordDroppedError(InputError):
    """A statement needs some of the user's SQL that was left out of a pickle."""


@dataclass(frozen=True)
class Outline:
    """A prepared table's names, types, filter and bins, and none of its values."""

    dialect: str
    source: Source
    where: str | None
    concept: str | None  # a second condition of the user's, for a command that takes one
    weight: Column | None
    required: tuple[Column, ...]
    conditions: tuple[Attribute, ...]
    decisions: tuple[Attribute, ...]
    id: Column | None
    missing: str
    roles: tuple[Role, ...]

    @classmethod
    def of(cls, prepared: Prepared, concept: str | None = None) -> Self:
        rows, source = prepared.rows, prepared.rows.source
        tables = {**source.tables, **_tables_named_in(rows.where, rows), **_tables_named_in(concept, rows)}
        columns = tuple(map(_without_values, source.columns))
        return cls(
            dialect=rows.dialect.name,
            source=Source("", columns, source.name, standalone=source.standalone, files=source.files, tables=tables),
            where=rows.where,
            concept=concept,
            weight=rows.weight and _without_values(rows.weight),
            required=tuple(map(_without_values, (*rows.required, *rows.never_missing))),
            conditions=tuple(Attribute(_without_values(a.column), a.bins) for a in prepared.conditions),
            decisions=tuple(Attribute(_without_values(a.column), a.bins) for a in prepared.decisions),
            id=prepared.id and _without_values(prepared.id),
            missing=prepared.missing,
            roles=prepared.roles,
        )

    def sql(self, build: Callable[[Prepared], Select | str], table: str | None, dialect: str | None) -> str:
        """The statement that `build` writes, over `table` or else the source."""
        from rsql.queries.user_sql import protect_from_dbt

        backend = cast(Backend, _DialectOnly(dialect_named(self.dialect)))
        rows = Rows(backend, self.source, self.where, self.weight, self.required).for_printing(dialect, table)
        select = build(
            Prepared(rows, ColumnFacts(rows), self.conditions, self.decisions, self.id, self.missing, self.roles, 0, ())
        )
        sql = select if isinstance(select, str) else select.named(rows.dialect)
        longest = rows.dialect.longest_statement
        require(len(sql) <= longest, f"the SQL has {len(sql):,} characters, and {rows.dialect.name} takes {longest:,}")
        if _HIDDEN in sql:
            raise PasswordDroppedError("this SQL has a password, which a pickle does not keep: run the command again")
        return protect_from_dbt(sql, table)

    def __getstate__(self) -> dict[str, Any]:
        # The whole text goes. With only the password masked it could still run, and pick other rows.
        def unless_secret(sql: str | None, stand_in: str) -> str | None:
            return stand_in if sql and without_passwords(sql) != sql else sql

        source = replace(
            self.source,
            standalone=unless_secret(self.source.standalone, _HIDDEN_RELATION),
            files=tuple(map(without_passwords, self.source.files)),
        )
        where, concept = (unless_secret(sql, _HIDDEN_CONDITION) for sql in (self.where, self.concept))
        return vars(replace(self, source=source, where=where, concept=concept))


def _without_values(column: Column) -> Column:
    return column._replace(sql="", values=None)


def _tables_named_in(condition: str | None, rows: Rows) -> Mapping[str, Sequence[tuple[str, str]]]:
    """The columns of the tables in a condition's subqueries, which translating it needs."""
    if not condition or not re.search(r"(?i)\bfrom\b", condition):
        return {}
    from rsql.queries.translated_queries import stored_tables

    with rows.backend.overtime():
        return stored_tables(
            f"SELECT {condition}", rows.dialect, lambda name: rows.backend.describe(f"SELECT * FROM {name} AS named")
        )


class _DialectOnly:
    """All that printed rows ask of a backend."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    def scope(self) -> AbstractContextManager[None]:
        return nullcontext()

    def describe(self, select: str) -> NoReturn:
        raise InputError(f"cannot translate the SQL, since the engine did not give the columns of {select}")


@dataclass(frozen=True, kw_only=True, repr=False)
class PrintableResult(Result):
    """A result that has a SQL form."""

    outline: Outline = hidden()

    def select(self, table: Prepared) -> Select | str:
        """The SQL form, over the outlined table."""
        raise NotImplementedError

    def to_sql(self, table: str | None = None, dialect: str | None = None) -> str:
        """One standalone SELECT over `table`, or over the source."""
        return self.outline.sql(self.select, table, dialect)
