"""Grzymala-Busse's LEM2: for each class, a minimal set of minimal rules that cover its concept.

A class's concept is its lower approximation or, for possible rules, its upper. The goal is the part of the concept that
no rule covers yet. While there is a goal:

1. Grow a rule. Add the attribute-value pair that keeps most of the goal, until the rule matches nothing outside the
   concept.
2. Drop the pairs that the rule can do without.
3. Take the rows that it matches out of the goal.

Last, drop each rule whose rows the others cover. The classes do not affect each other, so each query serves them all.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rsql.coded.attribute_sets import EMPTY, AttributeSet
from rsql.coded.table import CodedTable
from rsql.errors import require
from rsql.queries.steps import steps
from rsql.queries.text import aliased, chained, equal, numbered, prefixed
from rsql.rules.induction.patterns import Pattern, matching

# Every row is stored once for each class, and is read again for each condition of each rule.
MAX_ROWS_TIMES_CLASSES = 2_000_000
# Each round stores a new goal, and PostgreSQL frees temporary tables last in, first out. So after this many rounds all
# are freed, and the goal is worked out again from the concept.
_ROUNDS_PER_SCOPE = 50


class _Pair(NamedTuple):
    attribute: int
    bits: int  # the value's code, in place in its word


_OUTSIDE = _Pair(-1, 0)  # no pair; among the counts of pairs, it marks the rows outside the concept


def lem2(table: CodedTable, classes: Sequence[int], upper: bool) -> list[Pattern]:
    require(
        table.size * len(classes) <= MAX_ROWS_TIMES_CLASSES,
        f"LEM2 takes at most {MAX_ROWS_TIMES_CLASSES:,} distinct rows x classes; use --method auto",
    )
    return _Covering(table, classes, upper).rules()


class _Covering:
    """Its relations `_concept`, `_outside` and each goal have a row (class, k0, k1…, w) for each class and block."""

    def __init__(self, table: CodedTable, classes: Sequence[int], upper: bool) -> None:
        self._backend, self._layout, self._dialect = table.backend, table.layout, table.backend.dialect
        self._block = ["class", *table.layout.words]
        self._concept, self._outside = self._approximate(table, classes, upper)
        self._pair_sizes: dict[_Pair, int] = {}  # in the whole table
        if table.width:
            counting = self._pair_counts(f"(SELECT 0 AS class, coded.* FROM {table.relation} AS coded)", "TRUE")
            for _, attribute, bits, size in self._backend.query(counting, "count each value of each column"):
                self._pair_sizes[_Pair(attribute, bits)] = int(size)

    def _approximate(self, table: CodedTable, classes: Sequence[int], upper: bool) -> tuple[str, str]:
        """The blocks inside each class's concept, and those outside it."""
        block = ", ".join(self._block)
        # A block is in the upper approximation if any of its rows has the class, and in the lower if all have.
        inside = f"{'MAX' if upper else 'MIN'}(CASE WHEN d = class THEN 1 ELSE 0 END)"
        blocks = self._backend.materialize(
            f"SELECT {block}, CAST(SUM(w) AS BIGINT) AS w, {inside} AS inside FROM {table.relation} AS coded "
            f"CROSS JOIN {self._dialect.constants('classes', {'class': classes})} GROUP BY {block}",
            "approximate each class",
        )
        select = f"SELECT {block}, w FROM {blocks} AS blocks"
        return (
            self._backend.materialize(f"{select} WHERE inside = 1", "keep the rows inside each approximation"),
            self._backend.materialize(f"{select} WHERE inside = 0", "keep the rows outside each approximation"),
        )

    def rules(self) -> list[Pattern]:
        listing = f"SELECT DISTINCT class FROM {self._concept} AS concept ORDER BY class"
        classes = [decision for (decision,) in self._backend.query(listing, "find the classes with rows to cover")]
        if not self._layout.fields:
            return [self._pattern(decision, []) for decision in classes]
        rules: list[Pattern] = []
        while classes:
            with self._backend.scope():
                goal = self._goal_after(rules)
                for _ in range(_ROUNDS_PER_SCOPE):
                    grown = self._grow(goal, classes)
                    classes = list(grown)
                    if not classes:
                        break
                    minimal = self._minimize(grown)
                    rules += minimal
                    self._backend.progress(f"rules found: {len(rules):,}")
                    goal = self._next_goal(goal, minimal)
        return self._without_redundant(sorted(rules, key=lambda rule: rule.decision))

    # Rules and pairs in SQL.

    def _pattern(self, decision: int, pairs: Iterable[_Pair]) -> Pattern:
        attributes, key = EMPTY, [0] * len(self._layout.words)
        for attribute, bits in pairs:
            attributes = attributes.plus(attribute)
            key[self._layout.fields[attribute].word] |= bits
        return Pattern(attributes, tuple(key), decision)

    def _matches_any(self, patterns: Iterable[Pattern]) -> str:
        """Whether a row matches one of the patterns for its class."""

        def matches(pattern: Pattern) -> str:
            words = zip(self._layout.words, self._layout.masks(pattern.attributes), pattern.key, strict=True)
            tests = [f"{self._dialect.bit_and(word, mask)} = {key}" for word, mask, key in words if mask]
            return " AND ".join([f"class = {pattern.decision}", *tests])

        return chained("OR", [matches(pattern) for pattern in patterns])

    def _pair_counts(self, rows: str, where: str) -> str:
        """A SELECT of the weight of each pair, for each class."""
        layout = self._layout
        return (
            f"SELECT class, attribute, {layout.field_bits()} AS bits, SUM(w) AS size FROM {rows} AS blocks "
            f"CROSS JOIN {layout.attribute_table(list(layout.everything))} WHERE {where} GROUP BY 1, 2, 3"
        )

    # Step 1.

    def _grow(self, goal: str, classes: Sequence[int]) -> dict[int, list[_Pair]]:
        """For each class that still has a goal, pairs that match some of it and nothing outside the concept."""
        chosen: dict[int, list[_Pair]] = {decision: [] for decision in classes}
        growing = list(classes)
        while growing:
            counts = self._count_matches(goal, [self._pattern(decision, chosen[decision]) for decision in growing])
            still_growing = []
            for decision in growing:
                matches_outside = counts[decision].pop(_OUTSIDE, 0)
                if not counts[decision]:  # its goal is empty
                    del chosen[decision]
                elif matches_outside and self._add_best_pairs(chosen[decision], counts[decision]):
                    still_growing.append(decision)
            growing = still_growing
        return chosen

    def _count_matches(self, goal: str, patterns: Sequence[Pattern]) -> dict[int, dict[_Pair, int]]:
        """For each pattern's class, the weight of each pair in the goal's rows that match; and `_OUTSIDE`, if any."""
        matches = self._matches_any(patterns)
        outside = (
            f"SELECT class, {_OUTSIDE.attribute}, {_OUTSIDE.bits}, COUNT(*) FROM {self._outside} AS blocks "
            f"WHERE {matches} GROUP BY class"
        )
        counting = f"{self._pair_counts(goal, matches)} UNION ALL {outside}"
        counts: dict[int, dict[_Pair, int]] = defaultdict(dict)
        for decision, attribute, bits, size in self._backend.query(counting, "score each next condition of the rules"):
            counts[decision][_Pair(attribute, bits)] = size
        return counts

    def _add_best_pairs(self, chosen: list[_Pair], counts: Mapping[_Pair, int]) -> bool:
        """Adds the pair that keeps most of the goal; on a tie the one rarer in the table, and then the earlier.

        A pair that keeps all of it leaves the counts true, so the next is added too, with no query. That may add more
        than the rule needs. Returns False if the pairs ran out, which leaves the rule matching one block.
        """
        # Each row has one value of any attribute, such as the first.
        matched_goal = sum(size for pair, size in counts.items() if pair.attribute == 0)
        for pair in sorted(counts.keys() - chosen, key=lambda pair: (-counts[pair], self._pair_sizes[pair], pair)):
            chosen.append(pair)
            if counts[pair] < matched_goal:
                return True
        return False

    # Step 2.

    def _minimize(self, grown: Mapping[int, Sequence[_Pair]]) -> list[Pattern]:
        clauses = self._clauses([self._pattern(decision, pairs) for decision, pairs in grown.items()])
        minimal = []
        for decision, pairs in grown.items():
            needed = _needed([pair.attribute for pair in pairs], clauses[decision])
            minimal.append(self._pattern(decision, (pair for pair in pairs if pair.attribute in needed)))
        return minimal

    def _clauses(self, patterns: Sequence[Pattern]) -> dict[int, list[AttributeSet]]:
        """For each pattern's class, the sets of its attributes on which the rows outside the concept differ from it."""
        layout = self._layout
        cases: list[list[str]] = [[] for _ in layout.words]
        for attributes, key, decision in patterns:
            differences = layout.differences(layout.words, list(map(str, key)))
            for own_cases, bits, mask in zip(cases, differences, layout.masks(attributes), strict=True):
                own_cases.append(f"WHEN {decision} THEN {self._dialect.bit_and(bits, mask)}")
        differing = numbered("x", (f"CASE class {' '.join(own_cases)} END" for own_cases in cases))
        flags = ", ".join(layout.nonzero_flags(word, bits) for word, bits in enumerate(differing))
        classes = ", ".join(str(pattern.decision) for pattern in patterns)
        listing = steps(
            compared=f"SELECT class, {aliased(differing)} FROM {self._outside} AS blocks WHERE class IN ({classes})",
            result=f"SELECT DISTINCT class, {flags} FROM compared",
        )
        clauses = defaultdict(list)
        for decision, *words in self._backend.query(listing, "find the conditions that keep other rows out"):
            clauses[decision].append(layout.nonzero(words))
        return clauses

    # Step 3.

    def _next_goal(self, goal: str, new_rules: Sequence[Pattern]) -> str:
        """The goal without the rows of a few rules. The old one is dropped."""
        uncovered = f"SELECT * FROM {goal} AS blocks WHERE NOT {self._matches_any(new_rules)}"
        smaller = self._backend.materialize(uncovered, "keep the rows that the new rules do not cover")
        self._backend.drop(goal)
        return smaller

    def _goal_after(self, rules: Sequence[Pattern]) -> str:
        """The concept without the rows of any number of rules."""
        uncovered = f"SELECT * FROM {self._concept} AS concept"
        if rules:
            same_block = equal(prefixed("matched", self._block), prefixed("concept", self._block))
            uncovered += (
                f" WHERE NOT EXISTS (SELECT 1 FROM ({matching(self._layout, self._concept, rules)}) AS matched "
                f"WHERE matched.class = predicted AND {same_block})"
            )
        return self._backend.materialize(uncovered, "keep the rows that no rule covers")

    def _without_redundant(self, rules: list[Pattern]) -> list[Pattern]:
        """Drops, in order, each rule whose rows the remaining others cover."""
        if not rules:
            return rules
        listing = steps(
            matched=matching(self._layout, self._concept, rules),
            result=(
                "SELECT DISTINCT ARRAY_AGG(pattern) FROM matched WHERE class = predicted "
                f"GROUP BY {', '.join(self._block)}"
            ),
        )
        # A cover is the rules that match some block. All its rules share one set, so that each sees the others go.
        covers_with = defaultdict(list)
        for (numbers,) in self._backend.query(listing, "find the rules that cover the same rows"):
            cover = set(numbers)
            for number in cover:
                covers_with[number].append(cover)
        kept = []
        for number, rule in enumerate(rules):
            if any(len(cover) == 1 for cover in covers_with[number]):
                kept.append(rule)
            else:
                for cover in covers_with[number]:
                    cover.remove(number)
        return kept


def _needed(order: Sequence[int], clauses: Sequence[AttributeSet]) -> AttributeSet:
    """A minimal set of a rule's attributes that has one of every clause, and so keeps out every row outside.

    As LEM2 has it: the attributes in `order` up to where they first suffice, less those that can then go, in order.
    """
    needed, unmet = EMPTY, clauses
    for attribute in order:
        if not unmet:
            break
        needed = needed.plus(attribute)
        unmet = [clause for clause in unmet if attribute not in clause]
    for attribute in order:
        others = needed.minus(attribute)
        # On the bits, since there can be a clause for every row.
        if attribute in needed and all(clause.bits & others.bits for clause in clauses):
            needed = others
    return needed
