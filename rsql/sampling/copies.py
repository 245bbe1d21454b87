"""Tells copies of a row from rows that only happen to be equal.

A copy is no further evidence for a rule, and in the training rows it gives its twin's answer away. But in a table of
survivors by class and sex, equal rows are different people, and to hold out all of a kind would hide the kind.

Take the blocks of rows that agree on everything but the decision, identifiers included. A weight counts as that many
rows. Equal rows are separate observations if either of two things shows it:

- most of them are in blocks with several decisions, which copying cannot make;
- the columns have so few combinations of values that each is bound to come up many times.

Otherwise they are copies. That is the safe side: at worst, the figures are for kinds of row not seen before.
A table of few values may have been repeated too. Then every count is a multiple of the number of copies.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rsql.coded.table import CodedTable, coded_row, merged
from rsql.engines.base import Backend
from rsql.queries.steps import steps
from rsql.queries.text import aliased, batches, union

_ROWS_PER_COMBINATION = 10  # a join or a reload seldom repeats every row this often
_FEW_COMBINATIONS = 20  # with no more than these, equal rows are no surprise in a table of any size
_COUNTS_TO_TRUST_A_DIVISOR = 20  # so many counts are all even by chance about once in a million times
_FEW_COPIES = 1.25  # rows for each observation; the margin of a test against chance allows for fewer
_COLUMNS_PER_QUERY = 20  # each takes a pass over the rows, and the first few usually settle the matter


class Copies(NamedTuple):
    whole_blocks: bool = False  # every block is copies of one row
    each: int = 1  # how many times the table has each observation; with whole blocks, that of an average row
    per_observation: float = 1  # the rows over the observations


def find_copies(backend: Backend, relation: str, decisions: Sequence[str], others: Sequence[str]) -> Copies:
    """`relation` has the `decisions`, the weight w, and block, a digest of the `others`."""
    select = steps(
        cells=f"SELECT block, SUM(w) AS n FROM {relation} AS keyed GROUP BY block, {', '.join(decisions)}",
        blocks="SELECT n, COUNT(*) OVER (PARTITION BY block) AS decisions FROM cells",
        result="SELECT n, COUNT(*), SUM(CASE WHEN decisions > 1 THEN n ELSE 0 END), "
        "SUM(CASE WHEN decisions > 1 OR n > 1 THEN n ELSE 0 END) FROM blocks GROUP BY n",
    )
    found = [tuple(map(int, row)) for row in backend.query(select, "count the rows that equal another")]
    sizes, cells, mixed, repeated = zip(*found, strict=True)
    if max(sizes) == 1:
        return Copies()
    total = sum(size * count for size, count in zip(sizes, cells, strict=True))
    # Where columns go together, far fewer combinations occur than their values would allow.
    has_few_kinds = sum(cells) <= min(_FEW_COMBINATIONS, total / _ROWS_PER_COMBINATION)
    are_separate = has_few_kinds or 2 * sum(mixed) >= sum(repeated)
    few = max(_FEW_COMBINATIONS, total / _ROWS_PER_COMBINATION)
    if not are_separate and _has_more_combinations(backend, relation, others, total, few):
        pairs = sum(size**2 * count for size, count in zip(sizes, cells, strict=True))
        return Copies(True, round(pairs / total), total / sum(cells))
    # Counts that are all the same are a balanced design.
    each = math.gcd(*sizes) if len(sizes) > 1 and sum(cells) >= _COUNTS_TO_TRUST_A_DIVISOR else 1
    return Copies(False, each, each)


def as_observations(table: CodedTable) -> CodedTable:
    """With the weights scaled down so that copies count about once, for tests against chance; or the same table."""
    layout, dialect = table.layout, table.backend.dialect
    keyed = f"(SELECT coded.*, {dialect.digest(layout.words)} AS block FROM {table.relation} AS coded)"
    times = find_copies(table.backend, keyed, ["d"], list(map(layout.code, table.everything))).per_observation
    if times < _FEW_COPIES:
        return table
    scaled = coded_row(layout, w=f"GREATEST(CAST(FLOOR(w / {dialect.literal(float(times))}) AS BIGINT), 1)")
    return table.derive(
        lambda rows: steps(
            merged=merged(layout, f"SELECT * FROM {rows} AS coded"), result=f"SELECT {aliased(scaled)} FROM merged"
        ),
        "count copies of a row once",
    )


def _has_more_combinations(backend: Backend, relation: str, columns: Sequence[str], total: int, most: float) -> bool:
    """A column has 1 / granularity values, in effect: rare values add little to the ways in which rows differ."""
    combinations, double = 1.0, backend.dialect.double_type
    for batch in batches(columns, _COLUMNS_PER_QUERY):
        sizes = [
            f"SELECT {at} AS place, CAST(SUM(w) AS {double}) AS n FROM {relation} AS keyed GROUP BY {column}"
            for at, column in enumerate(batch)
        ]
        select = f"SELECT SUM(n * n) FROM ({union(sizes)}) AS sizes GROUP BY place ORDER BY place"
        for (pairs,) in backend.query(select, "see how often rows would be equal by chance"):
            combinations *= total**2 / pairs
        if combinations > most:
            return True
    return False
