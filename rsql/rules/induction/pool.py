"""The candidate rules of a round, with the counts from which any list of them can be scored.

Rows that have one decision and match the same candidates fare alike under every list. One query counts such groups of
rows, and the selection then needs no other. A candidate's number is its place in the pool.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rsql.coded.layout import Layout
from rsql.coded.table import CodedTable
from rsql.queries.steps import steps
from rsql.queries.text import aliased, numbered
from rsql.rules.induction.chance import (
    ErrorCost,
    bits_of,
    chance_bar,
    confidence_to_beat_guessing,
    deciding_rules,
    log_choices,
    rule_gains,
)
from rsql.rules.induction.features import Features, MaskRule
from rsql.rules.induction.training import RuleLimits
from rsql.rules.models.ranking import precedence


class RulePool:
    def __init__(
        self, features: Features, rows: CodedTable, candidates: Sequence[MaskRule], limits: RuleLimits
    ) -> None:
        """`rows` are one-hot. Those that match no candidate are not counted, so one candidate should match them all."""
        self.candidates = candidates
        self.numbers = {rule: number for number, rule in enumerate(candidates)}

        # For each group, its decision and its weight; and for each candidate, the groups that it matches.
        self.decisions, self.weights, self.matches = _count_groups(features, rows, candidates)
        self.total = self.weights.sum()
        decisions, self._class_numbers = np.unique(self.decisions, return_inverse=True)
        self.class_sizes = dict(zip(decisions.tolist(), np.bincount(self._class_numbers, self.weights), strict=True))
        self.error_cost = ErrorCost.of(self.total, max(self.class_sizes.values()) / self.total, len(decisions))

        # For each candidate, the weight that it gets right in each group that it matches.
        self.right = [
            self.weights[groups] * (self.decisions[groups] == rule.decision)
            for rule, groups in zip(candidates, self.matches, strict=True)
        ]
        self.support = [right.sum() for right in self.right]
        self.matched = [self.weights[groups].sum() for groups in self.matches]
        self._log_choices = [log_choices(features, rule.mask) for rule in candidates]
        self.bits = list(map(bits_of, self._log_choices))

        numbers = range(len(candidates))
        in_order = sorted(numbers, key=lambda number: precedence(int(self.support[number]), int(self.matched[number])))
        self.rank = np.argsort(in_order)  # each candidate's place in the order in which rules are tried
        self.eligible = [number for number in numbers if self._holds_alone(number, limits)]

    def beyond_chance(self, rules: Sequence[MaskRule], default: int) -> list[MaskRule]:
        """A list of candidates, less its weakest rule for as long as one does not beat chance."""
        rules = list(rules)
        while rules:
            numbers = [self.numbers[rule] for rule in rules]
            first, second = deciding_rules([self.matches[number] for number in numbers], len(self.weights))
            predicted = np.array([*(rule.decision for rule in rules), default])
            bars = [chance_bar(self._log_choices[n], sum(map(bool, self.candidates[n].mask))) for n in numbers]
            margins = rule_gains(first, second, predicted, self.decisions, self.weights) - bars
            if margins.min() > 0:
                break
            del rules[int(margins.argmin())]
        return rules

    def _holds_alone(self, number: int, limits: RuleLimits) -> bool:
        """Whether a rule is within the limits and true when read by itself, whatever rules come before it."""
        (decision, mask), groups, support = self.candidates[number], self.matches[number], self.support[number]
        if not any(mask) or support < limits.min_support:
            return False
        class_share = self.class_sizes.get(decision, 0) / self.total
        least_confidence = max(limits.min_confidence, confidence_to_beat_guessing(class_share))
        largest_class_matched = np.bincount(self._class_numbers[groups], self.weights[groups]).max(initial=1)
        return bool(support >= least_confidence * self.matched[number] and support >= largest_class_matched)


def _count_groups(
    features: Features, rows: CodedTable, candidates: Sequence[MaskRule]
) -> tuple[NDArray[np.int64], NDArray[np.float64], list[NDArray[np.intp]]]:
    dialect = rows.backend.dialect
    # The candidates that a row matches are packed like codes, with one bit for each.
    flags = Layout([1] * len(candidates), dialect)
    rule_table = features.rule_table(
        [rule.mask for rule in candidates],
        flag_word=[field.word for field in flags.fields],
        flag=[field.mask for field in flags.fields],
    )
    sums = (f"CAST(SUM(CASE WHEN flag_word = {at} THEN flag ELSE 0 END) AS BIGINT)" for at in range(len(flags.words)))
    matched = numbered("matched", sums)
    counting = steps(
        flagged=(
            f"SELECT d, w, {aliased(matched)} FROM {rows.relation} AS coded CROSS JOIN {rule_table} "
            f"WHERE {dialect.bit_or(*features.violations())} = 0 GROUP BY {', '.join(features.layout.words)}, d, w"
        ),
        result=f"SELECT d, CAST(SUM(w) AS BIGINT), {', '.join(matched)} FROM flagged GROUP BY d, {', '.join(matched)}",
    )
    groups = np.array(rows.backend.query(counting, "count the rows by the rules that they match"), dtype=np.int64)
    decisions, weights, *words = np.ascontiguousarray(groups.T)
    return decisions, weights.astype(float), [np.flatnonzero(words[field.word] & field.mask) for field in flags.fields]
