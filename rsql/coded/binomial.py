"""A binomial draw in SQL: how many of the w rows that one weighted row stands for are sampled."""

import math

from rsql.queries.dialects import Dialect

# Up to this mean the distribution is tabulated. Above it, a normal corrected for skew is within 0.001 of it.
_TABULATED_MEAN = 30
# The table stops this many standard deviations and counts past the mean, which fewer than 1 in 10^9 draws reach.
_TAIL_DEVIATIONS, _TAIL_COUNTS = 6, 8
_LEAST_LOG = -200  # PostgreSQL raises an error when EXP underflows


def binomial(dialect: Dialect, rows: str, share: float) -> tuple[str, str]:
    """The draw for a row `t` of `rows`, and the join that it needs. `share` is strictly between 0 and 1.

    `t` has the weight w, and independent numbers u and v that are uniform strictly between 0 and 1.
    """
    # Count whichever is rarer, the rows kept or the rows lost.
    rare = min(share, 1 - share)
    mean = f"t.w * {dialect.literal(rare)}"
    z = "(SQRT(-2 * LN(t.u)) * COS(2 * PI() * t.v))"
    skew = f"{dialect.literal((1 - 2 * rare) / 6)} * ({z} * {z} - 1)"
    normal = f"FLOOR({mean} + SQRT({mean} * {dialect.literal(1 - rare)}) * {z} + {skew} + 0.5)"
    count = (
        f"CASE WHEN t.w = 1 THEN CASE WHEN t.u < {dialect.literal(rare)} THEN 1 ELSE 0 END "
        f"ELSE COALESCE(q.n, LEAST(GREATEST(CAST({normal} AS BIGINT), 0), t.w)) END"
    )
    join = f"LEFT JOIN ({_quantiles(dialect, rows, rare)}) AS q ON q.w = t.w AND q.low <= t.u AND t.u < q.high"
    return count if rare == share else f"t.w - {count}", join


def _quantiles(dialect: Dialect, rows: str, chance: float) -> str:
    """For each weight w with a small mean, and each count n, the part [low, high) of 0 to 1 that draws n."""
    mean, by_count = f"w * {dialect.literal(chance)}", "PARTITION BY w ORDER BY n"
    most = math.ceil(_TABULATED_MEAN + _TAIL_DEVIATIONS * math.sqrt(_TABULATED_MEAN)) + _TAIL_COUNTS
    weights = f"SELECT DISTINCT w FROM {rows} AS t WHERE w > 1 AND {mean} <= {_TABULATED_MEAN}"
    # P(0) = (1 - p)^w, and P(n) = P(n - 1) * (w - n + 1) / n * p / (1 - p).
    log_odds = math.log(chance / (1 - chance))
    step = (
        f"CASE WHEN n = 0 THEN w * {dialect.literal(math.log1p(-chance))} "
        f"ELSE LN(CAST(w - n + 1 AS {dialect.double_type}) / n) + {dialect.literal(log_odds)} END"
    )
    masses = (
        f"SELECT w, n, EXP(GREATEST(SUM({step}) OVER ({by_count} ROWS UNBOUNDED PRECEDING), {_LEAST_LOG})) AS mass "
        f"FROM ({weights}) AS t CROSS JOIN {dialect.constants('counts', {'n': range(most + 1)})} "
        f"WHERE n <= w AND n <= {mean} + {_TAIL_DEVIATIONS} * SQRT({mean}) + {_TAIL_COUNTS}"
    )
    below = f"COALESCE(SUM(mass) OVER ({by_count} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), 0)"
    return (
        f"SELECT w, n, low, COALESCE(LEAD(low) OVER ({by_count}), 1) AS high "
        f"FROM (SELECT w, n, {below} AS low FROM ({masses}) AS t) AS t"
    )
