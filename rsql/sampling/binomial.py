"""A binomial draw in SQL: how many of the w rows that one weighted row stands for are sampled.

Where the mean is small, the distribution is tabulated for each weight that occurs, and a uniform number is looked up in
it. Where it is large, a normal deviate corrected for skew takes its place.
"""

import math

from rsql.queries.dialect import Dialect
from rsql.queries.steps import steps

# Up to this mean the distribution is tabulated. Above it, a normal corrected for skew is within 0.001 of it.
_TABULATED_MEAN = 30
# The table stops this many standard deviations and counts past the mean, which fewer than 1 in 10^9 draws reach.
_TAIL_DEVIATIONS, _TAIL_COUNTS = 6, 8
_LEAST_LOG = -200  # PostgreSQL raises an error when EXP underflows


def binomial(dialect: Dialect, rows: str, share: float) -> tuple[str, str]:
    """The draw for one of `rows`, and the join that it needs. `share` is strictly between 0 and 1.

    The row is called `seeded`. It has the weight w, and independent numbers u and v that are uniform in (0, 1).
    """
    # Count whichever is rarer, the rows kept or the rows lost.
    rare = min(share, 1 - share)
    mean = f"seeded.w * {dialect.literal(rare)}"
    z = "(SQRT(-2 * LN(u)) * COS(2 * PI() * v))"  # Box and Muller's normal deviate
    skew = f"{dialect.literal((1 - 2 * rare) / 6)} * ({z} * {z} - 1)"
    normal = f"FLOOR({mean} + SQRT({mean} * {dialect.literal(1 - rare)}) * {z} + {skew} + 0.5)"
    count = (
        f"CASE WHEN seeded.w = 1 THEN CASE WHEN u < {dialect.literal(rare)} THEN 1 ELSE 0 END "
        f"ELSE COALESCE(quantiles.n, LEAST(GREATEST(CAST({normal} AS BIGINT), 0), seeded.w)) END"
    )
    drawn = "quantiles.w = seeded.w AND low <= u AND u < high"
    join = f"LEFT JOIN ({_quantiles(dialect, rows, rare)}) AS quantiles ON {drawn}"
    return count if rare == share else f"seeded.w - {count}", join


def _quantiles(dialect: Dialect, rows: str, chance: float) -> str:
    """For each weight w with a small mean, and each count n, the part [low, high) of 0 to 1 that draws n."""
    mean, by_count = f"w * {dialect.literal(chance)}", "PARTITION BY w ORDER BY n"
    most = math.ceil(_TABULATED_MEAN + _TAIL_DEVIATIONS * math.sqrt(_TABULATED_MEAN)) + _TAIL_COUNTS
    # P(0) = (1 - p)^w, and P(n) = P(n - 1) * (w - n + 1) / n * p / (1 - p).
    log_odds = math.log(chance / (1 - chance))
    log_ratio = (
        f"CASE WHEN n = 0 THEN w * {dialect.literal(math.log1p(-chance))} "
        f"ELSE LN(CAST(w - n + 1 AS {dialect.double_type}) / n) + {dialect.literal(log_odds)} END"
    )
    log_mass = f"SUM({log_ratio}) OVER ({by_count} ROWS UNBOUNDED PRECEDING)"
    below = f"COALESCE(SUM(mass) OVER ({by_count} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0)"
    return steps(
        weights=f"SELECT DISTINCT w FROM {rows} AS coded WHERE w > 1 AND {mean} <= {_TABULATED_MEAN}",
        masses=(
            f"SELECT w, n, EXP(GREATEST({log_mass}, {_LEAST_LOG})) AS mass "
            f"FROM weights CROSS JOIN {dialect.constants('counts', {'n': range(most + 1)})} "
            f"WHERE n <= w AND n <= {mean} + {_TAIL_DEVIATIONS} * SQRT({mean}) + {_TAIL_COUNTS}"
        ),
        cumulative=f"SELECT w, n, {below} AS low FROM masses",
        result=f"SELECT w, n, low, COALESCE(LEAD(low) OVER ({by_count}), 1) AS high FROM cumulative",
    )
