"""A list while it is refined on the whole table, and the columns that it can test.

Its conditions hold raw values on the columns whose thresholds are free to move, and codes on all others. So a threshold
can take any value, while a cut that the user gave cannot move. None is missing in both.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from rsql.coded.codebooks import Codebook, Expression
from rsql.coded.encoding import Encoding
from rsql.queries.text import numbered
from rsql.rules.induction.features import MOST_SLOTS, is_ordered
from rsql.rules.models.rule import Condition, premise_sql
from rsql.rules.search.thresholds import Premise
from rsql.values.kinds import Kind


class Branch(NamedTuple):
    conditions: Premise  # with the operators <, >=, in and not in
    decision: int


class Draft(NamedTuple):
    branches: tuple[Branch, ...]
    default: int

    @property
    def conditions(self) -> list[Condition]:
        return [condition for branch in self.branches for condition in branch.conditions]


class Move(NamedTuple):
    """Another value for the threshold of one branch."""

    branch: int
    condition: Condition


@dataclass(frozen=True)
class ListColumn:
    book: Codebook
    is_free: bool
    has_missing: bool
    log_columns: float  # the logarithm of how many columns a condition could be on

    @property
    def name(self) -> str:
        return self.book.attribute.name

    @property
    def kind(self) -> Kind:
        return self.book.attribute.column.kind if self.is_free else "integer"

    @property
    def is_ordered(self) -> bool:
        return is_ordered(self.book)

    @property
    def takes_sets(self) -> bool:
        """Whole numbers with few values may be labels, so they take both sets and ranges."""
        return not self.is_ordered or (not self.book.attribute.bins and self.book.attribute.kind == "integer")

    @property
    def has_few_codes(self) -> bool:
        return self.book.size < MOST_SLOTS


class ListTable:
    """The whole table, as SQL for the columns that some conditions test."""

    def __init__(self, encoding: Encoding, sizes: Counter[int], free: Collection[str]) -> None:
        self.encoding, self.rows, self.backend = encoding, encoding.rows, encoding.backend
        self.sizes = sizes  # of the classes
        incomplete, log_columns = encoding.table.incomplete(encoding.layout.everything), math.log(len(encoding.books))
        self.columns = {
            book.attribute.name: ListColumn(book, book.attribute.name in free, at in incomplete, log_columns)
            for at, book in enumerate(encoding.books)
        }
        self.aliases = dict(zip(self.columns, numbered("v", self.columns), strict=True))

    def values(self, conditions: Iterable[Condition]) -> dict[str, Expression]:
        """By alias, over the source."""
        names = dict.fromkeys(condition.attribute for condition in conditions)
        return {self.aliases[name]: self._value(self.columns[name]) for name in names}

    def _value(self, column: ListColumn) -> Expression:
        if column.is_free:
            return Expression(self.rows.comparable(column.book.attribute.column))
        code, joins = column.book.code(self.rows, f"rsql_{self.aliases[column.name]}")
        return Expression(f"NULLIF({code}, 0)" if column.has_missing else code, joins)

    def select(self, conditions: Iterable[Condition]) -> str:
        """Each row's d and w, and the values that these conditions test, under their aliases."""
        outputs = {**self.values(conditions), "d": self.encoding.target.code(), "w": Expression(self.rows.weight_sql)}
        joins = [join for output in outputs.values() for join in output.joins]
        return self.rows.select({alias: output.sql for alias, output in outputs.items()}, joins)

    def test(self, conditions: Sequence[Condition], values: Mapping[str, Expression] | None = None) -> str:
        """Over the rows of `select`; or, with `values`, over the source."""
        aliases = {condition.attribute: self.aliases[condition.attribute] for condition in conditions}
        operands = {
            name: (values[alias].sql if values else alias, self.columns[name].kind) for name, alias in aliases.items()
        }
        return premise_sql(conditions, operands, self.rows.dialect)

    def first_of(self, tests: Sequence[str], outcomes: Sequence[int], otherwise: int) -> str:
        branches = list(zip(tests, map(str, outcomes), strict=True))
        return self.rows.dialect.first_of(branches, str(otherwise)) if branches else str(otherwise)


def listing(name: str, codes: Iterable[Any], wanted: bool) -> Condition:
    """That a column's code is, or is not, one of these. Code 0 is missing."""
    return Condition(name, "in" if wanted else "not in", tuple(code or None for code in sorted(codes)))


def moved(draft: Draft, moves: Iterable[Move]) -> Draft:
    branches = list(draft.branches)
    for at, new in moves:
        conditions = tuple(new if old[:2] == new[:2] else old for old in branches[at].conditions)
        branches[at] = branches[at]._replace(conditions=conditions)
    return draft._replace(branches=tuple(branches))
