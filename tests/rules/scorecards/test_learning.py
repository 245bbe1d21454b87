import numpy as np
import pyarrow as pa
import pytest

from tests.support.noisy_tables import coin_flips, matching, orders, repeated, scorecard

PLANTED = [{"amount >= 1000"}, {"channel in (app, web)", "age is missing"}]


def strongest_two(points):
    rules = sorted(points.rules, key=lambda rule: -abs(rule.points) * rule.matches**0.5)[:2]
    return sorted(rules, key=lambda rule: len(rule.conditions))


def sums(points, table, decision):
    own = [rule for rule in points.rules if rule.decision == decision]
    return sum(rule.points * matching(rule.conditions, table) for rule in own)


@pytest.mark.parametrize("size", [20_000, 200_000], ids=["whole", "sampled"])
def test_the_planted_rules_and_points_come_back(size):
    table = orders(size)
    points = scorecard(table)
    assert [set(map(str, rule.conditions)) for rule in strongest_two(points)] == PLANTED
    assert [rule.points for rule in strongest_two(points)] == pytest.approx([1.5, 2], abs=0.12)
    assert points.classes == (0, 1)
    assert len(points.rules) == 2
    for rule in strongest_two(points):
        assert rule.matches == matching(rule.conditions, table).sum()


def test_the_probabilities_add_up_to_the_cases_though_the_sample_favours_them():
    table = orders(150_000, seed=1)
    points = scorecard(table)
    chances = 1 / (1 + np.exp(-points.base[0] - sums(points, table, 1)))
    assert chances.mean() == pytest.approx(table["y"].to_numpy().mean(), abs=0.002)


@pytest.mark.parametrize("size", [3_000, 150_000], ids=["whole", "sampled"])
def test_points_for_a_number_are_in_its_units(size):
    points = scorecard(orders(size, numeric=True), numeric=True)
    assert [set(map(str, rule.conditions)) for rule in strongest_two(points)] == PLANTED
    assert len(points.rules) == 2
    assert [*points.base, *(rule.points for rule in strongest_two(points))] == pytest.approx([-200, 150, 200], abs=9)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e40])
def test_a_sample_is_fair_whatever_the_units_when_the_columns_have_few_values(unit):
    rng = np.random.default_rng(0)
    kind = rng.integers(0, 4, 150_000)
    table = pa.table({"kind": np.array(list("abcd"))[kind], "y": unit * (0.1 * kind + rng.random(150_000) / 10)})
    points = scorecard(table, numeric=True)
    assert np.abs((points.base[0] + sums(points, table, None)) / unit - (0.1 * kind + 0.05)).max() < 0.002


def test_an_exact_formula_keeps_its_digits():
    table = orders(4000)
    fee = 4.95 + 12.5 * (table["amount"].to_numpy() >= 1000) - 1.25 * (table["channel"].to_numpy() == "web")
    points = scorecard(table.drop_columns("y").append_column("y", pa.array(fee)), numeric=True)
    assert [*points.base, *(rule.points for rule in points.rules)] == [4.95, 12.5, -1.25]


def test_a_constant_number_is_its_own_base():
    points = scorecard(pa.table({"x": np.arange(40) % 4, "y": [1234.5678] * 40}), numeric=True)
    assert (points.base, points.rules) == (pytest.approx([1234.5678], abs=0.005), ())


def test_several_classes_each_get_a_sum():
    rng = np.random.default_rng(0)
    kind, flag = rng.choice(list("abc"), 9000), rng.random(9000) < 0.3
    odds = np.exp(np.stack([2 * (kind == "a"), 1.5 * flag, np.zeros(9000)]))
    chances = odds / odds.sum(axis=0)
    table = pa.table({"kind": kind, "flag": flag, "y": (rng.random(9000) > chances.cumsum(axis=0)).sum(axis=0)})
    points = scorecard(table)
    fitted = np.exp([base + sums(points, table, y) + np.zeros(9000) for y, base in enumerate(points.base)])
    assert np.abs(fitted / fitted.sum(axis=0) - chances).max() < 0.04


@pytest.mark.parametrize("continuous", [False, True])
def test_classes_and_exceptions_too_rare_for_a_sample_get_their_true_chances(continuous):
    rng, size = np.random.default_rng(0), 300_000
    kind = rng.integers(0, 3, size)
    y = kind.copy()
    y[:12] = [3, 3, 4, 5, 5, 5, *(kind[6:12] + 1) % 3]
    noise = {f"n{at}": rng.normal(size=size) if continuous else rng.integers(0, 9, size) for at in range(6)}
    table = pa.table({"kind": np.array(list("abc"))[kind], **noise, "y": y})
    points = scorecard(table)
    assert points.classes == tuple(range(6))
    assert max(points.base) == 0
    some = table.slice(0, 3000)
    odds = np.exp([base + sums(points, some, y) + np.zeros(3000) for y, base in enumerate(points.base)])
    own = (odds / odds.sum(axis=0))[y[:3000], np.arange(3000)]
    assert own[12:].min() > 0.99
    assert own[:12].min() > 1e-8


def test_a_weight_counts_as_that_many_rows():
    table = orders(3000).drop_columns(["amount", "noise"])
    weights = np.random.default_rng(1).integers(1, 4, 3000)
    weighted = scorecard(table.append_column("w", pa.array(weights)), weight="w")
    assert weighted.rules
    assert weighted == scorecard(table.take(np.repeat(np.arange(3000), weights)))


def test_the_order_of_the_rows_does_not_matter():
    table = orders(120_000)
    assert scorecard(table) == scorecard(table.take(np.random.default_rng(0).permutation(120_000)))


def test_limits_bind_the_search():
    points = scorecard(orders(5000), max_rules=2, max_length=1, min_support=1400)
    assert len(points.rules) == 2
    assert all(len(rule.conditions) == 1 and rule.matches >= 1400 for rule in points.rules)


def test_coin_flips_get_a_base_alone():
    assert sum(bool(scorecard(coin_flips(seed)).rules) for seed in range(30)) <= 1


def test_copies_of_a_row_are_no_evidence():
    assert sum(bool(scorecard(repeated(coin_flips(seed), seed)).rules) for seed in range(20)) <= 1
    table = orders(5000)
    once, thrice = strongest_two(scorecard(table)), strongest_two(scorecard(repeated(table, 0)))
    assert [(rule.conditions, 3 * rule.matches) for rule in once] == [(r.conditions, r.matches) for r in thrice]


def test_a_few_huge_amounts_are_no_finding():
    def table(seed):
        noise = coin_flips(seed).drop_columns("y")
        return noise.append_column("y", pa.array(np.random.default_rng(seed).lognormal(0, 2.5, len(noise))))

    assert sum(bool(scorecard(table(seed), numeric=True).rules) for seed in range(20)) <= 1
