"""Folds, test tables, and the figures drawn from them."""

import random
from collections import Counter
from fractions import Fraction

import duckdb
import pyarrow as pa
import pytest

import rsql
from rsql.commands import evaluate
from tests.support.rule_tables import SHAPES, opened, sample

LEM2 = {"method": "lem2", "folds": 3}


def test_folds_are_stratified_disjoint_and_complete(monkeypatch):
    rows = [{"k": f"k{n}", "d": "p" if n < 31 else "q"} for n in range(40)]
    learn, seen = evaluate.learn, []

    def watching(training, *rest):
        columns = {column.name: column.sql for column in training.rows.source.columns[:2]}
        seen.append(set(training.backend.query(training.rows.select(columns), "test")))
        return learn(training, *rest)

    monkeypatch.setattr(evaluate, "learn", watching)
    with opened(rows, decision="d", as_is=True) as table:
        result = table.evaluate(method="reduct", folds=4)
    assert set(Counter(row for training in seen for row in training).values()) == {3}
    assert [len(training) for training in seen] == [30] * 4
    assert {sum(d == "q" for _, d in training) for training in seen} == {6, 7}
    # Each rule names one training row, so a covered row would be a leaked one.
    assert (result.tested, result.covered, result.baseline) == (40, 0, Fraction(31, 40))


def test_bins_are_learned_inside_each_fold():
    rng = random.Random(0)
    rows = [{"x": rng.random(), "d": rng.choice("pq")} for _ in range(60)]
    with opened(rows, decision="d", binning="global") as table:
        assert table.dependency() == 1
        assert table.evaluate(method="reduct", folds=2).accuracy < 0.7


def test_the_seed_decides_and_row_order_does_not():
    def confusion(rows, seed):
        with opened(rows, **SHAPES["as is"], seed=seed) as table:
            return table.evaluate(**LEM2).confusion

    assert confusion(sample(0), 1) == confusion(sample(0)[::-1], 1) != confusion(sample(0), 2)


def test_a_weight_counts_as_that_many_rows():
    rows = sample(1)
    with opened(rows, **SHAPES["as is"]) as table:
        result = table.evaluate(**LEM2, weight="w")
    repeated = [{name: row[name] for name in row if name != "w"} for row in rows for _ in range(row["w"])]
    with opened(repeated, decision="d", as_is=True, ignore=["e", "many", "x"]) as table:
        assert table.evaluate(**LEM2).confusion == result.confusion


def test_a_test_table_equals_a_recount_of_predict():
    test = pa.Table.from_pylist([*sample(3), sample(3)[0] | {"d": "unseen"}])
    with opened(sample(2), **SHAPES["plain"]) as table, rsql.table(test) as other:
        result = table.evaluate(method="lem2", test=test)
        rows = [r for r in other.predict(table.rules(method="lem2")).to_arrow().to_pylist() if r["d"]]
    pairs, sizes = Counter((r["d"], r["prediction"]) for r in rows), Counter(r["d"] for r in rows)
    assert {(a, p): n for a, row in result.confusion.items() for p, n in row.items() if n} == pairs
    assert result.accuracy == Fraction(sum(pairs[d, d] for d in sizes), len(rows))
    assert result.balanced_accuracy == sum(Fraction(pairs[d, d], n) for d, n in sizes.items()) / len(sizes)
    assert result.covered == Fraction(sum(r["rule"] is not None for r in rows), len(rows))
    assert result.baseline == Fraction(sizes[Counter(r["d"] for r in sample(2)).most_common(1)[0][0]], len(rows))


@pytest.mark.parametrize(
    "options",
    [
        {"decision": ["d", "e"]},
        {"decision": "x", "bin": "x"},
        {"decision": "x", "cuts": {"x": [3]}, "labels": {"x": ["low", "high"]}},
        {"decision": "d", "id": "many", "where": "n > 1", "missing": "drop"},
        {"decision": "d", "ignore": ["x", "n"], "cuts": {"x": [3]}, "bin": "n"},
        {"decision": "d", "id": "many", "attributes": ["many", "ok"]},
        {"decision": "many", "class_": sample(0)[0]["many"], "method": "reduct"},
    ],
    ids=str,
)
def test_every_row_is_tested_once_whatever_the_options(options):
    with opened(sample(0)) as table:
        result = table.evaluate(folds=2, **options)
    assert result.tested == result.rows > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "--folds"),
        ({"folds": 1000}, "--folds"),
        ({"test": pa.table({"d": ["p"]})}, "lacks"),
        ({"test": pa.Table.from_pylist([sample(0)[0] | {"d": None}])}, "no row with a decision"),
    ],
)
def test_bad_requests(options, message):
    with opened(sample(0), **SHAPES["as is"]) as table, pytest.raises(rsql.InputError, match=message):
        table.evaluate(method="reduct", **options)


def rare_segment(rows=6000):
    """A segment that churns ten times as often as the rest, but still mostly stays; and a column of noise."""
    rng = random.Random(3)
    plans, codes = rng.choices("abcde", k=rows), [f"k{rng.randrange(50)}" for _ in range(rows)]
    return pa.table({"plan": plans, "code": codes, "d": [rng.random() < (0.3 if p == "a" else 0.02) for p in plans]})


def test_a_rare_class_gets_rules_on_request_and_a_safe_default():
    with rsql.table(rare_segment(), "d") as table:
        rules, analysis = table.rules(class_=True), table.analyze()
    assert [rule.premise for rule in rules] == [rule.premise for rule in analysis.leads] == ["plan = a"]
    assert rules.default is False
    assert "code" not in {condition.attribute for rule in analysis.rules for condition in rule.conditions}


def test_robust_sees_a_very_rare_class():
    rng, rows = random.Random(5), 150_000
    x, y, code = ([rng.randrange(size) for _ in range(rows)] for size in (300, 3, 2000))
    data = pa.table(
        {"x": [v == 0 for v in x], "y": y, "code": code, "d": [a == b == 0 for a, b in zip(x, y, strict=True)]}
    )
    with rsql.table(data, "d", as_is=True) as table:
        assert table.reduct(method="robust").attributes == ["x", "y"]


@pytest.mark.parametrize("words", [("False", "True"), ("No", "Yes")])
def test_flags_learned_as_words_apply_to_booleans(tmp_path, words):
    (file := tmp_path / "t.csv").write_text("flag,d\n" + f"{words[0]},go\n{words[1]},stay\n" * 30)
    rsql.table(file, "d").rules(method="lem2").save(tmp_path / "model.json")
    rules, typed = rsql.table(file, "d").rules(), pa.table({"flag": [False, True], "d": ["go", "stay"]})
    assert duckdb.from_arrow(typed).query("typed", rules.to_sql("typed")).select("prediction").fetchall() == [
        ("go",),
        ("stay",),
    ]
    assert rsql.table(typed).predict(tmp_path / "model.json").to_arrow()["prediction"].to_pylist() == ["go", "stay"]


@pytest.mark.parametrize("options", [{"cuts": {"x": range(1005, 2000, 5)}}, {"binning": "width", "bins": 60}])
def test_rules_on_very_many_bins_are_ranges_of_the_raw_values(options):
    data = pa.table({"x": [1000 + at / 2 for at in range(2000)], "d": [at > 1200 for at in range(2000)]})
    with rsql.table(data, "d", **options) as table:
        rules = table.rules()
        assert [len(rules.supporting(n).to_arrow()) for n in range(1, len(rules) + 1)] == [r.support for r in rules]
        assert table.evaluate(test=data).accuracy > 0.97
