"""One run of a command: the prepared table, and what every result is built from."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from fractions import Fraction

from rsql.coded.attribute_sets import EMPTY, AttributeSet
from rsql.coded.encoding import Encoding
from rsql.engines.reads import Reads, combined
from rsql.errors import InputError, require
from rsql.output.overwrites import input_paths
from rsql.output.result import Context, Printer
from rsql.prepare.table import Prepared
from rsql.queries.select import Select
from rsql.reducts.search import Search
from rsql.relations.measures import (
    MEASURES,
)
from rsql.relations.registry import relation_on
from rsql.session.options import Options
from rsql.session.rows import RowStream
from rsql.values.names import Names


@dataclass(frozen=True)
class Job:
    prepared: Prepared
    options: Options
    started: float
    first_query: int
    reopen: Callable[[], AbstractContextManager[Prepared]]  # for results that are read after the job has ended
    written: Callable[[Reads], None]
    consulted: set[Reads]  # grows as the job goes on

    def context(self, prepared: Prepared | None = None, notices: Sequence[str] = ()) -> Context:
        prepared = prepared or self.prepared
        rows = prepared.rows
        queries = prepared.backend.queries - self.first_query
        files = input_paths(combined(self.consulted))
        return Context(
            rows.source.name,
            rows.total,
            prepared.left_out,
            prepared.roles,
            (*prepared.notices, *notices),
            queries,
            files,
        )

    def stream(self, build: Callable[[Prepared], Select]) -> RowStream:
        return RowStream(self.reopen, build, self.written)

    def printer(self, build: Callable[[Prepared], Select | str]) -> Printer:
        def printed(table: str | None, dialect: str | None) -> str:
            from rsql.queries.user_sql import protect_from_dbt

            rows = self.prepared.rows.for_printing(dialect, table)
            with rows.backend.lock:
                select = build(replace(self.prepared, rows=rows))
            sql, longest = (
                select if isinstance(select, str) else select.named(rows.dialect),
                rows.dialect.longest_statement,
            )
            require(
                len(sql) <= longest, f"the SQL has {len(sql):,} characters, and {rows.dialect.name} takes {longest:,}"
            )
            return protect_from_dbt(sql, table)

        return printed

    def search(self, encoding: Encoding, epsilon: Fraction = Fraction(0), keep: AttributeSet = EMPTY) -> Search:
        return Search(relation_on(encoding, MEASURES[self.options.measure]), epsilon, keep)


def named(prepared: Prepared, attributes: AttributeSet) -> Names:
    return Names(map(prepared.names.__getitem__, attributes))


def exact(value: float | Fraction | str, option: str) -> Fraction:
    """The number as it was typed: 0.7 is 7/10, not the double nearest to it."""
    try:
        return Fraction(str(value)).limit_denominator(10**12)
    except (ValueError, ZeroDivisionError):
        raise InputError(f"{option} must be a number, not {value!r}") from None
