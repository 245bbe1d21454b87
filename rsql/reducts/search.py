"""What every search asks of a table: is this set enough, and if not, which rows show it?"""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from rsql.coded import scores
from rsql.coded.conflicts import Conflict, ConflictFinder
from rsql.coded.labels import labeller
from rsql.coded.layout import members, set_of
from rsql.coded.table import CHEAP_ROWS, Coded
from rsql.coded.tolerance import Tolerance, ToleranceFinder, require_defined
from rsql.queries.text import batches
from rsql.reducts import hitting


class Step(NamedTuple):
    action: str  # keep, core, add or drop
    attribute: int
    loss: int | None = None  # of the set so far, where the method scores exactly


class Search:
    """Tests attribute sets against the whole table, and remembers the clauses that failed tests reveal."""

    def __init__(
        self,
        table: Coded,
        measure: str,
        keys_only: bool = False,
        tolerant: bool = False,
        epsilon: Fraction = Fraction(0),
        keep: int = 0,
    ) -> None:
        self.table, self.keys_only, self.epsilon, self.keep = table, keys_only, epsilon, keep
        self.measure = "granularity" if keys_only else measure
        self.backend, self.everything = table.backend, table.layout.everything
        self.width = len(table.layout.fields)
        if tolerant:
            require_defined(measure)
        self.tolerance = Tolerance(table, keys_only) if tolerant else None
        self.clauses: dict[int, Conflict | None] = {1 << attribute: None for attribute in members(keep)}
        self.complete = False  # the clauses imply every other, so that tests need no query
        self.proven = {self.everything}

    def on(self, table: Coded) -> "Search":
        """The same question about other rows."""
        return Search(table, self.measure, self.keys_only, self.tolerance is not None, self.epsilon, self.keep)

    @cached_property
    def finder(self) -> ConflictFinder | ToleranceFinder:
        if self.tolerance:
            return ToleranceFinder(self.tolerance, self.measure)
        return ConflictFinder(self.table if self.keys_only else labeller(self.table, self.measure)(self.table))

    def unsettled(self, attributes: int, suspects: Coded | None = None) -> Coded:
        """The labelled rows in blocks that `attributes` leaves with several labels.

        `suspects` saves time: the rows that some subset of `attributes` leaves with several decisions.
        """
        if "finder" in vars(self) or self.keys_only:
            return self.finder.table.mixed(attributes)
        # Inconsistent rows are among the mixed ones, which saves grouping the whole table by all of C.
        mixed = suspects or self.table
        mixed = mixed.mixed(attributes) if mixed.size else mixed
        label = labeller(mixed, self.measure)
        self.finder = ConflictFinder(label(self.table))
        return mixed if self.finder.table is self.table else label(mixed).mixed(attributes)

    def losses(self, sets: Sequence[int], measure: str | None = None, table: Coded | None = None) -> list[int]:
        if self.tolerance:
            return self.tolerance.losses(sets, measure or self.measure)
        return scores.losses(table or self.table, sets, measure or self.measure)

    def ambiguous_rows(self, attributes: int) -> int:
        """How many rows look like one with another decision or, with no decision, like any other row."""
        if not self.keys_only:
            return self.losses([attributes], "dependency")[0]
        if self.tolerance:
            return self.tolerance.repeated_rows(attributes)
        return scores.repeated_rows(self.table, attributes)

    @cached_property
    def target(self) -> int:
        """The highest loss that a sufficient set may have."""
        if not self.epsilon:
            return self.losses([self.everything])[0]
        best, worst = self.losses([self.everything, 0])
        return best + math.floor(self.epsilon * (worst - best))

    def learn(self, conflicts: Iterable[Conflict]) -> None:
        for conflict in conflicts:
            self.clauses[conflict.clause] = self.clauses.get(conflict.clause) or conflict

    def verify(self, sets: Sequence[int], most: int = 1) -> list[bool]:
        """Whether each set is sufficient, for sets that hit every known clause. Learns `most` from a failure."""
        if self.complete:
            return [True] * len(sets)
        unsure = [attributes for attributes in dict.fromkeys(sets) if attributes not in self.proven]
        if unsure and self.epsilon:
            for attributes, loss in zip(unsure, self.losses(unsure), strict=True):
                if loss <= self.target:
                    self.proven.add(attributes)
                else:
                    self.clauses[self.everything & ~attributes] = None
        elif unsure:
            for attributes, conflicts in zip(unsure, self.finder.find(unsure, most), strict=True):
                self.learn(conflicts)
                if not conflicts:
                    self.proven.add(attributes)
        return [attributes in self.proven for attributes in sets]

    def test(self, sets: Sequence[int], most: int = 1) -> list[bool]:
        """Whether each set is sufficient."""
        hopeful = [attributes for attributes in sets if all(map(attributes.__and__, self.clauses))]
        verdicts = dict(zip(hopeful, self.verify(hopeful, most), strict=True))
        return [verdicts.get(attributes, False) for attributes in sets]

    def core(self, reduct: int | None = None) -> int:
        """Tries leaving out whole groups of attributes, and splits only the groups that are missed.

        The core lies inside any `reduct`, so knowing one spares the other attributes.
        """
        at_once = self.table.size * self.width * len(self.table.layout.words) <= 2 * CHEAP_ROWS
        at_once |= self.backend.query_cost > self.table.size and self.width <= 100
        suspects = list(members(self.everything if reduct is None else reduct))
        core, groups = 0, list(batches(suspects, 1 if at_once else max(-(-len(suspects) // 2), 1)))
        while groups:
            self.backend.progress(f"finding the core; columns in doubt: {sum(map(len, groups))}")
            spared = self.test([self.everything & ~set_of(group) for group in groups])
            missed = [group for group, spare in zip(groups, spared, strict=True) if not spare]
            core |= set_of(group[0] for group in missed if len(group) == 1)
            groups = [part for group in missed if len(group) > 1 for part in batches(group, -(-len(group) // 4))]
        return core

    def prune(self, chosen: Sequence[int]) -> list[int]:
        """The attributes to drop from a sufficient set, earliest first, to leave a reduct."""
        attributes, suspects, dropped = set_of(chosen), list(chosen), []
        while suspects:
            self.backend.progress(f"proving that each column is needed: {len(suspects)} to go")
            spared = self.test([attributes & ~(1 << attribute) for attribute in suspects])
            # An attribute that a set needs, its subsets need too.
            suspects = [attribute for attribute, spare in zip(suspects, spared, strict=True) if spare]
            if suspects:
                dropped.append(suspects.pop(0))
                attributes &= ~(1 << dropped[-1])
        return dropped

    def witnesses(self, attributes: int) -> dict[int, Conflict]:
        """For each attribute that has one, two rows that only it tells apart."""
        found = {
            (clause & attributes).bit_length() - 1: conflict
            for clause, conflict in self.clauses.items()
            if conflict and (clause & attributes).bit_count() == 1
        }
        lacking = [attribute for attribute in members(attributes) if attribute not in found]
        searched = self.finder.find([attributes & ~(1 << attribute) for attribute in lacking], 8) if lacking else []
        for attribute, conflicts in zip(lacking, searched, strict=True):
            if told := [conflict for conflict in conflicts if conflict.clause >> attribute & 1]:
                found[attribute] = told[0]
        return dict(sorted(found.items()))

    @property
    def pair_cost(self) -> float:
        """The work of comparing every row with every other, in rows grouped."""
        return math.inf if self.epsilon else self.table.size**2 / 2 * len(self.table.layout.words)

    def learn_all(self) -> None:
        """Takes every clause from one self-join: for small tables with too many reducts to test one by one."""
        from rsql.reducts.differences import minimal_differences

        self.backend.progress("comparing all pairs of rows")
        flags = minimal_differences(self.backend, self.finder.all_differences())
        known = self.clauses
        clauses = hitting.minimal({*map(self.table.layout.nonzero, flags), *(1 << a for a in members(self.keep))})
        self.clauses, self.complete = {clause: known.get(clause) for clause in clauses}, True

    def hitting_sets(self, costs: Sequence[int] | None = None) -> hitting.HittingSets:
        if not self.complete:
            self.clauses = {clause: self.clauses[clause] for clause in hitting.minimal(self.clauses)}
        return hitting.HittingSets(list(self.clauses), costs or [1] * self.width, self.backend.check_time)


def outcome(steps: Iterable[Step]) -> list[int]:
    """The attributes that the steps leave, in the order in which they were added."""
    chosen: list[int] = []
    for step in steps:
        if step.action == "drop":
            chosen.remove(step.attribute)
        else:
            chosen.append(step.attribute)
    return chosen


def opening(search: Search, core: int = 0) -> list[Step]:
    kept = [Step("keep", attribute) for attribute in members(search.keep)]
    return kept + [Step("core", attribute) for attribute in members(core & ~search.keep)]
