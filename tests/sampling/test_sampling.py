"""Sampling a coded table: a weight w counts as w independent rows."""

import math
from collections import Counter
from statistics import fmean, pvariance

import pyarrow as pa
import pytest

import rsql
from tests.support.draws import draws


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_what_is_left_of_a_weight_is_binomial(share):
    weights, copies = [1, 2, 3, 10, 59, 61, 400], 10_000
    for w, left in zip(weights, draws(None, weights, copies, share), strict=True):
        seen, gap = Counter(left), 0
        assert 0 <= min(left) <= max(left) <= w
        for n in range(w + 1):
            gap += seen[n] / copies - math.comb(w, n) * share**n * (1 - share) ** (w - n)
            assert abs(gap) < 2 / math.sqrt(copies), (w, n)  # Kolmogorov's bound at the 0.1% level


@pytest.mark.parametrize("share", [2e-12, 1e-6, 0.5, 1 - 2e-12])
def test_a_huge_weight_has_the_mean_and_variance_of_as_many_rows(share):
    w, copies = 10**12, 4000
    [left] = draws(None, [w], copies, share)
    variance = w * share * (1 - share)
    assert fmean(left) == pytest.approx(w * share, abs=4 * math.sqrt(variance / copies))
    assert pvariance(left) == pytest.approx(variance, rel=0.1)


def test_neighbouring_rows_are_drawn_independently():
    lefts = draws(None, [1], 400, 0.5, seeds=range(30))
    patterns = Counter(tuple(left[at : at + 4]) for left in lefts for at in range(0, 400, 4))
    expected = patterns.total() / 16
    assert len(patterns) == 16
    assert sum((n - expected) ** 2 / expected for n in patterns.values()) < 37.7  # chi-square at the 0.1% level


def test_thinning_one_decision_leaves_the_others_whole():
    [left] = draws(None, [7], 100, 0.5, only=[0])
    assert set(left[1::2]) == {7}
    assert len(set(left[::2])) > 3


@pytest.mark.parametrize("weighted", [False, True])
def test_stability_is_that_of_sampling_repeated_rows(weighted):
    # a is a reduct of a subtable that has one of the two rows of each class: (1 - 1/4)^2 of them.
    data = pa.table({"a": [0, 1], "d": ["p", "q"], "n": [2, 2]} if weighted else {"a": [0, 1] * 2, "d": ["p", "q"] * 2})
    with rsql.table(data, "d", weight="n" if weighted else None, threads=1) as table:
        [stability] = table.reducts(method="dynamic", share=0.5, subtables=80, threshold=0).stability
    assert stability == pytest.approx(9 / 16, abs=0.17)
