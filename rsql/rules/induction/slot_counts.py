"""The query behind hill climbing: for many rules at once, the rows in each slot of each feature.

To choose a feature's condition, one needs the rows that meet all the rule's other conditions, counted by that feature's
slot. A row that fails no condition is such a row for every feature. One that fails exactly one is such a row for that
feature alone, and one that fails more is for none. So one pass over the rows scores every change of one condition.

Rows of the rule's class are its positives, and the others its negatives. A rule is to join a list, so what a row weighs
depends on what the list does with it so far.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsql.coded.table import CodedTable, coded_row
from rsql.queries.steps import steps
from rsql.queries.text import aliased, chained, numbered
from rsql.rules.induction.features import Features, Mask, MaskRule

_FULL = 100  # weights are percentages, since sums of integers are the same on every engine and in any order
_BY_DEFAULT = -1  # as the number of the rule that decides a row
_NO_RULE = -2  # a number that no row's rule has
_BIGINT_BITS = 64


class RowWeights(NamedTuple):
    """The weights of the rows whose being right or wrong a new rule would not change.

    The others always weigh in full: positives that the list gets wrong, and negatives that it gets right.
    """

    positive_by_default: int  # right, but only thanks to the default
    positive_by_rule: int  # already right by a rule
    negative_wrong: int  # already wrong
    counts_covered: int  # 1, or 0 to leave out every row that a rule of the list matches


# For a rule that describes its class, and so would serve under another default too.
WHOLE_CLASS = RowWeights(positive_by_default=_FULL, positive_by_rule=5, negative_wrong=_FULL, counts_covered=1)
# For a rule that corrects the list's errors. Positives that are already right only break ties.
ERRORS = RowWeights(positive_by_default=1, positive_by_rule=1, negative_wrong=_FULL // 2, counts_covered=1)
# For a rule that is tried after all the others, as in sequential covering.
UNCOVERED = RowWeights(positive_by_default=0, positive_by_rule=0, negative_wrong=_FULL // 2, counts_covered=0)


@dataclass
class GrowingRule:
    decision: int
    mask: Mask
    weights: RowWeights
    smoothing: float = 0  # see refinement.py
    replaces: int | None = None  # the number of a rule of the list that this one revises; its rows weigh in full
    fixed_feature: int | None = None  # one whose condition may not change for now

    @property
    def rule(self) -> MaskRule:
        return MaskRule(self.decision, self.mask)


class SlotCounts(NamedTuple):
    """For one rule, features × slots. Features with fewer slots than the widest are padded with 0."""

    positives: NDArray[np.float64]
    negatives: NDArray[np.float64]


class Outcome(NamedTuple):
    """The rows of one class that a list treats alike."""

    decision: int
    by_default: bool
    is_right: bool
    size: int


class ClassifiedRows:
    """One-hot rows, each with the number of the rule that decides it in a list, and whether that is right."""

    def __init__(self, features: Features, rows: CodedTable, rules: Sequence[MaskRule], default: int) -> None:
        self._features, self._backend, self._dialect = features, rows.backend, rows.backend.dialect
        cases = " ".join(f"WHEN {features.matches(rule.mask)} THEN {at}" for at, rule in enumerate(rules))
        deciding_rule = f"CASE {cases} ELSE {_BY_DEFAULT} END" if rules else str(_BY_DEFAULT)
        predictions = {
            "rule_number": [_BY_DEFAULT, *range(len(rules))],
            "predicted": [default, *(rule.decision for rule in rules)],
        }
        classifying = steps(
            decided=f"SELECT coded.*, {deciding_rule} AS deciding_rule FROM {rows.relation} AS coded",
            result=(
                f"SELECT {aliased(coded_row(features.layout))}, deciding_rule, d = predicted AS is_right FROM decided "
                f"JOIN {self._dialect.constants('predictions', predictions)} ON rule_number = deciding_rule"
            ),
        )
        self._relation = self._backend.materialize(classifying, "apply the rules so far to the sample")

    def outcomes(self) -> list[Outcome]:
        counting = (
            f"SELECT d, deciding_rule = {_BY_DEFAULT}, is_right, SUM(w) FROM {self._relation} AS classified "
            "GROUP BY 1, 2, 3 ORDER BY 1, 2, 3"
        )
        found = self._backend.query(counting, "count each class's errors")
        return [Outcome(decision, by_default, is_right, int(size)) for decision, by_default, is_right, size in found]

    def slot_counts(self, rules: Sequence[GrowingRule]) -> list[SlotCounts]:
        layout = self._features.layout
        widths = np.array([field.width for field in layout.fields])
        slots = np.arange(widths.max())
        # The query numbers each bit of each rule's row, so that its result goes into an array with no loop in Python.
        # The padding of the last feature may reach past the last word.
        places_per_rule = len(layout.words) * _BIGINT_BITS + len(slots)
        found = self._backend.query(self._counting(rules, places_per_rule), "score every change to the growing rules")
        places, *sums = np.fromiter(chain.from_iterable(found), np.int64, 3 * len(found)).reshape(-1, 3).T

        first_places = np.array([field.word * _BIGINT_BITS + field.shift for field in layout.fields])
        slot_places, is_slot = first_places[:, None] + slots, slots < widths[:, None]

        def by_slot(weights: NDArray[np.int64]) -> NDArray[np.float64]:
            by_place = np.zeros(len(rules) * places_per_rule)
            by_place[places] = weights
            return by_place.reshape(len(rules), places_per_rule)[:, slot_places] * is_slot / _FULL

        positives, negatives = map(by_slot, sums)
        return list(map(SlotCounts, positives, negatives))

    def _counting(self, rules: Sequence[GrowingRule], places_per_rule: int) -> str:
        """A SELECT of each slot's place, and the weights of its positives and negatives."""
        layout, dialect = self._features.layout, self._dialect
        violations = numbered("violated", self._features.violations())
        violated_word = " ".join(f"WHEN {bits} <> 0 THEN {word}" for word, bits in enumerate(violations))
        # `slot_bit` has one bit set, so one less than it has as many as that bit's position.
        place = f"rule_number * {places_per_rule} + word * {_BIGINT_BITS} + {dialect.bit_count('(slot_bit - 1)')}"
        return steps(
            near_matches=self._near_matches(rules, violations),
            by_feature=(
                f"SELECT rule_number, word, {layout.field_bits()} AS slot_bit, positive, negative FROM near_matches "
                f"CROSS JOIN {layout.attribute_table(list(layout.everything))} WHERE failed = 0 UNION ALL "
                f"SELECT rule_number, CASE {violated_word} END, {dialect.bit_or(*violations)}, positive, negative "
                "FROM near_matches WHERE failed = 1"
            ),
            result=(
                f"SELECT {place}, CAST(SUM(positive) AS BIGINT), CAST(SUM(negative) AS BIGINT) "
                "FROM by_feature GROUP BY rule_number, word, slot_bit"
            ),
        )

    def _near_matches(self, rules: Sequence[GrowingRule], violations: dict[str, str]) -> str:
        """Each row beside each rule of which it fails at most one condition, with its weight for that rule."""
        rule_table = self._features.rule_table(
            [rule.mask for rule in rules],
            rule_number=range(len(rules)),
            predicted=[rule.decision for rule in rules],
            replaces=[_NO_RULE if rule.replaces is None else rule.replaces for rule in rules],
            **{name: [getattr(rule.weights, name) for rule in rules] for name in RowWeights._fields},
        )
        failed = chained("+", [f"CAST({self._dialect.bit_count(bits)} AS INTEGER)" for bits in violations.values()])
        positive = (
            f"CASE WHEN d <> predicted THEN 0 WHEN NOT is_right OR deciding_rule = replaces THEN {_FULL} "
            f"WHEN deciding_rule = {_BY_DEFAULT} THEN positive_by_default ELSE positive_by_rule END"
        )
        negative = (
            f"CASE WHEN d = predicted THEN 0 WHEN is_right OR deciding_rule = replaces THEN {_FULL} "
            "ELSE negative_wrong END"
        )
        return (
            f"SELECT rule_number, {', '.join(self._features.layout.words)}, {failed} AS failed, {aliased(violations)}, "
            f"w * {positive} AS positive, w * {negative} AS negative "
            f"FROM {self._relation} AS classified CROSS JOIN {rule_table} "
            f"WHERE {failed} <= 1 AND (counts_covered = 1 OR deciding_rule = {_BY_DEFAULT})"
        )
