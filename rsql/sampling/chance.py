"""Whether more attributes sort the decisions better than chance.

Splitting blocks by any column lowers their Gini impurity, and the more so the more values the column has. So the
impurity that a split removes is compared with what a random split into parts of the same sizes would remove.
sql/signal.sql gives the excess over that, with the random split's mean and variance. What a random split removes is
close to a scaled chi-square, which Wilson and Hilferty's cube root turns into a normal deviate z.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.candidates import CandidateRows, query_each
from rsql.coded.table import TEMPLATE_NAMES, CodedTable
from rsql.queries.steps import steps
from rsql.queries.text import aliased, equal, numbered, prefixed

_MILLIONTHS = 1e6  # the unit of signal.sql's sums


def _cube_root_moments(mean: float, variance: float) -> tuple[float, float]:
    """Wilson and Hilferty: the cube root of a chi-square over its mean is nearly normal, with this mean and spread."""
    spread_squared = variance / (9 * mean**2)
    return 1 - spread_squared, math.sqrt(spread_squared)


def chi_square_quantile(probability: float, freedom: int) -> float:
    """Exact for one and two degrees of freedom. From three up, the 95% point is within 0.6%."""
    if freedom <= 1:
        return NormalDist().inv_cdf((1 + probability) / 2) ** 2
    if freedom == 2:
        return -2 * math.log(1 - probability)
    centre, spread = _cube_root_moments(freedom, 2 * freedom)
    return freedom * (centre + NormalDist().inv_cdf(probability) * spread) ** 3


def critical_z(level: float, tests: int) -> float:
    """The z that the best of `tests` irrelevant candidates passes with probability `level`, after Bonferroni."""
    return -NormalDist().inv_cdf(level / max(tests, 1))


class Signal(NamedTuple):
    """What splitting the mixed blocks by one candidate does: a row of sql/signal.sql."""

    excess: float = 0  # the impurity removed, beyond what a random split would remove
    expected: float = 0  # the mean of what a random split removes
    variance: float = 0  # and its variance
    conflicts: float = 0  # the ordered pairs with different decisions that stay together
    paired_rows: float = 0  # the rows that are left in a part with an earlier row: all but one of each part

    @property
    def z(self) -> float:
        """How unlikely the excess is by chance, as a normal deviate."""
        if self.excess <= 0 or self.expected <= 0 or self.variance <= 0:
            return 0
        centre, spread = _cube_root_moments(self.expected, self.variance)
        return (math.cbrt(1 + self.excess / self.expected) - centre) / spread

    @property
    def gain(self) -> float:
        """The excess for each row that could show it."""
        return self.excess / max(self.paired_rows, 1)


def signals(
    table: CodedTable, given: AttributeSet, candidates: Sequence[AttributeSet], weight: str = "w"
) -> list[Signal]:
    """The signal of each candidate, in the blocks of the attributes `given`. `weight` is what a row counts as."""
    keys = numbered("b", table.layout.keys(given))
    block, double = ", ".join(keys), table.backend.dialect.double_type

    def with_spread(rows: str) -> str:
        """The rows of mixed blocks, each with its block's keys and spread: its impurity over its size less one."""
        return steps(
            keyed=f"SELECT {aliased(keys)}, d, w FROM {rows} AS coded",
            cells=f"SELECT {block}, CAST(SUM({weight}) AS {double}) AS c FROM keyed GROUP BY {block}, d",
            spreads=(
                f"SELECT {block}, (SUM(c) - SUM(c * c) / SUM(c)) / (SUM(c) - 1) AS spread "
                f"FROM cells GROUP BY {block} HAVING COUNT(*) > 1"
            ),
            result=(
                f"SELECT coded.*, spreads.* FROM {rows} AS coded "
                f"JOIN spreads ON {equal(keys.values(), prefixed('spreads', keys))}"
            ),
        )

    def build(rows: CandidateRows) -> str:
        carried = {name: name for name in (*keys, "spread")}
        select, others = rows.select("o", carried | TEMPLATE_NAMES | {"weight": weight})
        return table.bind("signal", select, attrs=list(keys), others=others)

    found = [Signal()] * len(candidates)
    if table.size:
        rows = query_each(table, candidates, build, "test columns against chance", with_spread)
        for number, *sums, conflicts, paired_rows in rows:
            excess, expected, variance = (float(figure) / _MILLIONTHS for figure in sums)
            found[number] = Signal(excess, expected, variance, float(conflicts), float(paired_rows))
    return found


def impurity(table: CodedTable) -> float:
    """The Gini impurity of the decision: the chance that two rows differ in it."""
    sizes = table.class_sizes().values()
    return 1 - sum(size * size for size in sizes) / max(sum(sizes), 1) ** 2
