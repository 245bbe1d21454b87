"""Random samples of the user's rows, from a coded table whose rows have weights.

Every draw comes from a hash of the row and a seed, so a sample is the same on every engine and in any row order.
"""

import math
from collections.abc import Collection

from rsql.coded.hashing import row_hash, uniform
from rsql.coded.table import CodedTable, coded_row, merged
from rsql.queries.steps import steps
from rsql.queries.text import aliased
from rsql.sampling.binomial import binomial

_OVERSHOOT = 2  # a sample may have this many times the distinct rows that were asked for
# A class may keep this many rows for each row of the others. More add little to a test of what tells them apart.
_IMBALANCE = 8


def sample_rows(table: CodedTable, share: float, seed: int, only: Collection[int] | None = None) -> CodedTable:
    """Each of the user's rows is in with probability `share`, independently: a weight w counts as w rows.

    With `only`, that holds for the rows with these decisions, and the others all stay.
    Equal rows that are not yet merged into one share a draw.
    """
    if share >= 1:
        return table
    layout, dialect = table.layout, table.backend.dialect
    # Even seeds for plain samples and odd for those by decision, so that one of each are independent.
    seed = 2 * seed + (only is not None)
    hashed = row_hash([*layout.words, "CAST(d AS BIGINT)"], seed)
    uniforms = {name: uniform("row_hash", 2 * seed + at, dialect.double_type) for at, name in enumerate("uv")}

    def select(rows: str) -> str:
        weight, join = binomial(dialect, rows, share)
        if only is not None:
            weight = f"CASE WHEN d IN ({', '.join(map(str, only))}) THEN {weight} ELSE seeded.w END"
        return steps(
            hashed=f"SELECT coded.*, {hashed} AS row_hash FROM {rows} AS coded",
            seeded=f"SELECT hashed.*, {aliased(uniforms)} FROM hashed",
            drawn=f"SELECT {aliased(coded_row(layout, w=weight))} FROM seeded {join}",
            result=merged(layout, "SELECT * FROM drawn WHERE w > 0"),
        )

    return table.derive(select, "sample rows")


def sample_of_size(table: CodedTable, size: int, seed: int) -> CodedTable:
    """A sample of the user's rows that has about `size` distinct ones.

    A heavy row is in almost any sample, so heavy rows call for a lower share. A row of weight w is in with a chance of
    about min(1, w × share); one query sums that for a series of halving shares, and the highest that fits is taken.
    """
    shares = [size / table.size]
    while shares[-1] > _OVERSHOOT * size / table.total:
        shares.append(shares[-1] / 2)
    if len(shares) == 1:
        return sample_rows(table, shares[0], seed)
    sums = ", ".join(f"SUM(LEAST(w, {math.ceil(1 / share)}))" for share in shares)
    [capped] = table.backend.query(f"SELECT {sums} FROM {table.relation} AS coded", "choose the share to sample")
    fitting = (share for share, rows in zip(shares, capped, strict=True) if int(rows) * share <= _OVERSHOOT * size)
    return sample_rows(table, next(fitting, shares[-1]), seed)


def balanced(table: CodedTable, seed: int) -> CodedTable:
    """With the commonest class cut down, so that a sample holds enough of the others; or the same table.

    Rows are dropped by their decision alone, so a column that is independent of it stays so.
    """
    sizes = table.class_sizes()
    for commonest, size in sizes.most_common(1):
        allowed = _IMBALANCE * (sizes.total() - size)
        if 0 < allowed < size:
            return sample_rows(table, allowed / size, seed + 1, only=[commonest])
    return table
