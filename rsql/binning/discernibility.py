"""Global binning: Nguyen and Skowron's maximal-discernibility heuristic.

Two rows conflict if they have different decisions, and no category or cut so far parts them.

1. Cut each column finely. Those cuts are the candidates.
2. Across all columns, take the candidate that parts the most conflicting pairs. Repeat until none parts any.
3. Drop the cuts whose work later ones have done.

All candidates are scored by one query. It gives, for each value of each column, how the number of parted pairs changes
as a cut moves up past that value; a running total then gives each cut's score. The pairs are far too many to list at
first, so the changes are worked out from the rows of mixed blocks. Once they are few, they are listed.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from rsql.binning.histograms import histograms
from rsql.binning.unsupervised import equal_frequency
from rsql.coded.attribute_sets import AttributeSet
from rsql.coded.encoding import Encoding
from rsql.coded.layout import Layout
from rsql.coded.table import CodedTable, coded_row
from rsql.prepare.bins import Bins
from rsql.prepare.table import Prepared
from rsql.queries.steps import steps
from rsql.queries.text import aliased, numbered
from rsql.reducts.search import Search
from rsql.relations.conflicts import other_words
from rsql.relations.equality import Equality
from rsql.relations.measures import GRANULARITY
from rsql.sources.column import Column

_CANDIDATE_BINS = 1024  # for each column; each step fetches a row for every one
_FEW_PAIRS = 100_000  # so few are cheaper to list once than to work out at each step, which sorts every block
_MOST_ROWS_FOR_BIGINT = 2**30  # twice the product of two counts must fit


class _Cut(NamedTuple):
    attribute: int
    code_above: int  # the lowest code above the cut

    def side(self, layout: Layout, words: Sequence[str] = ()) -> str:
        """In SQL, 0 for a row below the cut and 1 for one above."""
        return f"CASE WHEN {layout.code(self.attribute, words)} < {self.code_above} THEN 0 ELSE 1 END"


def global_bins(prepared: Prepared, columns: Sequence[Column]) -> dict[str, Bins]:
    """The table's other conditions count as they are, and part what pairs they can."""
    candidates = {}
    for histogram in histograms(prepared.facts, columns):
        boundaries = equal_frequency(histogram.counts, _CANDIDATE_BINS)
        gridded = histogram.gridded or len(boundaries) < len(histogram.lows) - 1
        candidates[histogram.column.name] = replace(histogram.bins(boundaries, "global"), gridded=gridded)
    finely_cut = prepared.including(list(candidates)).with_bins(candidates)
    with prepared.backend.scope():
        cuts = _choose_cuts(Encoding(finely_cut).table, finely_cut.positions(list(candidates)))
    chosen = defaultdict(list)
    for attribute, code_above in sorted(cuts):
        name = finely_cut.names[attribute]
        chosen[name].append(candidates[name].cuts[code_above - 2])  # bin 2 is the one above the first cut
    return {name: replace(bins, cuts=tuple(chosen[name])) for name, bins in candidates.items()}


def _choose_cuts(table: CodedTable, attributes: Sequence[int]) -> list[_Cut]:
    """Steps 2 and 3. Of equally good cuts, the lowest on the first attribute is taken."""
    layout = table.layout
    categories = layout.keys(table.everything - AttributeSet.of(attributes))
    # A missing value has a bin of its own, whatever the cuts.
    are_present = [_Cut(attribute, code_above=1).side(layout) for attribute in attributes]
    before_any_cut = _MixedRows.of(table, table.relation, [*categories, *are_present])
    conflicts: _MixedRows | _ListedPairs = before_any_cut
    cuts: list[_Cut] = []
    while best := _best_cut(table, conflicts.changes(attributes)):
        cut, parted = best
        cuts.append(cut)
        table.backend.progress(f"{len(cuts)} cuts")
        earlier, conflicts = conflicts, conflicts.not_parted_by(cut)
        # While one cut parts many pairs, many are likely to be left, so they are not even counted.
        if isinstance(conflicts, _MixedRows) and parted < _FEW_PAIRS and conflicts.count_pairs() < _FEW_PAIRS:
            conflicts = conflicts.listed()
        if earlier is not before_any_cut:
            table.backend.drop(earlier.relation)
    return _without_redundant(before_any_cut, cuts)


@dataclass(frozen=True)
class _ListedPairs:
    """The conflicts, as a row for each pair: the words k0, k1… of one row, j0, j1… of the other, and a weight w."""

    table: CodedTable
    relation: str

    def not_parted_by(self, cut: _Cut) -> "_ListedPairs":
        layout = self.table.layout
        same_side = f"{cut.side(layout)} = {cut.side(layout, other_words(layout))}"
        select = f"SELECT * FROM {self.relation} AS pairs WHERE {same_side}"
        return _ListedPairs(self.table, self.table.backend.materialize(select, "keep the pairs still in conflict"))

    def changes(self, attributes: Sequence[int]) -> str:
        """A pair is parted once a cut has passed its lower value, and no longer when it has passed the higher."""
        layout = self.table.layout
        signs = layout.dialect.constants("signs", {"sign": [1, -1]})
        return steps(
            pair_values=(
                f"SELECT attribute, {layout.field_bits()} AS x, {layout.field_bits(words=other_words(layout))} AS y, w "
                f"FROM {self.relation} AS pairs CROSS JOIN {layout.attribute_table(attributes)}"
            ),
            distinct_pairs="SELECT attribute, x, y, SUM(w) AS w FROM pair_values GROUP BY attribute, x, y",
            result=(
                "SELECT attribute, CASE WHEN sign > 0 THEN LEAST(x, y) ELSE GREATEST(x, y) END AS bits, "
                f"sign * w AS change FROM distinct_pairs CROSS JOIN {signs}"
            ),
        )


@dataclass(frozen=True)
class _MixedRows:
    """The conflicts, as the coded rows of mixed blocks.

    Each also has its block's number `block`, that block's weight `block_size`, and its decision's part of that,
    `class_size`.
    """

    table: CodedTable
    relation: str

    @classmethod
    def of(cls, table: CodedTable, rows: str, keys: Sequence[str]) -> "_MixedRows":
        """Each row needs the two sizes anyway, and they show whether its block is mixed with no join."""
        block = f"DENSE_RANK() OVER (ORDER BY {', '.join(keys)})"
        select = steps(
            in_blocks=f"SELECT {aliased(coded_row(table.layout))}, {block} AS block FROM {rows} AS coded",
            sized=(
                "SELECT in_blocks.*, CAST(SUM(w) OVER (PARTITION BY block) AS BIGINT) AS block_size, "
                "CAST(SUM(w) OVER (PARTITION BY block, d) AS BIGINT) AS class_size FROM in_blocks"
            ),
            result="SELECT * FROM sized WHERE class_size < block_size",
        )
        return cls(table, table.backend.materialize(select, "keep the rows still in conflict"))

    def not_parted_by(self, cut: _Cut) -> "_MixedRows":
        return self.of(self.table, self.relation, ["block", cut.side(self.table.layout)])

    def count_pairs(self) -> float:
        backend = self.table.backend
        from_both_ends = f"SUM(CAST(w AS {backend.dialect.double_type}) * (block_size - class_size))"
        [(count,)] = backend.query(f"SELECT {from_both_ends} FROM {self.relation} AS mixed", "count the conflicts")
        return float(count or 0) / 2

    def listed(self) -> _ListedPairs:
        layout = self.table.layout
        words = numbered("k", layout.words_of("a")) | numbered("j", layout.words_of("b"))
        select = (
            f"SELECT {aliased(words)}, a.w * b.w AS w "
            f"FROM {self.relation} AS a JOIN {self.relation} AS b ON a.block = b.block WHERE a.d < b.d"
        )
        return _ListedPairs(self.table, self.table.backend.materialize(select, "list the pairs still in conflict"))

    def changes(self, attributes: Sequence[int]) -> str:
        """When a cut passes c rows, it parts them from their block's rows of other decisions that are still above it.

        It also stops parting them from those below it. So the change is c × (others - below) - c × below.
        """
        layout = self.table.layout
        count_type = "BIGINT" if self.table.total < _MOST_ROWS_FOR_BIGINT else layout.dialect.wide_type
        so_far = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
        all_passed = f"SUM(c) OVER (PARTITION BY attribute, block ORDER BY bits, d {so_far})"
        own_class_passed = f"SUM(c) OVER (PARTITION BY attribute, block, d ORDER BY bits {so_far})"
        return steps(
            row_values=(
                f"SELECT attribute, {layout.field_bits()} AS bits, block, d, w, block_size, class_size "
                f"FROM {self.relation} AS mixed CROSS JOIN {layout.attribute_table(attributes)}"
            ),
            cells=(
                f"SELECT attribute, bits, block, d, CAST(SUM(w) AS {count_type}) AS c, "
                "MAX(block_size - class_size) AS other_rows FROM row_values GROUP BY attribute, bits, block, d"
            ),
            result=(
                f"SELECT attribute, bits, c * other_rows - 2 * c * ({all_passed} - {own_class_passed}) AS change "
                "FROM cells"
            ),
        )


def _best_cut(table: CodedTable, changes: str) -> tuple[_Cut, int] | None:
    """The cut that parts most pairs, and how many; None if no cut parts any.

    `changes` selects (attribute, bits, change), where `bits` is a code that is still in place in its word.
    """
    summing = steps(changes=changes, result="SELECT attribute, bits, SUM(change) FROM changes GROUP BY attribute, bits")
    by_attribute = defaultdict(list)
    for attribute, bits, change in sorted(table.backend.query(summing, "count the conflicts that each cut parts")):
        by_attribute[attribute].append((bits >> table.layout.fields[attribute].shift, int(change)))
    best, most = None, 0
    for attribute, by_code in by_attribute.items():
        parted = 0
        for (code, change), (next_code, _) in pairwise(by_code):
            parted += change
            if parted > most:
                # Every candidate between the two codes parts the same pairs, so the middle one is taken.
                best, most = _Cut(attribute, (code + next_code + 1) // 2), parted
    return (best, most) if best else None


def _without_redundant(rows: _MixedRows, cuts: list[_Cut]) -> list[_Cut]:
    """Step 3 is a reduct of a new table. It has an attribute for each cut, and one that must stay: the row's block."""
    if not cuts:
        return cuts
    table, block_attribute = rows.table, len(cuts)
    layout = Layout([1] * len(cuts) + [table.size.bit_length()], table.backend.dialect)
    words = layout.pack([*(cut.side(table.layout) for cut in cuts), "block"])
    select = f"SELECT {aliased(coded_row(layout, words))} FROM {rows.relation} AS mixed"
    sides = CodedTable.stored(table.backend, layout, select, table.total, "note each row's side of each cut")
    search = Search(Equality(sides, GRANULARITY), keep=AttributeSet.of([block_attribute]))
    redundant = search.redundant(list(layout.everything))
    return [cut for at, cut in enumerate(cuts) if at not in redundant]
