"""What the conditions are asked to explain. It becomes the column d of a coded table."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from rsql.coded.codebooks import Codebook, Expression, codebooks, layout_of, packed
from rsql.errors import require
from rsql.prepare.rows import Rows
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.sources.column import Column

_INTEGER_BITS = 31  # a narrower d makes smaller hash tables
_AMOUNT_STEPS = 2**30  # nine digits, and the square still fits a BIGINT


class Target(ABC):
    @abstractmethod
    def code(self) -> Expression:
        """d, over the source."""

    def decode(self, codes: Collection[Any]) -> dict[Any, Any]:
        """What the user sees for each value of d."""
        return {code: code for code in codes}


class NoTarget(Target):
    """Every distinct row is to be told from every other, so reducts are keys. Its coded table numbers the rows in d."""

    def code(self) -> Expression:
        return Expression("0")


class Concept(Target):
    """1 where a condition holds, and 0 elsewhere."""

    def __init__(self, condition: str) -> None:
        self.condition = condition

    def code(self) -> Expression:
        return Expression(f"CASE WHEN {self.condition} THEN 1 ELSE 0 END")


class Amount(Target):
    """A number from `low` to `high`, as whole steps above `low`.

    Whole numbers can be hashed for a sample, and their sums do not depend on the order of the rows.
    """

    def __init__(self, rows: Rows, column: Column, low: float, high: float) -> None:
        self.rows, self.column, self.low = rows, column, low
        self.step = (high - low) / _AMOUNT_STEPS or 1.0

    def code(self) -> Expression:
        dialect = self.rows.dialect
        number = dialect.as_double(self.rows.comparable(self.column), self.column.kind)
        above = f"{number} - {dialect.literal(self.low)}"
        return Expression(f"CAST(FLOOR(({above}) / {dialect.literal(self.step)} + 0.5) AS BIGINT)")

    def decode(self, codes: Collection[int]) -> dict[int, float]:
        return {code: self.low + code * self.step for code in codes}


class Classes(Target):
    """The values of one or more decision columns, packed into one code."""

    def __init__(self, rows: Rows, books: Sequence[Codebook]) -> None:
        self.rows, self._books, self._layout = rows, books, layout_of(books, rows)
        require(len(self._layout.words) == 1, "the decision columns have too many combinations")

    @classmethod
    def of(cls, prepared: Prepared) -> "Classes":
        return cls(prepared.rows, codebooks(prepared.facts, prepared.decisions))

    def code(self) -> Expression:
        words, joins = packed(self._layout, self._books, self.rows, "d")
        [word] = words.values()
        is_narrow = sum(field.width for field in self._layout.fields) < _INTEGER_BITS
        return Expression(f"CAST({word} AS INTEGER)" if is_narrow else word, joins)

    def decode(self, codes: Collection[int]) -> dict[int, Any]:
        """One value, or a tuple where there are several decision columns."""
        columns = []
        for at, book in enumerate(self._books):
            parts = {code: self._layout.unpack([code], at) for code in codes}
            shown = book.shown(self.rows, set(parts.values()))
            columns.append([shown[part] for part in parts.values()])
        decisions = columns[0] if len(columns) == 1 else zip(*columns, strict=True)
        return dict(zip(dict.fromkeys(codes), decisions, strict=True))

    def _coded_rows(self) -> str:
        code = self.code()
        return self.rows.select({"d": code.sql, "w": self.rows.weight_sql}, code.joins)

    def sizes(self) -> Counter[int]:
        """The weight of each class, in the order of the codes."""
        sizes = steps(decisions=self._coded_rows(), result="SELECT d, SUM(w) FROM decisions GROUP BY d ORDER BY d")
        return Counter({code: int(size) for code, size in self.rows.backend.query(sizes, "count each class")})

    def require_at_most(self, most: int, limit: str) -> None:
        """`limit` words whose limit it is, and goes before "at most 1,000 classes"."""
        if math.prod(book.size for book in self._books) > most:
            counting = steps(decisions=self._coded_rows(), result="SELECT COUNT(DISTINCT d) FROM decisions")
            [(count,)] = self.rows.backend.query(counting, "count the classes")
            require(count <= most, f"the decision has {count:,} classes; {limit} at most {most:,} classes")
