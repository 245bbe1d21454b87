"""The default lists: exact rules where there are some, and none on noise."""

import random

import pyarrow as pa
import pytest

import rsql
from tests.support.noisy_tables import coin_flips, repeated


def table_of(outcome, rows, seed=0, overridden=0.0):
    rng = random.Random(seed)
    drawn = [
        {
            "amount": round(rng.lognormvariate(8.5, 1), 2),
            "age": rng.randrange(18, 90),
            "region": rng.choice("ABCDE"),
            "tier": rng.randrange(8),
            "other": round(rng.random(), 3),
        }
        for _ in range(rows)
    ]
    flipped = {"yes": "no", "no": "yes"}
    labels = [flipped[outcome(row)] if rng.random() < overridden else outcome(row) for row in drawn]
    return pa.Table.from_pylist([{**row, "d": label} for row, label in zip(drawn, labels, strict=True)])


def large_and_young(row):
    return "yes" if row["amount"] > 10000 and row["age"] <= 65 else "no"


@pytest.mark.parametrize("overridden", [0, 0.005])
def test_thresholds_settle_on_the_roundest_value(overridden):
    rules = rsql.table(table_of(large_and_young, 3000, overridden=overridden), "d").rules()
    assert [str(rule) for rule in rules] == ["amount >= 10000 and age <= 65 → yes"]


def test_copies_of_a_row_are_no_evidence():
    assert sum(bool(rsql.table(repeated(coin_flips(seed), seed), "y").rules().rules) for seed in range(1, 20, 2)) <= 1


def test_a_small_table_keeps_the_rules_for_its_rare_classes():
    rng = random.Random(0)
    rows = [{name: rng.random() < 0.5 for name in "abcdefghijkl"} for _ in range(80)]
    # Each class has half the rows that the last one left.
    rows = [{**row, "y": next((name for name in "abcde" if row[name]), "none")} for row in rows]
    rules = rsql.table(pa.Table.from_pylist(rows), "y").rules()
    assert len(rules) == len({row["y"] for row in rows}) - 1 >= 4
    assert sum(rule.right for rule in rules) + rules.default_right == 80


def test_given_cuts_do_not_move():
    rules = rsql.table(table_of(large_and_young, 1000), "d", cuts={"amount": [9876.5]}).rules()
    assert {each.value for rule in rules for each in rule.conditions if each.attribute == "amount"} == {9876.5}


def test_later_branches_need_not_be_true_on_their_own():
    def outcome(row):
        if row["region"] in "AB" and row["age"] >= 50:
            return "w"
        if row["amount"] >= 8000 and row["tier"] >= 3:
            return "x"
        return "y" if row["other"] >= 0.6 else "z"

    rules = rsql.table(table_of(outcome, 3000), "d").rules()
    assert [(rule.decision, rule.length) for rule in rules][:2] == [("w", 2), ("x", 2)]
    assert len(rules) == 3


def test_whole_numbers_may_be_labels():
    rules = rsql.table(table_of(lambda row: "yes" if row["tier"] in (1, 4, 6) else "no", 500), "d").rules()
    assert [str(rule.conditions[0].attribute) for rule in rules] == ["tier"]


def test_a_range_narrower_than_any_bin_is_found():
    def outcome(row):
        return "yes" if row["age"] >= 60 or (5000 <= row["amount"] < 5200 and row["region"] != "A") else "no"

    rules = rsql.table(table_of(outcome, 6000), "d").rules()
    assert {rule.premise for rule in rules} == {"age >= 60", "amount >= 5000 and amount < 5200 and region != A"}


@pytest.mark.parametrize(("seed", "rate"), [(1, 0.5), (2, 0.5), (3, 0.3), (4, 0.03)])
def test_coin_flips_get_no_rule(seed, rate):
    assert not rsql.table(table_of(lambda _: "no", 600, seed, overridden=rate), "d").rules().rules


def test_limits_hold():
    rules = rsql.table(table_of(large_and_young, 1000), "d").rules(max_length=1, min_support=50, min_confidence=0.9)
    assert rules.rules
    assert all(rule.length == 1 and rule.support >= 50 and rule.confidence >= 0.9 for rule in rules)
