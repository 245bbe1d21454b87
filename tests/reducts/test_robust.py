"""The robust reduct: the columns that matter, and not those that only memorise noise."""

from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from planted import planted

import rsql
from tests.support.tables import SHAPES, random_case


def robust(data, **options):
    with rsql.table(data, "decision", as_is=True) as table:
        return table.reduct(method="robust", **options)


def coin_flips(rows, columns, seed):
    rng = np.random.default_rng(seed)
    return rng, {f"c{at}": rng.integers(0, 2, rows) for at in range(columns)}


@pytest.mark.parametrize(
    ("rows", "relevant", "noise"), [(20_000, 4, 0.1), (20_000, 6, 0.05), (50_000, 5, 0), (120_000, 6, 0.1)]
)
def test_finds_the_planted_columns(rows, relevant, noise):
    data, names = planted(rows, 40, relevant, noise, seed=relevant)
    found = robust(data)
    assert (found.attributes, found.approximate) == (names, True)
    first, last = found.curve[0], found.curve[-1]
    assert first.held_out < 0.5 < last.held_out <= last.in_sample


@pytest.mark.parametrize("rows", [600, 30_000])
def test_finds_a_noisy_xor(rows):
    rng, columns = coin_flips(rows, 32, rows)
    decision = columns["c5"] ^ columns["c20"] ^ (rng.random(rows) < 0.1)
    assert robust(pa.table({**columns, "decision": decision})).attributes == ["c5", "c20"]


@pytest.mark.parametrize("rows", [40, 600, 30_000])
def test_finds_nothing_in_pure_noise(rows):
    rng, columns = coin_flips(rows, 30, rows)
    many_valued = {"code": rng.integers(0, rows // 3, rows), "serial": np.arange(rows)}
    found = robust(pa.table({**columns, **many_valued, "decision": rng.integers(0, 3, rows)}))
    assert found.attributes == []
    assert "No column helps" in str(found)


def test_keeps_what_it_is_told_to():
    _, columns = coin_flips(500, 5, 0)
    assert robust(pa.table({**columns, "decision": columns["c3"]}), keep="c1").attributes == ["c1", "c3"]


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if shape != "keys"])
def test_curve_agrees_with_the_oracle(shape):
    case = random_case(0, shape)
    oracle = case.oracle
    with case.open() as table:
        curve = table.reduct(method="robust", keep=case.conditions[:2]).curve
    for length, point in enumerate(curve):
        chosen = [earlier.attribute for earlier in curve[1 : length + 1]]
        blocks = (oracle.counts(oracle.by_id[min(block)], chosen) for block in oracle.partition(chosen))
        assert point.in_sample == Fraction(sum(max(counts.values()) for counts in blocks), oracle.total)
        assert point.dependency == oracle.value("dependency", chosen)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [("keys", {}, "decision"), ("gaps", {"missing": "any"}, "no definition"), ("gaps", {"epsilon": 0.1}, "epsilon")],
)
def test_undefined_combinations_are_refused(shape, options, message):
    with random_case(0, shape).open() as table, pytest.raises(rsql.RsqlError, match=message):
        table.reduct(method="robust", **options)


@pytest.mark.parametrize("seed", range(6))
def test_a_few_stray_rows_bring_in_no_pair_of_columns(seed):
    data, relevant = planted(20_000, 30, 5, noise=0.003, seed=seed)
    with rsql.table(data, "decision") as table:
        assert table.reduct(method="robust").attributes == relevant
