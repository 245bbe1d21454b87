"""The two textbook forward searches, on exact scores."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

from rsql.coded.layout import members, set_of
from rsql.coded.table import Coded
from rsql.reducts.search import Search, Step, opening, outcome

# Picks an attribute, and gives the loss with it, from (rows that matter, set so far, candidates).
Chooser = Callable[[Coded, int, Sequence[int]], tuple[int, int]]

_RACE_ABOVE = 3  # queries' worth of rows
_LAPS = (0, 0.2, 0.35, 0.6, 1)
_FEW_BLOCKS_BITS = 14  # up to here the hash tables fit in cache, and one pass is faster


def greedy(search: Search) -> list[Step]:
    """From the core, add the attribute of highest outer significance; the earlier column wins a tie."""

    def choose(rows: Coded, chosen: int, candidates: Sequence[int]) -> tuple[int, int]:
        loss, tied = _lowest(search, rows, chosen, candidates, search.measure)
        return tied[0], loss

    return _forward(search, opening(search, search.core()), choose)


def quickreduct(search: Search) -> list[Step]:
    """From nothing, add the attribute that raises dependency most; on a plateau, the one that parts most pairs."""

    def choose(rows: Coded, chosen: int, candidates: Sequence[int]) -> tuple[int, int]:
        _, tied = _lowest(search, rows, chosen, candidates, "dependency")
        if len(tied) > 1:
            _, tied = _lowest(search, rows, chosen, tied, "granularity")
        return tied[0], search.losses([chosen | 1 << tied[0]], table=rows)[0]

    return _forward(search, opening(search), choose)


def _lowest(search: Search, rows: Coded, chosen: int, candidates: Sequence[int], measure: str) -> tuple[int, list[int]]:
    def losses(among: Sequence[int], part: Coded) -> dict[int, int]:
        return dict(zip(among, search.losses([chosen | 1 << a for a in among], measure, part), strict=True))

    # Conflicts add up over blocks, and differ widely between columns. So one that has passed a rival's total in
    # some of the blocks cannot win, and the rest need not be counted.
    racing = measure == "granularity" and not search.tolerance and rows.size > _RACE_ABOVE * search.backend.query_cost
    if racing and sum(rows.layout.fields[attribute].width for attribute in members(chosen)) > _FEW_BLOCKS_BITS:
        totals, bound = Counter(dict.fromkeys(candidates, 0)), None
        for start, end in pairwise(_LAPS):
            with search.backend.scope():
                totals.update(losses(list(totals), rows.blocks(chosen, start, end)))
            if bound is None:
                [bound] = losses([min(totals, key=totals.__getitem__)], rows).values()
            totals = Counter({attribute: loss for attribute, loss in totals.items() if loss <= bound})
    else:
        totals = Counter(losses(candidates, rows))
    best = min(totals.values())
    return best, [attribute for attribute, loss in totals.items() if loss == best]


def _forward(search: Search, steps: list[Step], choose: Chooser) -> list[Step]:
    rows, chosen = search.table, set_of(outcome(steps))
    loss = search.losses([chosen])[0]
    steps = [step._replace(loss=loss) for step in steps]
    while loss > search.target:
        search.backend.progress(f"choosing column {len(steps) + 1}")
        if chosen and not search.tolerance and rows.size * 30 > search.backend.query_cost:
            # A block with one decision adds nothing to any loss, now or after more splits.
            earlier, rows = rows, rows.mixed(chosen)
            if earlier is not search.table:
                earlier.drop()
        attribute, loss = choose(rows, chosen, list(members(search.everything & ~chosen)))
        chosen |= 1 << attribute
        steps.append(Step("add", attribute, loss))
    search.proven.add(chosen)
    return steps + [Step("drop", attribute) for attribute in search.prune(outcome(steps))]
