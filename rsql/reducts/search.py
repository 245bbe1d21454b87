"""What every search asks of a table: is this set of attributes sufficient, and if not, why not?

A set is sufficient if it preserves the measure. A test that fails returns pairs of rows that the set confuses, and the
attributes on which a pair differs are a clause. Every sufficient set must hit every clause, so a set that misses a
known one fails with no query. Searches therefore try hitting sets of the clauses seen so far, and learn more from
each failure. Only the clauses that matter are ever found, and nothing compares all pairs of a large table.

With ε, a set is sufficient if its loss is low enough. No pair of rows can show that it is not, so the clause from a
failure is simply all the other attributes.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import compress

from rsql.coded.attribute_sets import EMPTY, AttributeSet, each_alone
from rsql.coded.table import CodedTable
from rsql.queries.text import batches
from rsql.reducts.clauses import Clauses
from rsql.reducts.hitting import Bits, HittingSets
from rsql.relations.base import Relation
from rsql.relations.conflicts import Conflict

# The core is found by leaving out each attribute in turn if that takes no longer than this, and else by groups.
_CORE_AT_ONCE_SECONDS = 0.2
_CORE_AT_ONCE_WIDTH = 100  # where a query costs more than the rows do, up to this many attributes go in one
_GROUP_PARTS = 4  # a group that is needed is split into this many: fewer rounds than halving, for few more tests
_WITNESS_CHOICES = 8  # pairs to find for each witness, so that a close one is among them
_ALL_PAIRS_ALWAYS_SECONDS = 0.015  # if comparing all pairs of rows is this quick, it beats a few rounds of tests
_ALL_PAIRS_NEVER_SECONDS = 12.5  # beyond this, it would use up a fifth of a search's default time with no answer


class Search:
    def __init__(self, relation: Relation, epsilon: Fraction = Fraction(0), keep: AttributeSet = EMPTY) -> None:
        """Every sufficient set must have the attributes in `keep`."""
        self.relation, self.epsilon, self.keep = relation, epsilon, keep
        self.table, self.backend, self.budget = relation.table, relation.table.backend, relation.table.backend.budget
        self.everything, self.width = self.table.everything, self.table.width
        self.proven = {self.everything}  # sets that are known to be sufficient
        self.clauses = Clauses()
        for alone in each_alone(keep):
            self.clauses.add(alone)

    def on(self, table: CodedTable) -> "Search":
        """The same question about other rows."""
        return Search(self.relation.on(table), self.epsilon, self.keep)

    @cached_property
    def highest_loss(self) -> int:
        """The highest loss that a sufficient set may have."""
        if not self.epsilon:
            return self.relation.losses([self.everything])[0]
        best, worst = self.relation.losses([self.everything, EMPTY])
        return best + math.floor(self.epsilon * (worst - best))

    def test(self, sets: Sequence[AttributeSet], clauses_each: int = 1) -> list[bool]:
        """Whether each set is sufficient. It learns up to `clauses_each` from each one that fails on the table."""
        plausible = list(filter(self.clauses.are_hit_by, sets))
        verdicts = dict(zip(plausible, self._test_on_table(plausible, clauses_each), strict=True))
        return [verdicts.get(attributes, False) for attributes in sets]

    def sufficient(self, hitting_sets: Sequence[Bits], clauses_each: int) -> list[AttributeSet]:
        """Those of a solver's sets that pass the test. They are known to hit every clause so far."""
        sets = list(map(AttributeSet, hitting_sets))
        return list(compress(sets, self._test_on_table(sets, clauses_each)))

    def _test_on_table(self, sets: Sequence[AttributeSet], clauses_each: int) -> list[bool]:
        if self.clauses.complete:
            return [True] * len(sets)
        untested = [attributes for attributes in dict.fromkeys(sets) if attributes not in self.proven]
        if untested and self.epsilon:
            for attributes, loss in zip(untested, self.relation.losses(untested), strict=True):
                if loss <= self.highest_loss:
                    self.proven.add(attributes)
                else:
                    self.clauses.add(self.everything - attributes)
        elif untested:
            for attributes, conflicts in zip(untested, self.relation.conflicts(untested, clauses_each), strict=True):
                self.clauses.learn(conflicts)
                if not conflicts:
                    self.proven.add(attributes)
        return [attributes in self.proven for attributes in sets]

    def core(self, reduct: AttributeSet | None = None) -> AttributeSet:
        """The attributes without which all the others are not sufficient. They lie inside any `reduct` that is known.

        On a large table, whole groups are left out at a time, and only a group that is needed is split further.
        """
        suspects = list(self.everything if reduct is None else reduct)
        cost_of_each_in_turn = self.table.size * self.width * len(self.table.layout.words)
        at_once = self.budget.fits(cost_of_each_in_turn, _CORE_AT_ONCE_SECONDS) or (
            self.budget.queries_worth(self.table.size) < 1 and self.width <= _CORE_AT_ONCE_WIDTH
        )
        core, groups = EMPTY, _split(suspects, len(suspects) if at_once else 2)
        while groups:
            self.backend.progress(f"finding the core; columns in doubt: {sum(map(len, groups))}")
            can_spare = self.test([self.everything - AttributeSet.of(group) for group in groups])
            needed = [group for group, spare in zip(groups, can_spare, strict=True) if not spare]
            core |= AttributeSet.of(group[0] for group in needed if len(group) == 1)
            groups = [part for group in needed if len(group) > 1 for part in _split(group, _GROUP_PARTS)]
        return core

    def redundant(self, order: Sequence[int]) -> list[int]:
        """The attributes to drop from a sufficient set to leave a reduct, trying the earliest in `order` first."""
        attributes, suspects, dropped = AttributeSet.of(order), list(order), []
        while suspects:
            self.backend.progress(f"proving that each column is needed: {len(suspects)} to go")
            can_spare = self.test([attributes.minus(attribute) for attribute in suspects])
            # An attribute that a set needs, its subsets need too, so it is never tested again.
            suspects = [attribute for attribute, spare in zip(suspects, can_spare, strict=True) if spare]
            if suspects:
                dropped.append(suspects.pop(0))
                attributes = attributes.minus(dropped[-1])
        return dropped

    def witnesses(self, attributes: AttributeSet) -> dict[int, Conflict]:
        """For each of a set's attributes that has one, two rows that only it tells apart."""
        found = {}
        for conflict in self.clauses.conflicts():
            if len(separating := conflict.clause & attributes) == 1:
                found[min(separating)] = conflict
        lacking = [attribute for attribute in attributes if attribute not in found]
        searched = self.relation.conflicts(list(map(attributes.minus, lacking)), _WITNESS_CHOICES) if lacking else []
        for attribute, conflicts in zip(lacking, searched, strict=True):
            if told_apart := [conflict for conflict in conflicts if attribute in conflict.clause]:
                found[attribute] = told_apart[0]
        return dict(sorted(found.items()))

    def learn_all_if_cheaper(self, sets_to_test: int = 0) -> None:
        """Takes every clause from one self-join, if that costs less than testing so many sets one by one."""
        if self.epsilon or self.clauses.complete:
            return
        budget, all_pairs = self.budget, self.table.size**2 / 2 * len(self.table.layout.words)
        is_cheaper = all_pairs <= sets_to_test * self.table.size and budget.fits(all_pairs, _ALL_PAIRS_NEVER_SECONDS)
        if is_cheaper or budget.fits(all_pairs, _ALL_PAIRS_ALWAYS_SECONDS):
            from rsql.reducts.all_pairs import minimal_clauses  # numpy is slow to import

            self.backend.progress("comparing all pairs of rows")
            self.clauses.complete_with([*minimal_clauses(self.relation), *each_alone(self.keep)])

    def hitting_sets(self, costs: Sequence[int] | None = None) -> HittingSets:
        """A solver for the clauses known now. Each attribute costs 1, unless there are `costs`."""
        self.clauses.simplify()
        return HittingSets(self.clauses.bits, costs or [1] * self.width, self.backend.check_time)


def _split(items: Sequence[int], parts: int) -> list[Sequence[int]]:
    return list(batches(items, math.ceil(len(items) / parts))) if items else []
