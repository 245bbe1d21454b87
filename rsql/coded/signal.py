"""Whether more attributes sort the decisions better than chance, judged on a sample that follows the search."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

from rsql.coded.conflicts import SAMPLE_ROWS
from rsql.coded.table import CHEAP_ROWS, Coded, Fan
from rsql.queries.text import aliased, equal, numbered, prefixed


class Signal(NamedTuple):
    """A row of signal.sql."""

    excess: float = 0
    expected: float = 0
    variance: float = 0
    conflicts: float = 0
    paired_rows: float = 0

    @property
    def z(self) -> float:
        """How unlikely the gain is by chance, as a normal deviate: a scaled chi-square, after Wilson-Hilferty."""
        if self.excess <= 0 or self.expected <= 0 or self.variance <= 0:
            return 0
        ninth = self.variance / (9 * self.expected**2)
        return (math.cbrt(1 + self.excess / self.expected) - 1 + ninth) / math.sqrt(ninth)


def critical(level: float, tests: int) -> float:
    """The z that the best of `tests` irrelevant candidates passes with probability `level`."""
    return -NormalDist().inv_cdf(level / max(tests, 1))


def affordable(candidates: int, most: int = SAMPLE_ROWS) -> int:
    """How many rows to sample when each is scored for this many candidates."""
    return max(1000, min(most, CHEAP_ROWS // max(candidates, 1)))


def signals(table: Coded, base: int, extras: Sequence[int], weight: str = "w") -> list[Signal]:
    """The signal of each set in `extras`, given the attributes in `base`."""
    keys = numbered("b", table.layout.keys(base))
    block, double = ", ".join(keys), table.backend.dialect.double_type
    cells = (
        f"SELECT {block}, CAST(SUM({weight}) AS {double}) AS c "
        f"FROM (SELECT {aliased(keys)}, d, w FROM {{rows}} AS t) AS t GROUP BY {block}, d"
    )
    spreads = (
        f"SELECT {block}, (SUM(c) - SUM(c * c) / SUM(c)) / (SUM(c) - 1) AS spread "
        f"FROM ({cells}) AS t GROUP BY {block} HAVING COUNT(*) > 1"
    )
    rows = f"SELECT t.*, s.* FROM {{rows}} AS t JOIN ({spreads}) AS s ON {equal(keys.values(), prefixed('s', keys))}"

    def build(fan: Fan) -> str:
        select, others = fan.select(
            "o", {**{key: key for key in keys}, "spread": "spread", "decision": "d", "weight": weight}
        )
        return table.bind("signal", select, attrs=list(keys), others=others)

    found = [Signal()] * len(extras)
    for at, *millionths, conflicts, paired in table.fan_out(extras, build, rows) if table.size else []:
        excess, expected, variance = (float(figure) / 1e6 for figure in millionths)
        found[at] = Signal(excess, expected, variance, float(conflicts), float(paired))
    return found


class Sampler:
    """About `target` rows that stay informative as the attribute set grows.

    Sampling rows thins out the pairs that share a block quadratically. So once blocks are small it samples
    whole blocks, and more of them as they settle.
    """

    def __init__(self, table: Coded, target: int, seed: int, weighted: bool = True) -> None:
        """Unless `weighted`, each distinct row counts once."""
        self.target, self.seed, self.weighted = target, seed, weighted
        self._start(table, None)

    def _start(self, table: Coded, narrowed_by: int | None) -> None:
        self.table, self.narrowed_by = table, narrowed_by  # the table, or its rows that a set leaves mixed
        self.whole = table.size <= 1.5 * self.target
        self._share, self._by_blocks = self.target / max(table.size, 1), False
        self.rows = table if self.whole else self._thinned(table)

    def _thinned(self, rows: Coded) -> Coded:
        if self.weighted:
            return rows.thinned_to(self.target, self.seed)
        return rows.sample(rows.layout.everything, self.target / rows.size, self.seed)

    def follow(self, attributes: int, paired_rows: float) -> bool:
        """Resamples if only `paired_rows` of the sample share a mixed block of `attributes` with another."""
        if self.whole or paired_rows > self.target / 2:
            return False
        while (share := self._share * (self.target / max(paired_rows, 1) if self._by_blocks else 1)) < 0.5:
            self._share, self._by_blocks = share, True
            if (rows := self.table.mixed(attributes, share, self.seed)).size:
                # A giant block is all or nothing; thinning its rows loses little.
                self.rows = self._thinned(rows) if rows.size > 3 * self.target else rows
                return True
            paired_rows = 0
        if self.narrowed_by == attributes:
            return False
        self._start(self.table.mixed(attributes), attributes)
        return True
