"""How well the first few attributes of some order predict the decision, in sample and on rows left out.

The prediction for a row is the commonest decision of its block. Held out, the row itself does not vote, so its own
decision has c − 1 votes against those of its strongest rival. If they tie, as when the row is alone in its block, the
block under one attribute fewer decides. One query does this for every length, each from the one before.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.layout import Layout
from rsql.coded.table import CodedTable
from rsql.queries.steps import steps
from rsql.queries.text import aliased, equal, numbered, prefixed
from rsql.sampling.sampler import Sampler


class Quality(NamedTuple):
    """Shares of the rows."""

    dependency: Fraction
    in_sample: Fraction  # those that have their block's commonest decision
    held_out: Fraction  # the same when each row is left out


class Curve(NamedTuple):
    order: Sequence[int]
    points: list[Quality]  # of no attribute, then of the first one, the first two…
    rows: int  # how many they were measured on


def curve(table: CodedTable, order: Sequence[int], seed: int) -> Curve:
    sample = Sampler(table, table.backend.budget.sample_rows, seed).rows.projected(AttributeSet.of(order))
    lengths = range(len(order) + 1)
    certain, commonest, guessed = (
        f"SUM(CASE WHEN {test} THEN c ELSE 0 END)" for test in ("rival = 0", "place = 1", "guessed = 1")
    )
    totals = (f"SELECT {length}, SUM(c), {certain}, {commonest}, {guessed} FROM first_{length}" for length in lengths)

    def select(rows: str) -> str:
        levels = {f"first_{length}": _votes(sample.layout, rows, order[:length]) for length in lengths}
        return steps(**levels, result="\nUNION ALL ".join(totals))

    found = sorted(list(map(int, row)) for row in sample.backend.query(sample.read_once(select), "leave each row out"))
    points = [Quality(*(Fraction(count, total) for count in counts)) for _, total, *counts in found]
    return Curve(order, points, rows=found[0][1])


def _votes(layout: Layout, rows: str, attributes: Sequence[int]) -> str:
    """For each block (b…) and decision d: its count c and its place by count.

    `rival` is the largest count of any other decision, and `guessed` is 1 if its rows are predicted when left out.
    """
    keys = numbered("b", layout.keys(AttributeSet.of(attributes)))
    parent_keys = numbered("p", layout.keys(AttributeSet.of(attributes[:-1])))
    block, cell = ", ".join(keys), ", ".join([*keys, *parent_keys, "d"])
    if attributes:
        parent = equal(prefixed("cells", [*parent_keys, "d"]), prefixed("parent", [*numbered("b", parent_keys), "d"]))
        with_parent = f"SELECT cells.*, guessed FROM cells LEFT JOIN first_{len(attributes) - 1} AS parent ON {parent}"
        guessed = "CASE WHEN c - 1 > rival THEN 1 WHEN c - 1 < rival THEN 0 ELSE guessed END"
    else:
        # With no attribute, leaving a row out would always tip an even balance against it.
        with_parent, guessed = "SELECT * FROM cells", "CASE WHEN place = 1 THEN 1 ELSE 0 END"
    return steps(
        keyed=f"SELECT {aliased(keys | parent_keys)}, d, w FROM {rows} AS coded",
        cells=f"SELECT {cell}, SUM(w) AS c FROM keyed GROUP BY {cell}",
        with_parent=with_parent,
        ranked=(
            "SELECT with_parent.*, ROW_NUMBER() OVER by_size AS place, CASE WHEN ROW_NUMBER() OVER by_size = 1 "
            "THEN COALESCE(LEAD(c) OVER by_size, 0) ELSE FIRST_VALUE(c) OVER by_size END AS rival "
            f"FROM with_parent WINDOW by_size AS (PARTITION BY {block} ORDER BY c DESC, d)"
        ),
        result=f"SELECT {block}, d, c, place, rival, {guessed} AS guessed FROM ranked",
    )
