"""The whole table, grouped by all that some conditions can tell apart.

The conditions divide each column into parts: the intervals between their thresholds, or the sets of values that they
all treat alike. Rows in the same part of every column are a cell, and one query counts the classes in each cell. Any
list whose conditions are sets of those parts can then be scored exactly, with no further query.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsql.coded.attribute_sets import set_bits
from rsql.coded.layout import Layout
from rsql.prepare.bins import threshold
from rsql.queries.steps import steps
from rsql.queries.text import aliased, pick
from rsql.rules.induction.drafts import Branch, Draft, ListColumn, ListTable, listing
from rsql.rules.models.rule import Condition

_MOST_GROUPS = 100_000  # of a cell and a class; every change that is tried in Python reads them all
_MISSING = 1  # the mask of part 0

Box = tuple[int, ...]  # for each partition, a mask of the parts that a rule allows
Flags = NDArray[np.bool_]


class BoxRule(NamedTuple):
    box: Box
    decision: int


class BoxList(NamedTuple):
    rules: tuple[BoxRule, ...]
    default: int


class Partition:
    """The parts of one column. Part 0 is missing. An ordered column's others are intervals, in rising order."""

    def __init__(self, column: ListColumn, conditions: Iterable[Condition]) -> None:
        self.column, conditions = column, list(conditions)
        sets = [{code for code in each.value if code} for each in conditions if isinstance(each.value, tuple)]
        self._cuts: list[Any] = []
        self._codes: list[Sequence[int]] = []  # of each part after missing, where they are codes
        beyond = column.book.size + 1
        if column.is_ordered:
            cuts = {each.value for each in conditions if not isinstance(each.value, tuple)}
            cuts |= {cut for codes in sets for code in codes for cut in (code, code + 1)}
            self._cuts = sorted(cuts if column.is_free else cuts - {1, beyond})
            if not column.is_free:
                self._codes = list(map(range, [1, *self._cuts], [*self._cuts, beyond]))
        else:
            alike = defaultdict(list)
            for code in range(1, beyond) if column.has_few_codes else sorted(set().union(*sets)):
                alike[tuple(code in codes for codes in sets)].append(code)
            # Of many codes, those that no condition names are a last part, which has no listing.
            self._codes = [*alike.values(), *([] if column.has_few_codes else [[]])]
        self.size = 1 + (len(self._cuts) + 1 if column.is_ordered else len(self._codes))
        self.present = (1 << self.size) - 1 - _MISSING
        self.everything = self.present | column.has_missing

    def sql(self, table: ListTable) -> str:
        value, dialect = table.aliases[self.column.name], table.rows.dialect
        if self.column.is_ordered:
            bounds = [threshold(cut, self.column.kind, dialect) for cut in self._cuts]
            part = pick(value, bounds, [str(part) for part in range(1, self.size)])
        else:
            tests = [f"{value} IN ({', '.join(map(str, codes))})" for codes in self._codes[:-1]]
            part = table.first_of(tests, range(1, self.size - 1), self.size - 1)
        return f"CASE WHEN {value} IS NULL THEN 0 ELSE {part} END"

    def span(self, first: int, last: int) -> int:
        return (1 << last + 1) - (1 << first)

    def ends(self, mask: int) -> tuple[int, int] | None:
        """The first and last part, if the mask is a range."""
        first, last = (mask & -mask).bit_length() - 1, mask.bit_length() - 1
        return (first, last) if self.column.is_ordered and first > 0 and mask == self.span(first, last) else None

    def mask(self, condition: Condition) -> int:
        if condition.operator in ("<", ">="):
            if not self.column.is_free and not 1 < condition.value <= self.column.book.size:
                below = 0 if condition.value <= 1 else self.present
            else:
                below = self.span(1, bisect_left(self._cuts, condition.value) + 1)
            return below if condition.operator == "<" else self.present - below
        listed = set(condition.value)
        parts = sum(1 << part for part, codes in enumerate(self._codes, 1) if codes and codes[0] in listed)
        parts |= None in listed
        return self.everything & (parts if condition.operator == "in" else ~parts)

    def conditions(self, mask: int) -> list[Condition]:
        name = self.column.name
        if mask == self.everything:
            return []
        if mask in (_MISSING, self.present):
            return [listing(name, [0], wanted=mask == _MISSING)]
        if ends := self.ends(mask):
            first, last = ends
            low = [Condition(name, ">=", self._cuts[first - 2])] if first > 1 else []
            return low + ([Condition(name, "<", self._cuts[last - 1])] if last < self.size - 1 else [])
        return [listing(name, *self._listed(mask))]

    def _listed(self, mask: int) -> tuple[list[int], bool]:
        """The codes that name a set of parts, and whether they are those in it."""
        wanted = not mask >> (self.size - 1)  # the last part may have no listing
        parts = set_bits(mask if wanted else self.everything - mask)
        return [code for part in parts for code in (self._codes[part - 1] if part else [0])], wanted

    def log_choices(self, mask: int) -> float:
        """The logarithm of how many conditions like this one there are, on all columns together."""
        if mask == self.everything:
            return 0
        column, values = self.column, max(self.column.book.size, 2)
        if mask in (_MISSING, self.present):
            return column.log_columns + math.log(2)
        if ends := self.ends(mask):
            first, last = ends
            is_one_value = first == last and not column.is_free and len(self._codes[first - 1]) == 1
            bounds = 1 if is_one_value else (first > 1) + (last < self.size - 1)
            return column.log_columns + bounds * math.log(values)
        listed = min(len(self._listed(mask)[0]), values - 1)
        # A set of ordered values is a range's worth of choices dearer, so that a range is preferred where it will do.
        return column.log_columns + math.log(math.comb(values, listed)) + column.is_ordered * math.log(values)

    def looser(self, mask: int) -> list[int]:
        """The mask without its condition, and a range without either of its bounds."""
        if mask == self.everything:
            return []
        first, last = self.ends(mask) or (1, self.size - 1)
        is_between = first > 1 and last < self.size - 1
        return [self.everything, *([self.span(1, last), self.span(first, self.size - 1)] if is_between else [])]


class Cells:
    """A group is the rows of one cell and one class."""

    def __init__(self, partitions: Sequence[Partition], layout: Layout, groups: NDArray[np.int64]) -> None:
        self.partitions = partitions
        self.everything: Box = tuple(partition.everything for partition in partitions)
        # In a fixed order, so that the answer is the same on every engine.
        *words, self.decisions, weights = np.ascontiguousarray(groups[np.lexsort(groups.T[::-1])].T)
        self.weights = weights.astype(float)
        self.parts = [(words[field.word] & field.mask) >> field.shift for field in layout.fields]
        starts_cell = np.any([np.diff(word, prepend=-1) != 0 for word in words], axis=0)
        self.cell_numbers = np.cumsum(starts_cell) - 1

    @classmethod
    def count(cls, table: ListTable, conditions: Sequence[Condition]) -> "Cells | None":
        """None if there are too many."""
        names = {condition.attribute for condition in conditions}
        partitions = [
            Partition(column, (each for each in conditions if each.attribute == name))
            for name, column in table.columns.items()
            if name in names
        ]
        layout = Layout(((partition.size - 1).bit_length() for partition in partitions), table.rows.dialect)
        keys = ", ".join([*layout.words, "d"])
        counting = steps(
            tested=table.select(conditions),
            placed=f"SELECT {aliased(layout.pack([each.sql(table) for each in partitions]))}, d, w FROM tested",
            result=f"SELECT {keys}, CAST(SUM(w) AS BIGINT) FROM placed GROUP BY {keys} LIMIT {_MOST_GROUPS + 1}",
        )
        found = table.backend.query(counting, "count the rows by the conditions that they meet")
        if len(found) > _MOST_GROUPS:
            return None
        return cls(partitions, layout, np.fromiter(chain.from_iterable(found), np.int64).reshape(len(found), -1))

    def box(self, conditions: Sequence[Condition]) -> Box:
        masks = list(self.everything)
        for at, partition in enumerate(self.partitions):
            for condition in conditions:
                if condition.attribute == partition.column.name:
                    masks[at] &= partition.mask(condition)
        return tuple(masks)

    def boxes(self, draft: Draft) -> BoxList:
        return BoxList(
            tuple(BoxRule(self.box(each.conditions), each.decision) for each in draft.branches), draft.default
        )

    def draft(self, rules: BoxList) -> Draft:
        def branch(box: Box, decision: int) -> Branch:
            return Branch(tuple(chain.from_iterable(map(Partition.conditions, self.partitions, box))), decision)

        return Draft(tuple(branch(*rule) for rule in rules.rules), rules.default)

    def tested(self, box: Box) -> list[int]:
        """The partitions on which a box has a condition."""
        return [at for at, mask in enumerate(box) if mask != self.everything[at]]

    def allowed(self, at: int, mask: int) -> Flags:
        """For each part of a partition, whether it is in the mask."""
        return np.array([mask >> part & 1 for part in range(self.partitions[at].size)], bool)

    def matches(self, box: Box) -> Flags:
        matched = np.ones(len(self.weights), bool)
        for at in self.tested(box):
            matched &= self.allowed(at, box[at])[self.parts[at]]
        return matched

    def predictions(self, rules: BoxList) -> NDArray[np.int64]:
        predicted = np.full(len(self.weights), rules.default)
        for box, decision in reversed(rules.rules):
            predicted[self.matches(box)] = decision
        return predicted

    def errors(self, rules: BoxList) -> float:
        return float(self.weights @ (self.predictions(rules) != self.decisions))

    def log_choices(self, box: Box) -> float:
        return sum(self.partitions[at].log_choices(box[at]) for at in self.tested(box))


def with_mask(box: Box, at: int, mask: int) -> Box:
    return (*box[:at], mask, *box[at + 1 :])
