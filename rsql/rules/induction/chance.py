"""What keeps chance patterns out of a list. Among many rules, some always seem to help.

The main test is minimum description length. Imagine sending the decisions to someone who has the conditions: first the
rules, then the rows that they get wrong. A rule is worth having if it saves more bits in errors than it takes to send.
A rule from a larger family takes more bits, which allows for how many were there to be tried.

Two smaller tests come before it. A rule must beat guessing, whatever other rules do; and a set of many values must tell
more than it takes to name.

Counting errors is too kind where the outcome is mostly noise, since chance alone then saves many. So a last test is by
likelihood: a rule's rows must differ from those that they would otherwise go with, by more than the best of all such
rules would by chance (Bonferroni's correction).
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rsql.rules.induction.features import Feature, Features, Mask
from rsql.sampling.likelihood_ratio import CHANCE_MARGIN, binomial_gain

# Many masks match the same rows, so a rule can be sent in fewer bits than a listing of its conditions takes.
# C4.5 and RIPPER discount their rules for the same reason.
_REDUNDANCY_DISCOUNT = 0.65
_BITS_PER_RULE = 2  # besides its conditions, a rule has a decision and an end
# A rule's error rate may be at most this share of the error rate of guessing its decision for every row.
# At 1, a rule that matches rows at random would pass half of the time.
_SHARE_OF_GUESSING_ERRORS = 0.9
_TINY = 1e-9  # stands for 0 in a logarithm


def condition_bits(features: Features, mask: Mask) -> float:
    """The bits that list a rule's conditions: for each, which feature, and which of its slots."""
    total = 0.0
    for feature, forbidden in zip(features, mask, strict=True):
        if forbidden:
            total += math.log2(len(features)) + _slot_bits(feature, forbidden)
    return total


def _slot_bits(feature: Feature, forbidden: int) -> float:
    """The first slot, which is usually missing, is not counted. No condition takes less than one bit."""
    forbidden_values, values = forbidden >> 1, max(feature.width - 1, 2)
    if feature.ordered:
        has_lower_bound, has_upper_bound = forbidden_values & 1, forbidden >> (feature.width - 1)
        return max(has_lower_bound + has_upper_bound, 1) * math.log2(values)
    sets_of_that_size = math.comb(values, min(forbidden_values.bit_count(), values - 1))
    return math.log2(max(sets_of_that_size, 2))


def log_choices(features: Features, mask: Mask) -> float:
    """The logarithm of how many ways there are to list conditions like these."""
    return condition_bits(features, mask) * math.log(2)


def bits_of(log_choices: float) -> float:
    """What a rule must save in errors to be worth having."""
    return _REDUNDANCY_DISCOUNT * log_choices / math.log(2) + _BITS_PER_RULE


def chance_bar(log_choices: float, conditions: int) -> float:
    """The gain, in nats, that a rule must pass. The order of its conditions does not count."""
    return log_choices - math.lgamma(conditions + 1) + CHANCE_MARGIN


def condition_bar(added_choices: float) -> float:
    """The gain, in nats, that a condition must pass to stay. It is lower than a rule's, which has passed its own."""
    return _REDUNDANCY_DISCOUNT * added_choices


def deciding_rules(matches: Sequence[NDArray[np.intp]], groups: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each group of rows, the numbers of the first two rules that match it. The default is numbered last."""
    first, second = np.full((2, groups), len(matches))
    for number, matched in reversed(list(enumerate(matches))):
        second[matched], first[matched] = first[matched], number
    return first, second


def rule_gains(
    first: NDArray[np.int64],
    second: NDArray[np.int64],
    predicted: NDArray[np.int64],
    actual: NDArray[np.int64],
    weights: NDArray[np.float64],
) -> NDArray[np.float64]:
    """For each rule, the evidence in nats that it is right to take its rows from the later rules that would get them.

    `predicted` has each rule's decision and then the default. The other arguments have a figure for each group.
    """
    count = len(predicted)
    changed = np.flatnonzero(predicted[first] != predicted[second])
    pairs, right = first[changed] * count + second[changed], actual[changed] == predicted[first[changed]]
    # Rules × the later rules: the rows that one takes from the other, and how many of them have its decision.
    rows, cases = (
        np.bincount(pairs, weights[changed] * of, count**2).astype(float).reshape(count, count) for of in (1, right)
    )
    kept = np.bincount(first, weights, count)
    by_class = {decision: np.bincount(first, weights * (actual == decision), count) for decision in set(predicted)}
    kept_cases = np.array([by_class[decision] for decision in predicted])
    gains = binomial_gain(cases, rows, cases + kept_cases, rows + kept)
    return np.asarray(np.where(cases * kept > kept_cases * rows, gains, 0).sum(axis=1)[:-1])


class Prices(NamedTuple):
    per_error: float  # in bits
    slack: int  # the most errors that chance could explain between two thresholds that are equally good


class ErrorCost(NamedTuple):
    """The bits that list the rows that the rules get wrong, and their true decisions."""

    rows_at_risk: float  # the rows among which the errors are taken to lie
    classes: int

    @classmethod
    def of(cls, total: float, commonest_share: float, classes: int) -> "ErrorCost":
        # When one class dominates, errors gather in a few places, where they are cheaper to list. So the rows at risk
        # are all of them until a class has half, and shrink to none as it takes the rest.
        return cls(total * min(1, math.sqrt(2 * (1 - commonest_share))), classes)

    def bits(self, errors: float) -> float:
        rows = self.rows_at_risk
        # Which rows are wrong takes log2 C(rows, errors) bits. At a third of the rows, one more error adds one bit to
        # that, and later ones would add less, or even save bits. So from there on each is charged one bit.
        listed = min(errors, rows / 3)
        which_rows = (math.lgamma(rows + 1) - math.lgamma(listed + 1) - math.lgamma(rows - listed + 1)) / math.log(2)
        which_decisions = errors * math.log2(max(self.classes - 1, 1))
        return which_rows + errors - listed + which_decisions

    def per_error(self, errors: float) -> float:
        """The bits that one more error would add."""
        return max(self.bits(errors + 1) - self.bits(errors), 1)

    def prices(self, errors: float) -> Prices:
        # The bits of one more error are the log odds against an error, which is also the evidence that one error gives.
        per_error = self.per_error(errors)
        return Prices(per_error, int(CHANCE_MARGIN / (per_error * math.log(2))))


def confidence_to_beat_guessing(class_share: float) -> float:
    """The least confidence of a rule whose decision has this share of all rows."""
    return 1 - _SHARE_OF_GUESSING_ERRORS * (1 - class_share)


def value_sets_beat_chance(
    positives: NDArray[np.float64], rows: NDArray[np.float64], allowed: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """For each feature, whether its `allowed` slots tell more about the positive rows than it takes to name them.

    The arguments are features × slots.
    """
    all_positives, all_rows = positives.sum(axis=1), rows.sum(axis=1)
    positives_inside, rows_inside = (positives * allowed).sum(axis=1), (rows * allowed).sum(axis=1)
    inside = _subset_bits(positives_inside, rows_inside)
    outside = _subset_bits(all_positives - positives_inside, all_rows - rows_inside)
    saved = _subset_bits(all_positives, all_rows) - (inside + outside)
    occupied = rows > 0
    naming = _subset_bits((occupied & allowed).sum(axis=1, dtype=float), occupied.sum(axis=1, dtype=float))
    return saved > naming


def _subset_bits(part: NDArray[np.float64], whole: NDArray[np.float64]) -> NDArray[np.float64]:
    """About log2 C(whole, part): the bits that say which things of the whole are in the part."""

    def n_log_n(count: NDArray[np.float64]) -> NDArray[np.float64]:
        return count * np.log2(np.maximum(count, _TINY))

    return n_log_n(whole) - n_log_n(part) - n_log_n(whole - part)
