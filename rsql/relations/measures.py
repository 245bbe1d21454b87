"""Each measure's formula, once: a count from sql/measures.sql over a power of N.

Searches do not compare the measures themselves, but losses. A loss is the distance of that count from what it would be
if every block had one decision. It is a whole number, so comparisons are exact; it never rises as attributes are added;
and under equality it is a sum over blocks.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from rsql.queries.dialect import Dialect

# Entropy is counted in units of 10^-30 bits, from terms that are exact to 10^-60. Rounding the sum then makes equal
# entropies come out equal, and the 80 digits of a logarithm cover those 60 places for counts of up to 10^12.
_ENTROPY_UNITS, _TERM_UNITS, _LOG_DIGITS = 10**30, 10**60, 80


class Counts(NamedTuple):
    """The columns of sql/measures.sql. In a block, n is its size and c the size of each decision in it."""

    total: int  # N
    blocks: int
    squares: int  # Σ n²: the ordered pairs of rows that look alike
    conflicts: int  # Σ (n² − Σ c²): those of them with different decisions
    positive: int  # the rows in blocks with one decision
    possible: int  # Σ n × the number of decisions in the block


@dataclass(frozen=True)
class Ratio:
    count: str  # a column of sql/measures.sql
    power: int  # of N, by which it is divided

    def of(self, counts: Counts) -> Fraction:
        return Fraction(getattr(counts, self.count), counts.total**self.power)

    @property
    def denominator_sql(self) -> str:
        return " * ".join(["total"] * self.power)

    def sql(self, dialect: Dialect) -> str:
        """The value as a double, over a row of sql/measures.sql."""
        return " / ".join(f"CAST({term} AS {dialect.double_type})" for term in [self.count, *["total"] * self.power])


@dataclass(frozen=True)
class Measure(Ratio):
    name: str
    best: int  # its value when every block has one decision: 1 or 0
    rises: bool = False  # whether more is better

    def loss(self, counts: Counts) -> int:
        return int(abs(getattr(counts, self.count) - self.best * counts.total))

    @property
    def loss_sql(self) -> str:
        """The loss, over a row of sql/measures.sql."""
        return f"ABS({self.count} - total)" if self.best else self.count

    def change(self, loss: int, total: int) -> Fraction | float:
        """A difference between two losses, on the measure's own scale."""
        return Fraction(loss, total**self.power)

    def value(self, loss: int, total: int) -> Fraction | float:
        return self.best - self.change(loss, total) if self.rises else self.best + self.change(loss, total)


class Entropy(Measure):
    """Its count is a sum of logarithms. Printed SQL adds those up as doubles; rsql itself uses `loss_of_terms`."""

    def sql(self, dialect: Dialect) -> str:
        return f"{super().sql(dialect)} / LN({dialect.literal(2.0)})"

    def change(self, loss: int, total: int) -> float:
        return loss / (_ENTROPY_UNITS * total)

    @staticmethod
    def loss_of_terms(terms: Iterable[Sequence[int]]) -> int:
        """N × H, from the rows (m, times) of sql/entropy.sql."""
        exact = sum(int(times) * _m_log_m(int(m)) for m, times in terms)
        return round(Fraction(exact, _TERM_UNITS // _ENTROPY_UNITS))


@cache
def _m_log_m(m: int) -> int:
    precise = Context(prec=_LOG_DIGITS)
    bits = precise.divide(precise.ln(m), precise.ln(2))
    return int(precise.multiply(bits, Decimal(m * _TERM_UNITS)))


KNOWLEDGE_GRANULARITY = Ratio("squares", 2)  # GP(B), which needs no decision
DEPENDENCY = Measure("positive", 1, "dependency", best=1, rises=True)
DECISIONS = Measure("possible", 1, "decisions", best=1)
ENTROPY = Entropy("nats", 1, "entropy", best=0)
GRANULARITY = Measure("conflicts", 2, "granularity", best=0)  # relative granularity, GP(D given B)

MEASURES = {measure.name: measure for measure in (DEPENDENCY, DECISIONS, ENTROPY, GRANULARITY)}
