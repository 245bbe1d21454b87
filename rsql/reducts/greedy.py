"""The two textbook forward searches, on exact scores.

Both add the best attribute until the set's loss is as low as that of all the attributes, and then drop any that later
ones made redundant. Two things make them fast without changing a step. A block with one decision adds nothing to any
loss, now or after more splits, so each step scores only the rows in mixed blocks. And a loss is a sum over blocks, so a
candidate that is behind after a slice of the blocks need not be scored on the rest.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

from rsql.coded.attribute_sets import EMPTY, AttributeSet
from rsql.reducts.search import Search
from rsql.reducts.selection import Selection
from rsql.relations.base import Relation
from rsql.relations.measures import DEPENDENCY, GRANULARITY, Measure

# From the rows that still matter and the set so far: the attribute to add, and the loss with it.
_Chooser = Callable[[Relation, AttributeSet], tuple[int, int]]

# Narrowing costs two queries and saves rows for each of some tens of candidates, so it pays on quite small tables.
_NARROW_ABOVE_QUERIES = 1 / 30
_SLICE_ABOVE_QUERIES = 3  # slicing costs about ten more queries, and saves rows for most of the candidates
# Where the slices end. A candidate with three to five times the conflicts of the best is out by the second.
_SLICE_ENDS = (0, 0.2, 0.35, 0.6, 1)
_FEW_BLOCKS_BITS = 14  # up to 2^14 blocks the hash tables fit in cache, and one pass is faster than slices


def greedy(search: Search) -> Selection:
    """From the core, add the attribute of highest outer significance; the earlier column wins a tie."""

    def choose(relation: Relation, chosen: AttributeSet) -> tuple[int, int]:
        loss, tied = _lowest(relation, chosen, list(search.everything - chosen), relation.measure)
        return tied[0], loss

    return _forward(search, search.core(), choose)


def quickreduct(search: Search) -> Selection:
    """From nothing, add the attribute that raises dependency most; on a plateau, the one that parts most pairs."""

    def choose(relation: Relation, chosen: AttributeSet) -> tuple[int, int]:
        _, tied = _lowest(relation, chosen, list(search.everything - chosen), DEPENDENCY)
        if len(tied) > 1:
            _, tied = _lowest(relation, chosen, tied, GRANULARITY)
        return tied[0], relation.losses([chosen.plus(tied[0])])[0]

    return _forward(search, EMPTY, choose)


def _forward(search: Search, core: AttributeSet, choose: _Chooser) -> Selection:
    relation, found = search.relation, Selection()
    [loss] = relation.losses([search.keep | core])
    found.add(search.keep, loss, "keep")
    found.add(core - search.keep, loss, "core")
    while loss > search.highest_loss:
        search.backend.progress(f"choosing column {len(found.order) + 1}")
        if found.attributes and search.budget.queries_worth(relation.table.size) > _NARROW_ABOVE_QUERIES:
            earlier, relation = relation, relation.narrowed(found.attributes)
            if earlier is not search.relation:
                earlier.table.drop()
        attribute, loss = choose(relation, found.attributes)
        found.add([attribute], loss)
    search.proven.add(found.attributes)
    found.drop(search.redundant(found.order))
    return found


def _losses(relation: Relation, chosen: AttributeSet, candidates: Sequence[int], measure: Measure) -> dict[int, int]:
    return dict(zip(candidates, relation.losses(list(map(chosen.plus, candidates)), measure), strict=True))


def _lowest(
    relation: Relation, chosen: AttributeSet, candidates: Sequence[int], measure: Measure
) -> tuple[int, list[int]]:
    """The lowest loss that adding a candidate gives, and the candidates that give it."""
    table = relation.table
    # Only conflicts differ widely enough between candidates for a slice to rule some out.
    by_slices = (
        measure is GRANULARITY
        and relation.has_blocks
        and table.backend.budget.queries_worth(table.size) > _SLICE_ABOVE_QUERIES
        and sum(table.layout.fields[attribute].width for attribute in chosen) > _FEW_BLOCKS_BITS
    )
    losses = (_losses_of_contenders if by_slices else _losses)(relation, chosen, candidates, measure)
    lowest = min(losses.values())
    return lowest, [attribute for attribute, loss in losses.items() if loss == lowest]


def _losses_of_contenders(
    relation: Relation, chosen: AttributeSet, candidates: Sequence[int], measure: Measure
) -> dict[int, int]:
    """Like `_losses`, without the candidates that cannot be lowest.

    The leader after the first slice is scored on every row. A candidate whose loss so far is above that is out.
    """
    so_far, to_beat = Counter(dict.fromkeys(candidates, 0)), None
    for start, end in pairwise(_SLICE_ENDS):
        with relation.table.backend.scope():
            so_far.update(_losses(relation.on(relation.table.slice(chosen, start, end)), chosen, list(so_far), measure))
        if to_beat is None:
            [to_beat] = _losses(relation, chosen, [min(so_far, key=so_far.__getitem__)], measure).values()
        so_far = Counter({attribute: loss for attribute, loss in so_far.items() if loss <= to_beat})
    return so_far
