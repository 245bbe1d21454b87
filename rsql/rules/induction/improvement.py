"""Improves a list by small changes, each scored exactly on the cells of the whole table.

Each rule in turn takes the best change to one of its conditions, for as long as that shortens the description (see
chance.py), and then moves up the list if that saves errors. A condition or a rule that does not beat chance, given all
the others, is dropped. So a rule that only patched a misplaced threshold goes once that threshold has settled.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from rsql.rules.induction.cells import Box, BoxList, BoxRule, Cells, Flags, Partition, with_mask
from rsql.rules.induction.chance import Prices, bits_of, chance_bar, condition_bar, deciding_rules, rule_gains
from rsql.rules.induction.drafts import Move
from rsql.rules.induction.training import RuleLimits
from rsql.rules.models.ranking import precedence
from rsql.sampling.likelihood_ratio import CHANCE_MARGIN, Array, binomial_gain

_MOST_PASSES = 6  # a change to one rule can call for changes to others, but these die out quickly
_ROUNDING = 1e-9  # bits; a smaller saving may be an error of rounding


class Improver:
    def __init__(self, cells: Cells, prices: Prices, limits: RuleLimits, strictness: float) -> None:
        """A rule or a condition stays if it passes this share of its bar."""
        self._cells, self._prices, self._limits, self._strictness = cells, prices, limits, strictness

    def improved(self, rules: BoxList, moves: Sequence[Move] = ()) -> BoxList:
        """Each of the `moves` is made first, unless it adds more errors than the slack."""
        if moves:
            rules = self._revised(rules, moves)
        for _ in range(_MOST_PASSES):
            before, rules = rules, self._pruned(self._promoted(self._revised(rules)))
            if rules == before:
                break
        return rules

    def _revised(self, rules: BoxList, moves: Sequence[Move] = ()) -> BoxList:
        cells, revised = self._cells, []
        fallbacks = [np.full(len(cells.weights), rules.default)]
        for box, decision in reversed(rules.rules[1:]):
            fallbacks.append(np.where(cells.matches(box), decision, fallbacks[-1]))
        reaches = np.ones(len(cells.weights), bool)
        for at, (box, decision) in enumerate(rules.rules):
            stakes = _Stakes(cells, self._prices, decision, reaches, fallbacks.pop())
            if moves:
                box = stakes.after_moves(box, (move for move in moves if move.branch == at))
            else:
                box = stakes.without_chance_conditions(stakes.climbed(box, self._limits.max_length), self._strictness)
            if moves or stakes.saved_bits(box) > 0:
                revised.append(BoxRule(box, decision))
                reaches &= ~cells.matches(box)
        return BoxList(tuple(revised), rules.default)

    def _promoted(self, rules: BoxList) -> BoxList:
        cells, listed = self._cells, list(rules.rules)
        matches = [np.flatnonzero(cells.matches(rule.box)) for rule in listed]
        for at in range(1, len(listed)):
            groups = matches[at]
            first = deciding_rules(matches[: at + 1], len(cells.weights))[0][groups]
            actual, predicted = cells.decisions[groups], np.array([rule.decision for rule in listed])[first]
            gains = cells.weights[groups] * ((actual == listed[at].decision).astype(int) - (actual == predicted))
            by_places_risen = np.cumsum(np.bincount(first, gains, minlength=at + 1)[::-1])
            if by_places_risen.max() > self._prices.slack:
                place = at - int(by_places_risen.argmax())
                listed.insert(place, listed.pop(at))
                matches.insert(place, matches.pop(at))
        return BoxList(tuple(listed), rules.default)

    def _pruned(self, rules: BoxList) -> BoxList:
        """Drops the weakest rule, until each is within the limits, saves errors and beats chance."""
        cells, listed = self._cells, list(rules.rules)
        matches = [np.flatnonzero(cells.matches(rule.box)) for rule in listed]
        bars = [self._strictness * chance_bar(cells.log_choices(box), len(cells.tested(box))) for box, _ in listed]
        while True:
            first, second = deciding_rules(matches, len(cells.weights))
            default = self._commonest(first == len(listed), rules.default)
            decisions = np.array([*(rule.decision for rule in listed), default])
            right, right_without = (cells.weights * (cells.decisions == decisions[each]) for each in (first, second))
            saved = np.bincount(first, right - right_without, minlength=len(decisions))
            margins = rule_gains(first, second, decisions, cells.decisions, cells.weights) - bars
            for at, rule in enumerate(listed):
                if saved[at] <= 0 or not self._is_allowed(rule, matches[at], first[matches[at]] == at):
                    margins[at] = -np.inf
            if not listed or margins.min() > 0:
                return BoxList(tuple(listed), default)
            weakest = len(listed) - 1 - int(margins[::-1].argmin())
            del listed[weakest], matches[weakest], bars[weakest]

    def _commonest(self, groups: Flags, preferred: int) -> int:
        classes, numbers = np.unique(self._cells.decisions[groups], return_inverse=True)
        sizes = dict(zip(classes.tolist(), np.bincount(numbers, self._cells.weights[groups]), strict=True))
        return max([preferred, *sizes], key=lambda decision: sizes.get(decision, 0))

    def _is_allowed(self, rule: BoxRule, matched: NDArray[np.intp], is_decided: Flags) -> bool:
        """The limits hold both for the rows that a rule matches and for those that it decides."""
        counts = (self._counts(rule, groups) for groups in (matched, matched[is_decided]))
        length = len(self._cells.tested(rule.box))
        return 0 < length <= self._limits.max_length and all(self._limits.allow(*each) for each in counts)

    def _counts(self, rule: BoxRule, groups: NDArray[np.intp]) -> tuple[int, int]:
        weights = self._cells.weights[groups]
        return int(weights @ (self._cells.decisions[groups] == rule.decision)), int(weights.sum())

    def in_usual_order(self, rules: BoxList) -> BoxList:
        """By confidence and then support, as far as that changes no prediction."""
        cells, waiting, ordered = self._cells, list(rules.rules), []
        matches = {rule: np.flatnonzero(cells.matches(rule.box)) for rule in waiting}
        predicted, is_taken = cells.predictions(rules), np.zeros(len(cells.weights), bool)
        while waiting:
            can_go_next = (rule for rule in waiting if (is_taken | (predicted == rule.decision))[matches[rule]].all())
            best = min(can_go_next, key=lambda rule: precedence(*self._counts(rule, matches[rule])))
            ordered.append(best)
            waiting.remove(best)
            is_taken[matches[best]] = True
        reordered = BoxList(tuple(ordered), rules.default)
        # The rules now decide other rows, which may put one outside the limits.
        return reordered if self._pruned(reordered) == reordered else rules


class _Stakes:
    """The groups whose prediction one rule can change: they reach it, and the later rules say otherwise."""

    def __init__(
        self, cells: Cells, prices: Prices, decision: int, reaches: Flags, fallback: NDArray[np.int64]
    ) -> None:
        self._cells, self._prices = cells, prices
        groups = np.flatnonzero(reaches & (fallback != decision))
        self._parts, self._rows = [parts[groups] for parts in cells.parts], cells.weights[groups]
        self._cases = self._rows * (cells.decisions[groups] == decision)
        self._gains = self._cases - self._rows * (cells.decisions[groups] == fallback[groups])

    def _failures(self, box: Box) -> dict[int, Flags]:
        return {at: ~self._cells.allowed(at, box[at])[self._parts[at]] for at in self._cells.tested(box)}

    def _saved_errors(self, box: Box) -> float:
        return float(self._gains @ (sum(self._failures(box).values(), np.zeros(len(self._rows), np.int8)) == 0))

    def saved_bits(self, box: Box) -> float:
        return self._saved_errors(box) * self._prices.per_error - bits_of(self._cells.log_choices(box))

    def _sums(self, box: Box, places: Iterable[int]) -> Iterator[tuple[int, Array]]:
        """For each partition, the gains, cases and rows in each part, among the groups that meet the other masks."""
        failures = self._failures(box)
        failed = sum(failures.values(), np.zeros(len(self._rows), np.int8))
        matched = np.flatnonzero(failed == 0)
        for at in places:
            groups = np.flatnonzero(failed == failures[at]) if at in failures else matched
            parts, size = self._parts[at][groups], self._cells.partitions[at].size
            yield at, np.array([np.bincount(parts, of[groups], size) for of in (self._gains, self._cases, self._rows)])

    def after_moves(self, box: Box, moves: Iterable[Move]) -> Box:
        for _, new in moves:
            old = self._cells.draft(BoxList((BoxRule(box, 0),), 0)).conditions
            changed = self._cells.box([new if each[:2] == new[:2] else each for each in old])
            if all(changed) and self._saved_errors(changed) >= self._saved_errors(box) - self._prices.slack:
                box = changed
        return box

    def climbed(self, box: Box, max_length: int) -> Box:
        while True:
            tested = self._cells.tested(box)
            places = range(len(box)) if len(tested) < max_length else tested
            changes = [change for at, sums in self._sums(box, places) for change in self._changes(at, box[at], sums)]
            if not changes:
                return box
            _, at, mask = max(changes)
            box = with_mask(box, at, mask)

    def _changes(self, at: int, current: int, sums: Array) -> Iterator[tuple[float, int, int]]:
        """The masks that are better than the current one: the bits saved, the partition and the mask."""
        partition, (per_error, slack) = self._cells.partitions[at], self._prices
        gain, choices = sums[0] @ self._cells.allowed(at, current), partition.log_choices(current)
        if current == partition.everything and sums[0].min() >= 0:
            return
        for mask in _masks_to_try(partition, current, sums[0]):
            saved_errors = sums[0] @ self._cells.allowed(at, mask) - gain
            added_choices = partition.log_choices(mask) - choices
            saved_bits = saved_errors * per_error - (bits_of(choices + added_choices) - bits_of(choices))
            if saved_bits < _ROUNDING or (added_choices >= 0 and saved_errors <= slack):
                continue
            is_added_condition = added_choices > 0 and mask & current == mask
            if not is_added_condition or self._evidence(at, mask, current, sums) > added_choices + CHANCE_MARGIN:
                yield saved_bits, at, mask

    def _evidence(self, at: int, narrow: int, wide: int, sums: Array) -> float:
        """In nats, that the rows of a narrow mask have another rate of cases than the other rows of a wide one."""
        inside, around = (sums[1:] @ self._cells.allowed(at, mask) for mask in (narrow, wide))
        return float(binomial_gain(*inside, *around))

    def without_chance_conditions(self, box: Box, strictness: float) -> Box:
        partitions = self._cells.partitions
        while True:
            margins = [
                (self._evidence(at, box[at], mask, sums) - strictness * bar, at, mask)
                for at, sums in self._sums(box, self._cells.tested(box))
                for choices in [partitions[at].log_choices]
                for mask in partitions[at].looser(box[at])
                for bar in [condition_bar(choices(box[at]) - choices(mask))]
            ]
            margin, at, mask = min(margins, default=(math.inf, 0, 0))
            if margin > 0:
                return box
            box = with_mask(box, at, mask)


def _masks_to_try(partition: Partition, current: int, gains: Array) -> list[int]:
    """The best mask of each form, and those that differ little from the current one."""
    masks = [partition.present, partition.everything - partition.present, *partition.looser(current)]
    if partition.column.is_ordered:
        totals = np.cumsum(gains) - gains[0]  # of the parts from 1 up to each
        last = int((totals[1:] - np.minimum.accumulate(totals[:-1])).argmax()) + 1
        masks += [
            partition.span(1, int(totals[1:].argmax()) + 1),
            partition.span(int(totals[:-1].argmin()) + 1, partition.size - 1),
            partition.span(int(totals[:last].argmin()) + 1, last),
        ]
    if partition.column.takes_sets:
        masks += [sum(1 << part for part in np.flatnonzero(wanted).tolist()) for wanted in (gains > 0, gains >= 0)]
        masks += [current ^ 1 << part for part in range(partition.size)]
    return [mask for mask in dict.fromkeys(mask & partition.everything for mask in masks) if mask and mask != current]
