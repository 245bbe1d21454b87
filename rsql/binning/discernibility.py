"""The maximal-discernibility heuristic: across all columns, take the cut that parts most conflicting pairs."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from rsql.coded.encoding import Encoding
from rsql.coded.layout import Layout, set_of
from rsql.coded.table import Coded
from rsql.queries.text import aliased, pick
from rsql.reducts.search import Search

Cut = tuple[int, int]  # an attribute, and the lowest code above the cut


def global_cuts(encoding: Encoding, attributes: Sequence[int]) -> list[Cut]:
    """The conditions outside `attributes` are categories, and part their pairs for free."""
    table = encoding.table
    base = table.layout.keys(table.layout.everything & ~set_of(attributes))
    # A missing value has a bin of its own, whatever the cuts.
    gaps = [f"CASE WHEN {table.layout.fields[a].sql()} = 0 THEN 0 ELSE 1 END" for a in attributes]
    start = rows = _blocks(table, table.relation, ", ".join([*base, *gaps]))
    cuts: list[Cut] = []
    while cut := _best_cut(table, rows, attributes):
        table.backend.progress(f"{len(cuts) + 1} cuts")
        cuts.append(cut)
        earlier, rows = rows, _blocks(table, rows, f"block, {_side(table, cut)}")
        if earlier != start:
            table.backend.drop(earlier)
    return _without_redundant(table, start, cuts)


def _side(table: Coded, cut: Cut) -> str:
    return f"CASE WHEN {table.layout.fields[cut[0]].sql()} < {cut[1]} THEN 0 ELSE 1 END"


def _blocks(table: Coded, rows: str, keys: str) -> str:
    """The rows of mixed blocks, with the block's number, its weight n and the weight m of the row's decision."""
    words = ", ".join(table.layout.words)
    numbered = f"SELECT {words}, d, w, DENSE_RANK() OVER (ORDER BY {keys}) AS block FROM {rows} AS t"
    weighed = (
        "SELECT t.*, CAST(SUM(w) OVER (PARTITION BY block) AS BIGINT) AS n, "
        f"CAST(SUM(w) OVER (PARTITION BY block, d) AS BIGINT) AS m FROM ({numbered}) AS t"
    )
    return table.backend.materialize(f"SELECT * FROM ({weighed}) AS t WHERE m < n")


def _best_cut(table: Coded, rows: str, attributes: Sequence[int]) -> Cut | None:
    """Moving a row below a cut parts it from the other-decision rows above it, and joins those below it."""
    fields = [table.layout.fields[attribute] for attribute in attributes]
    dialect = table.backend.dialect
    constants = {"a": attributes, "word": [f.word for f in fields], "mask": [f.mask for f in fields]}
    word = pick("word", [str(at) for at in range(1, len(table.layout.words))], table.layout.words)
    wide = "BIGINT" if table.total < 2**30 else dialect.wide_type
    cells = (
        f"SELECT a, v, block, d, CAST(SUM(w) AS {wide}) AS c, MAX(n) AS n, MAX(m) AS m "
        f"FROM (SELECT a, ({word} & mask) AS v, block, d, w, n, m FROM {rows} AS t "
        f"CROSS JOIN {dialect.constants('attributes', constants)}) AS t GROUP BY a, v, block, d"
    )
    # With L rows at or below a cut, L * (n - L) pairs are parted; adding c rows adds c * (n - 2L + c).
    running = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
    changes = (
        f"SELECT a, v, c * (n - m) - 2 * c * (SUM(c) OVER (PARTITION BY a, block ORDER BY v, d {running}) "
        f"- SUM(c) OVER (PARTITION BY a, block, d ORDER BY v {running})) AS change FROM ({cells}) AS t"
    )
    by_attribute = defaultdict(list)
    for attribute, bits, change in sorted(
        table.backend.query(f"SELECT a, v, SUM(change) FROM ({changes}) AS t GROUP BY a, v")
    ):
        by_attribute[attribute].append((bits >> table.layout.fields[attribute].shift, int(change)))
    best, most = None, 0
    for attribute, steps in by_attribute.items():
        for (below, _), (above, _), parted in zip(steps, steps[1:], accumulate(c for _, c in steps), strict=False):
            if parted > most:
                best, most = (attribute, (below + above + 1) // 2), parted
    return best


def _without_redundant(table: Coded, rows: str, cuts: list[Cut]) -> list[Cut]:
    """Later cuts can do an earlier one's work. Each cut is an attribute of a new table, so this is a reduct."""
    if not cuts:
        return cuts
    layout = Layout([1] * len(cuts) + [table.size.bit_length()])
    words = layout.pack([*(_side(table, cut) for cut in cuts), "block"])
    sides = Coded.of(table.backend, layout, f"SELECT {aliased(words)}, d, w FROM {rows} AS t", table.total)
    dropped = Search(sides, "granularity", keep=1 << len(cuts)).prune(range(len(cuts) + 1))
    return [cut for at, cut in enumerate(cuts) if at not in dropped]
