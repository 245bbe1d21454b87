"""Groups rows by which of some conjunctions they match. Any model made of those can then be fitted to the groups."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsql.coded.layout import WORD_BITS
from rsql.coded.table import CodedTable
from rsql.queries.steps import steps
from rsql.queries.text import aliased, batches, chained, numbered
from rsql.rules.search.conjunctions import Conjunction, test_sql


class Patterns(NamedTuple):
    matches: NDArray[np.bool_]  # groups × conjunctions
    sums: NDArray[np.float64]  # groups × sums


def patterns(table: CodedTable, conjunctions: Sequence[Conjunction], sums: Sequence[str]) -> Patterns:
    """Each of `sums` is a whole number for each row, to be added up in each group."""
    words = numbered(
        "matched",
        (
            chained(
                "+",
                [
                    f"CASE WHEN {test_sql(each, table.layout)} THEN CAST({1 << bit} AS BIGINT) ELSE 0 END"
                    for bit, each in enumerate(batch)
                ],
            )
            for batch in batches(conjunctions, WORD_BITS)
        ),
    )
    totals = ", ".join(f"CAST(SUM({sql}) AS BIGINT)" for sql in sums)
    select = steps(
        flagged=f"SELECT {aliased(words)}, d, w FROM {table.relation} AS coded",
        result=f"SELECT {', '.join(words)}, {totals} FROM flagged GROUP BY {', '.join(words)}",
    )
    rows = table.backend.query(select, "group the rows by the rules that they match")
    found = np.fromiter(chain.from_iterable(rows), np.int64).reshape(len(rows), len(words) + len(sums))
    # In a fixed order, so that sums of floats over the groups are the same in every run.
    found = found[np.lexsort(found[:, : len(words)].T)]
    as_bytes = np.ascontiguousarray(found[:, : len(words)], "<i8").view(np.uint8).reshape(len(found), len(words), 8)
    bits = np.unpackbits(as_bytes, axis=2, bitorder="little")[:, :, :WORD_BITS].reshape(len(found), -1)
    return Patterns(bits[:, : len(conjunctions)].astype(bool), found[:, len(words) :].astype(float))
