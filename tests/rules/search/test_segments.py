from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

from tests.support.noisy_tables import coin_flips, matching, orders, repeated, root_causes


@pytest.mark.parametrize("size", [10_000, 200_000], ids=["whole", "sampled"])
def test_the_planted_causes_come_back_with_exact_figures(size):
    table = orders(size)
    y, found = table["y"].to_numpy(), root_causes(table)
    assert {frozenset(condition.attribute for condition in segment.conditions) for segment in found} == {
        frozenset(["amount"]),
        frozenset(["channel", "age"]),
    }
    for segment in found:
        inside = matching(segment.conditions, table)
        assert (segment.rows, segment.cases) == (inside.sum(), y @ inside)
        assert segment.excess == int(y @ inside) - int(inside.sum()) * Fraction(int(y.sum()), size)
        assert segment.held_out_rate == pytest.approx(y[inside].mean(), abs=0.06)
    assert found == sorted(found, key=lambda segment: -segment.excess)


def test_a_least_rate_steers_to_a_segment_that_is_not_otherwise_listed():
    table = orders(30_000)
    assert all(segment.cases / segment.rows < 0.75 for segment in root_causes(table))
    [purest] = root_causes(table, min_confidence=0.75)
    assert {condition.attribute for condition in purest.conditions} == {"amount", "channel", "age"}
    assert purest.cases / purest.rows >= 0.75


def test_a_length_steers_to_shorter_segments():
    table = orders(10_000).drop_columns("amount")
    assert len(root_causes(table)[0].conditions) == 2
    assert list(map(str, root_causes(table, max_length=1)[0].conditions)) == ["age is missing"]


def test_copies_of_a_row_are_no_evidence():
    assert sum(bool(root_causes(repeated(coin_flips(seed), seed))) for seed in range(20)) <= 1


def test_coin_flips_have_no_cause():
    assert sum(bool(root_causes(coin_flips(seed))) for seed in range(30)) <= 1


@pytest.mark.parametrize("outcome", [0, 1])
def test_a_class_of_no_row_or_of_all_has_no_cause(outcome):
    assert root_causes(pa.table({"x": np.arange(50) % 5, "y": [outcome] * 50})) == []
