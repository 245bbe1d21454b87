"""Exact, reversible integer codes for an attribute's values. Code 0 is missing; the others rise with the values.

A codebook is of one of three sorts. Bins and whole numbers are a range, so their code is a subtraction. A few values
of any other kind are a list, written into the SQL. Many values are numbered in a temporary table, which is joined.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rsql.coded.layout import WORD_BITS, Layout
from rsql.prepare.facts import ColumnFacts
from rsql.prepare.rows import Attribute, Rows
from rsql.queries.steps import steps
from rsql.sources.source import FEW_VALUES

# A range wastes bits on the numbers that do not occur. Up to this span, that is still cheaper than a join.
_WIDEST_RANGE = 2**40


class Expression(NamedTuple):
    """SQL over the source, and the joins that it needs."""

    sql: str
    joins: Sequence[str] = ()


@dataclass(frozen=True)
class Codebook:
    attribute: Attribute
    size: int  # the highest code
    values: Sequence[Any] | None = None  # values[code - 1], when Python knows them all
    dictionary: str | None = None  # else a relation (v, code) in the engine

    def code(self, rows: Rows, alias: str) -> Expression:
        """`alias` names the join, if there is one."""
        value = rows.value(self.attribute)
        if isinstance(self.values, range):
            offset = self.values.start - 1
            return Expression(f"COALESCE({f'CAST({value} AS BIGINT) - ({offset})' if offset else value}, 0)")
        if self.values is not None:
            return Expression(rows.dialect.position(value, self.values, self.attribute.kind))
        renamed = f"SELECT v AS {alias}_value, code AS {alias}_code FROM {self.dictionary} AS dictionary"
        return Expression(
            f"COALESCE({alias}_code, 0)", [f"LEFT JOIN ({renamed}) AS {alias} ON {alias}_value = {value}"]
        )

    def code_of(self, value: Any) -> int:
        """The code of a raw value that occurs in the rows, for a codebook whose values Python knows."""
        assert self.values is not None
        if value is None:
            return 0
        if self.attribute.bins:
            return bisect_right(self.attribute.bins.cuts, value) + 1
        return bisect_left(self.values, value) + 1

    def decode(self, rows: Rows, codes: Collection[int]) -> dict[int, Any]:
        """Values as `Rows.value` gives them: a binned attribute's are bin numbers."""
        if self.values is not None:
            return {code: self.values[code - 1] if code else None for code in codes}
        wanted = rows.dialect.constants("wanted", {"code": sorted({0, *codes})})
        found = rows.fetch(
            [("dictionary.code", None), ("dictionary.v", self.attribute.kind)],
            f"FROM {self.dictionary} AS dictionary JOIN {wanted} ON dictionary.code = wanted.code",
            "look up the values of some codes",
        )
        return dict(found) | ({0: None} if 0 in codes else {})

    def shown(self, rows: Rows, codes: Collection[int]) -> dict[int, Any]:
        """Values as the user sees them: a binned attribute's are labels."""
        return {code: self.attribute.shown(value) for code, value in self.decode(rows, codes).items()}


def layout_of(books: Sequence[Codebook], rows: Rows) -> Layout:
    return Layout((max(book.size.bit_length(), 1) for book in books), rows.dialect)


def packed(layout: Layout, books: Sequence[Codebook], rows: Rows, alias: str) -> tuple[dict[str, str], list[str]]:
    """The words of a row as expressions over the source, and the joins that they need."""
    codes = [book.code(rows, f"rsql_{alias}{at}") for at, book in enumerate(books)]
    return layout.pack([code.sql for code in codes]), [join for code in codes for join in code.joins]


def codebooks(facts: ColumnFacts, attributes: Sequence[Attribute]) -> list[Codebook]:
    """The facts that they need are fetched for all the attributes at once."""
    unbinned = [attribute.column for attribute in attributes if not attribute.bins]
    integers = [column for column in unbinned if column.kind == "integer"]
    spans = dict(zip((column.sql for column in integers), facts.ranges(integers), strict=True))

    def as_range(sql: str, widest: int) -> range | None:
        low, high = spans.get(sql, (None, None))
        return range(low, high + 1) if low is not None and high - low < widest and abs(low) < 2**WORD_BITS else None

    listed = [column for column in unbinned if not as_range(column.sql, FEW_VALUES)]
    lists = dict(zip((column.sql for column in listed), facts.values(listed), strict=True))

    def codebook(attribute: Attribute) -> Codebook:
        known: Sequence[Any] | None = lists.get(attribute.column.sql)
        if attribute.bins:
            known = range(1, len(attribute.bins.cuts) + 2)
        elif known is None:
            known = as_range(attribute.column.sql, _WIDEST_RANGE)
        return _dictionary(facts.rows, attribute) if known is None else Codebook(attribute, len(known), known)

    return [codebook(attribute) for attribute in attributes]


def _dictionary(rows: Rows, attribute: Attribute) -> Codebook:
    numbered = steps(
        present=rows.select({"v": rows.value(attribute)}, only=rows.present([attribute.column])),
        distinct_values="SELECT v FROM present GROUP BY v",
        result="SELECT v, ROW_NUMBER() OVER (ORDER BY v) AS code FROM distinct_values",
    )
    dictionary = rows.backend.materialize(numbered, "number the values of a many-valued column")
    [(size,)] = rows.backend.query(f"SELECT COUNT(*) FROM {dictionary} AS dictionary", "count those values")
    return Codebook(attribute, size, dictionary=dictionary)
