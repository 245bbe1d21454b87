"""The maximal-discernibility heuristic: across all columns, take the cut that parts most conflicting pairs."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate

from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.coded.layout import Layout
from rsql.coded.table import CodedTable
from rsql.queries.text import aliased, numbered, pick, prefixed
from rsql.reducts.search import Search
from rsql.relations.equality import Equality
from rsql.relations.measures import GRANULARITY

Cut = tuple[int, int]  # an attribute, and the lowest code above the cut

_FEW_PAIRS = 100_000


def global_cuts(encoding: Encoding, attributes: Sequence[int]) -> list[Cut]:
    """The conditions outside `attributes` are categories, and part their pairs for free."""
    table = encoding.table
    base = table.layout.keys(table.everything - AttributeSet.of(attributes))
    # A missing value has a bin of its own, whatever the cuts.
    gaps = [f"CASE WHEN {table.layout.code(a)} = 0 THEN 0 ELSE 1 END" for a in attributes]
    start = rows = _blocks(table, table.relation, ", ".join([*base, *gaps]))
    cuts: list[Cut] = []
    by_pairs = False
    while True:
        changes = _pair_changes if by_pairs else _row_changes
        cut, parted = _best_cut(table, changes(table, rows, attributes))
        if cut is None:
            return _without_redundant(table, start, cuts)
        table.backend.progress(f"{len(cuts) + 1} cuts")
        cuts.append(cut)
        earlier = rows
        if by_pairs:
            together = f"{_side(table, cut)} = {_side(table, cut, 'j')}"
            rows = table.backend.materialize(f"SELECT * FROM {rows} AS t WHERE {together}")
        else:
            rows = _blocks(table, rows, f"block, {_side(table, cut)}")
            # Once the conflicting pairs are few, listing them is cheaper than sorting each block at each step.
            if by_pairs := parted < _FEW_PAIRS and _pair_count(table, rows) < _FEW_PAIRS:
                rows = _pairs(table, rows)
        if earlier != start:
            table.backend.drop(earlier)


def _side(table: CodedTable, cut: Cut, prefix: str = "k") -> str:
    code = table.layout.code(cut[0], list(numbered(prefix, table.layout.words)))
    return f"CASE WHEN {code} < {cut[1]} THEN 0 ELSE 1 END"


def _pair_count(table: CodedTable, rows: str) -> float:
    pairs = f"SUM(CAST(w AS {table.backend.dialect.double_type}) * (n - m))"
    return float(table.backend.query(f"SELECT {pairs} FROM {rows} AS t")[0][0] or 0) / 2


def _pairs(table: CodedTable, rows: str) -> str:
    own, other = (prefixed(side, table.layout.words) for side in "ab")
    return table.backend.materialize(
        f"SELECT {aliased(numbered('k', own) | numbered('j', other))}, a.w * b.w AS w "
        f"FROM {rows} AS a JOIN {rows} AS b ON a.block = b.block WHERE a.d < b.d"
    )


def _spread(table: CodedTable, attributes: Sequence[int], prefix: str = "k") -> tuple[str, str]:
    """A relation of the attributes to cross rows with, and each one's value, still in place in its word."""
    fields, words = [table.layout.fields[a] for a in attributes], list(numbered(prefix, table.layout.words))
    constants = {"a": attributes, "word": [f.word for f in fields], "mask": [f.mask for f in fields]}
    word = pick("word", [str(at) for at in range(1, len(words))], words)
    return table.backend.dialect.constants("attributes", constants), f"({word} & mask)"


def _pair_changes(table: CodedTable, pairs: str, attributes: Sequence[int]) -> str:
    """A pair is parted from its lower value up to its higher."""
    (crossed, own), (_, other) = _spread(table, attributes), _spread(table, attributes, "j")
    ends = (
        f"SELECT a, x, y, SUM(w) AS w FROM (SELECT a, {own} AS x, {other} AS y, w FROM {pairs} AS t "
        f"CROSS JOIN {crossed}) AS t GROUP BY a, x, y"
    )
    return (
        "SELECT a, CASE WHEN sign > 0 THEN LEAST(x, y) ELSE GREATEST(x, y) END AS v, sign * w AS change "
        f"FROM ({ends}) AS t CROSS JOIN {table.backend.dialect.constants('signs', {'sign': [1, -1]})}"
    )


def _blocks(table: CodedTable, rows: str, keys: str) -> str:
    """The rows of mixed blocks, with the block's number, its weight n and the weight m of the row's decision."""
    words = ", ".join(table.layout.words)
    ranked = f"SELECT {words}, d, w, DENSE_RANK() OVER (ORDER BY {keys}) AS block FROM {rows} AS t"
    weighed = (
        "SELECT t.*, CAST(SUM(w) OVER (PARTITION BY block) AS BIGINT) AS n, "
        f"CAST(SUM(w) OVER (PARTITION BY block, d) AS BIGINT) AS m FROM ({ranked}) AS t"
    )
    return table.backend.materialize(f"SELECT * FROM ({weighed}) AS t WHERE m < n")


def _row_changes(table: CodedTable, rows: str, attributes: Sequence[int]) -> str:
    """Moving a row below a cut parts it from the other-decision rows above it, and joins those below it."""
    crossed, value = _spread(table, attributes)
    wide = "BIGINT" if table.total < 2**30 else table.backend.dialect.wide_type
    cells = (
        f"SELECT a, v, block, d, CAST(SUM(w) AS {wide}) AS c, MAX(n) AS n, MAX(m) AS m "
        f"FROM (SELECT a, {value} AS v, block, d, w, n, m FROM {rows} AS t "
        f"CROSS JOIN {crossed}) AS t GROUP BY a, v, block, d"
    )
    # With L rows at or below a cut, L * (n - L) pairs are parted; adding c rows adds c * (n - 2L + c).
    running = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
    return (
        f"SELECT a, v, c * (n - m) - 2 * c * (SUM(c) OVER (PARTITION BY a, block ORDER BY v, d {running}) "
        f"- SUM(c) OVER (PARTITION BY a, block, d ORDER BY v {running})) AS change FROM ({cells}) AS t"
    )


def _best_cut(table: CodedTable, changes: str) -> tuple[Cut | None, int]:
    """`changes` says how the pairs parted change as a cut on attribute a passes value v."""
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
    return best, most


def _without_redundant(table: CodedTable, rows: str, cuts: list[Cut]) -> list[Cut]:
    """Later cuts can do an earlier one's work. Each cut is an attribute of a new table, so this is a reduct."""
    if not cuts:
        return cuts
    layout = Layout([1] * len(cuts) + [table.size.bit_length()], table.backend.dialect)
    words = layout.pack([*(_side(table, cut) for cut in cuts), "block"])
    sides = CodedTable.stored(table.backend, layout, f"SELECT {aliased(words)}, d, w FROM {rows} AS t", table.total, "")
    dropped = Search(Equality(sides, GRANULARITY), keep=AttributeSet.of([len(cuts)])).redundant(range(len(cuts) + 1))
    return [cut for at, cut in enumerate(cuts) if at not in dropped]
