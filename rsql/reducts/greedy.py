"""The two textbook forward searches, on exact scores."""

from collections.abc import Callable, Sequence

from rsql.coded.layout import members, set_of
from rsql.coded.table import Coded
from rsql.reducts.search import Search, Step, opening, outcome

# Picks an attribute, and gives the loss with it, from (rows that matter, set so far, candidates).
Chooser = Callable[[Coded, int, Sequence[int]], tuple[int, int]]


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
    losses = search.losses([chosen | 1 << attribute for attribute in candidates], measure, rows)
    best = min(losses)
    return best, [attribute for attribute, loss in zip(candidates, losses, strict=True) if loss == best]


def _forward(search: Search, steps: list[Step], choose: Chooser) -> list[Step]:
    rows, chosen = search.table, set_of(outcome(steps))
    loss = search.losses([chosen])[0]
    steps = [step._replace(loss=loss) for step in steps]
    while loss > search.target:
        search.backend.progress(f"choosing column {len(steps) + 1}")
        if chosen and not search.tolerance and rows.size * 30 > search.backend.query_cost:
            # A block with one decision adds nothing to any loss, now or after more splits.
            earlier, rows = rows, rows.mixed(chosen)
            if earlier is not search.table and not rows.relation.startswith("("):
                earlier.drop()
        attribute, loss = choose(rows, chosen, list(members(search.everything & ~chosen)))
        chosen |= 1 << attribute
        steps.append(Step("add", attribute, loss))
    search.proven.add(chosen)
    return steps + [Step("drop", attribute) for attribute in search.prune(outcome(steps))]
