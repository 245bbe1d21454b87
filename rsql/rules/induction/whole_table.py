"""Refines, on the whole table, a list that was learned on a sample. Each round has these steps.

1. Propose a better value for each condition (settling.py).
2. Count the cells that the old and the proposed conditions make (cells.py).
3. On those, make the changes that help, and drop what does not beat chance (improvement.py).
4. Look for a shorter list that does as well (shortening.py).

When a round changes nothing and the list is nearly always right, its errors are searched for rules that the sample
missed (missed_rules.py), and the rounds go on with those. A list with too many cells only has its thresholds settled.
"""

from collections.abc import Sequence
from typing import NamedTuple

from rsql.errors import TimeLimitError
from rsql.queries.steps import steps
from rsql.rules.induction.cells import BoxList, Cells
from rsql.rules.induction.chance import ErrorCost
from rsql.rules.induction.drafts import Draft, ListColumn, ListTable, moved
from rsql.rules.induction.improvement import Improver
from rsql.rules.induction.missed_rules import missed_branches
from rsql.rules.induction.settling import proposals
from rsql.rules.induction.shortening import shortest_list
from rsql.rules.induction.training import RuleLimits

_MOST_ROUNDS = 6  # in a row; each reads the table twice, and after the first few only ties change
_ROUNDS_WITHOUT_CELLS = 2  # the first may have rules that are not proven, and the second those with settled thresholds
_MOST_SEARCHES = 4  # of the errors
_NEARLY_RIGHT = 0.05  # the share of errors up to which they may be missed rules; more are taken for noise
_MOST_RULES = 60  # a longer list is not one that a person wrote, and has about as many cells as there are rows
_MOST_RULES_TO_SHORTEN = 25  # the search's work grows with the cube of the rules


class _Scored(NamedTuple):
    draft: Draft
    errors: float
    is_tested: bool  # whether each rule has been tested on the whole table


class ListRefiner:
    def __init__(self, table: ListTable, limits: RuleLimits, seed: int, strictness: float) -> None:
        self._table, self._limits, self._seed, self._strictness = table, limits, seed, strictness
        total, [(self._commonest, size)] = table.rows.total, table.sizes.most_common(1)
        self._error_cost = ErrorCost.of(total, size / total, len(table.sizes))
        self._shortened: set[tuple[int, float]] = set()

    def refined(self, draft: Draft, proven: Draft, errors: float, searched: Sequence[ListColumn]) -> tuple[Draft, bool]:
        """The list, and whether the rounds ended before the time limit.

        `proven` has those rules of the `draft` that need no further test, and `errors` is an estimate for either.
        Missed rules are looked for on the `searched` columns.
        """
        self._best = _Scored(proven, errors, is_tested=not draft.branches)
        try:
            self._settle(draft)
            for _ in range(_MOST_SEARCHES if searched else 0):
                before = self._best
                if not (before.is_tested and 0 < before.errors <= _NEARLY_RIGHT * self._table.rows.total):
                    break
                self._table.backend.progress("looking for rules among the errors")
                missed = missed_branches(self._table, before.draft, searched, self._limits.max_length, self._seed)
                if missed:
                    self._settle(before.draft._replace(branches=(*missed, *before.draft.branches)))
                if self._best.errors >= before.errors:
                    self._best = before
                    break
        except TimeLimitError:
            return self._best.draft, False
        return self._best.draft, True

    def _settle(self, draft: Draft) -> None:
        """Keeps each round's list as the best, in case time runs out."""
        seen: set[Draft] = set()
        while draft.branches and draft not in seen and len(seen) < _MOST_ROUNDS:
            seen.add(draft)
            self._table.backend.progress(f"refining {len(draft.branches)} rules on every row")
            if scored := self._after_round(draft):
                self._best = scored
            elif self._best.is_tested or len(seen) > _ROUNDS_WITHOUT_CELLS:
                return
            else:
                # Settled thresholds often coincide, so the next round may have few enough cells.
                self._best = self._with_all_moves(self._best)
            draft = self._best.draft

    def _after_round(self, draft: Draft) -> _Scored | None:
        """None if the list has too many cells."""
        if len(draft.branches) > _MOST_RULES:
            return None
        prices = self._error_cost.prices(self._best.errors)
        moves, codes = proposals(self._table, draft, prices.slack, of_codes=True)
        cells = Cells.count(self._table, [*draft.conditions, *(move.condition for move in moves), *codes])
        if cells is None:
            return None
        improver = Improver(cells, prices, self._limits, self._strictness)
        return self._finished(cells, improver.improved(cells.boxes(draft), moves))

    def _with_all_moves(self, scored: _Scored) -> _Scored:
        """Unless that adds errors, which moves that were judged one at a time may do."""
        draft, slack = scored.draft, self._error_cost.prices(scored.errors).slack
        moves, _ = proposals(self._table, draft, slack, of_codes=False)
        if moves and (errors := self._errors(settled := moved(draft, moves))) <= self._errors(draft):
            return _Scored(settled, errors, is_tested=False)
        return scored

    def _finished(self, cells: Cells, rules: BoxList) -> _Scored:
        prices = self._error_cost.prices(cells.errors(rules))
        improver = Improver(cells, prices, self._limits, self._strictness)
        rules = improver.improved(rules)
        if other := self._shorter(cells, rules):
            other = improver.improved(other)
            if cells.errors(other) <= cells.errors(rules) and self._length(cells, other) < self._length(cells, rules):
                rules = other
        rules = improver.in_usual_order(rules)
        return _Scored(cells.draft(rules), cells.errors(rules), is_tested=True)

    def _shorter(self, cells: Cells, rules: BoxList) -> BoxList | None:
        # A list with the same size and errors as in an earlier round is almost surely that one again.
        figures = len(rules.rules), cells.errors(rules)
        if figures in self._shortened or not 0 < len(rules.rules) <= _MOST_RULES_TO_SHORTEN:
            return None
        self._shortened.add(figures)
        return shortest_list(cells, rules, self._limits.max_length)

    def _length(self, cells: Cells, rules: BoxList) -> tuple[int, bool, float]:
        """Of two lists with as many rules, the one that leaves the commonest class to the default reads better."""
        choices = sum(cells.log_choices(rule.box) for rule in rules.rules)
        return len(rules.rules), rules.default != self._commonest, round(choices, 6)

    def _errors(self, draft: Draft) -> float:
        table = self._table
        tests = [table.test(branch.conditions) for branch in draft.branches]
        predicted = table.first_of(tests, [branch.decision for branch in draft.branches], draft.default)
        counting = steps(
            tested=table.select(draft.conditions),
            result=f"SELECT SUM(CASE WHEN d = {predicted} THEN 0 ELSE w END) FROM tested",
        )
        [(errors,)] = table.backend.query(counting, "count the rules' errors")
        return float(errors)
