"""Finds, on the whole table, a better value for each condition of a list.

A condition matters to the rows that reach its rule and meet the rule's other conditions. Such a row gains if the rule
gets it right and the rest of the list would not, and loses if the reverse holds. For a threshold, a running sum of
those gains over the values near it shows where it does best. The values around that peak at which the sum is within a
slack of it are tied, and the roundest is taken. For a condition on codes, the codes on its wrong side are noted.

Each condition is judged as if the others stayed, so these are proposals.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rsql.binning.rounding import roundest
from rsql.prepare.facts import union_batches
from rsql.queries.steps import steps
from rsql.queries.text import aliased
from rsql.rules.induction.drafts import Draft, ListTable, Move, listing
from rsql.rules.models.rule import Condition
from rsql.values.kinds import Kind

# A threshold is tried up to so many candidate cuts away, which saves sorting the far values. It can move on next round.
_WINDOW_CUTS = 2
_MOST_CODES = 50  # that are proposed in a round; each is one more part of its column


class Proposals(NamedTuple):
    moves: list[Move]
    conditions: list[Condition]  # each sets apart a code that some rule would do better to treat the other way


class _Place(NamedTuple):
    branch: int
    condition: Condition


def proposals(table: ListTable, draft: Draft, slack: int, *, of_codes: bool) -> Proposals:
    """`slack` is the number of errors by which two thresholds may differ and be tied."""
    places = [_Place(at, condition) for at, branch in enumerate(draft.branches) for condition in branch.conditions]
    is_free = {name: column.is_free for name, column in table.columns.items()}
    thresholds = [p for p in places if is_free[p.condition.attribute] and p.condition.operator in ("<", ">=")]
    coded = [place for place in places if of_codes and not is_free[place.condition.attribute]]
    if not thresholds and not coded:
        return Proposals([], [])
    with table.backend.scope():
        gains = _Gains(table, draft)
        columns = [table.columns[place.condition.attribute].book.attribute.column for place in thresholds]
        batches = ([thresholds[at] for at in batch] for batch in union_batches(columns))
        moves = [move for batch in batches for move in _moves(table, gains, batch, slack)]
        return Proposals(moves, _misplaced_codes(table, gains, coded) if coded else [])


class _Gains:
    """The rows, each with the number of its first rule, what that predicts, and what would be predicted without it."""

    def __init__(self, table: ListTable, draft: Draft) -> None:
        self._table, self._draft = table, draft
        tests = [table.test(branch.conditions) for branch in draft.branches]
        decisions, default = [branch.decision for branch in draft.branches], draft.default
        first = {
            "first_rule": table.first_of(tests, range(len(tests)), len(tests)),
            "predicted": table.first_of(tests, decisions, default),
        }
        fallback = table.first_of(
            [f"first_rule < {at} AND {test}" for at, test in enumerate(tests)], decisions, default
        )
        applying = steps(
            tested=table.select(draft.conditions),
            decided=f"SELECT tested.*, {aliased(first)} FROM tested",
            result=f"SELECT decided.*, {fallback} AS fallback FROM decided",
        )
        self._relation = table.backend.materialize(applying, "apply the rules to every row")

    def select(self, number: int, place: _Place, outputs: str, only: Sequence[Condition] = ()) -> str:
        """The rows that a condition matters to: its `number`, their value, and `outputs`, in which {gain} is theirs."""
        table, (conditions, decision) = self._table, self._draft.branches[place.branch]
        others = [condition for condition in conditions if condition != place.condition]
        otherwise = f"CASE WHEN first_rule = {place.branch} THEN fallback ELSE predicted END"
        value, gain = table.aliases[place.condition.attribute], f"CASE WHEN d = {decision} THEN w ELSE -w END"
        return (
            f"SELECT {number} AS place, {value} AS v, {outputs.format(gain=gain)} FROM {self._relation} AS decided "
            f"WHERE first_rule >= {place.branch} AND {table.test([*others, *only])} AND {value} IS NOT NULL "
            f"AND {otherwise} <> {decision} AND (d = {decision} OR d = {otherwise})"
        )


def _window(table: ListTable, condition: Condition) -> list[Condition]:
    name, _, value = condition
    bins = table.columns[name].book.attribute.bins
    assert bins
    below, above = bisect_left(bins.cuts, value) - _WINDOW_CUTS, bisect_right(bins.cuts, value) + _WINDOW_CUTS - 1
    low = [Condition(name, ">=", bins.cuts[below])] if below >= 0 else []
    return low + ([Condition(name, "<", bins.cuts[above])] if above < len(bins.cuts) else [])


def _moves(table: ListTable, gains: _Gains, places: Sequence[_Place], slack: int) -> Iterator[Move]:
    """The places are on columns of one type."""
    windows = [_window(table, place.condition) for place in places]
    # A threshold that rises past a value takes its rows into a rule with <, and out of a rule with >=.
    selects = (
        gains.select(at, place, f"{'' if place.condition.operator == '<' else '-'}{{gain}} AS gain", window)
        for at, (place, window) in enumerate(zip(places, windows, strict=True))
    )
    stretches = steps(
        gains="\n    UNION ALL ".join(selects),
        by_value="SELECT place, v, SUM(gain) AS gain FROM gains GROUP BY place, v",
        running=(
            "SELECT place, v, gain, SUM(gain) OVER (PARTITION BY place ORDER BY v ROWS UNBOUNDED PRECEDING) AS total "
            "FROM by_value"
        ),
        # A threshold below every value has a total of 0.
        with_best="SELECT running.*, GREATEST(MAX(total) OVER (PARTITION BY place), 0) AS best FROM running",
        with_peak=(
            "SELECT with_best.*, MIN(CASE WHEN total = best AND best > 0 THEN v END) OVER (PARTITION BY place) AS peak "
            "FROM with_best"
        ),
        result=(
            f"SELECT place, MAX(CASE WHEN v <= peak AND total - gain < best - {slack} THEN v END) AS low, "
            f"MIN(CASE WHEN (v > peak OR best = 0) AND total < best - {slack} THEN v END) AS high, "
            "MIN(v) AS least_value, MAX(v) AS greatest_value FROM with_peak GROUP BY place"
        ),
    )
    kind = table.columns[places[0].condition.attribute].kind
    outputs = [("place", None), *((end, kind) for end in ("low", "high", "least_value", "greatest_value"))]
    tail = f"FROM ({stretches}) AS stretches ORDER BY place"
    for at, low, high, least, greatest in table.rows.fetch(outputs, tail, "find where each threshold does best"):
        branch, condition = places[at]
        edges = {edge.operator: edge.value for edge in windows[at]}
        value = _tied_value(condition.value, low, high, edges.get(">=", least), edges.get("<", greatest), kind)
        if value != condition.value:
            yield Move(branch, condition._replace(value=value))


def _tied_value(current: Any, low: Any, high: Any, start: Any, end: Any, kind: Kind) -> Any:
    """The roundest above `low` and at most `high`. Where either is None, the tie reaches `start` or `end`."""
    if low is None and high is None:
        return current
    low, high = start if low is None else low, end if high is None else high
    if not low < high:
        return high
    return roundest(low, high, kind, preferred=current if low < current <= high else None)


def _misplaced_codes(table: ListTable, gains: _Gains, places: Sequence[_Place]) -> list[Condition]:
    selects = (
        gains.select(at, place, f"CASE WHEN {table.test([place.condition])} THEN -1 ELSE 1 END * {{gain}} AS gain")
        for at, place in enumerate(places)
    )
    finding = steps(
        gains="\n    UNION ALL ".join(selects),
        by_value="SELECT place, v, SUM(gain) AS gain FROM gains GROUP BY place, v",
        result=f"SELECT place, v FROM by_value WHERE gain > 0 ORDER BY gain DESC, place, v LIMIT {_MOST_CODES}",
    )
    found = table.backend.query(finding, "find values that a rule would do better to take in or leave out")
    return [listing(places[at].condition.attribute, [int(code)], wanted=True) for at, code in found]
