"""Saved models, predict, and the SQL that does the same."""

import json
import math
from datetime import UTC, date, datetime, time
from decimal import Decimal
from fractions import Fraction

import duckdb
import pyarrow as pa
import pytest

import rsql
from rsql.rules.models.model import ListModel
from rsql.rules.models.rule import Condition, Rule
from rsql.rules.models.storage import load_model
from tests.support.paths import FIXTURES
from tests.support.rule_tables import METHODS, SHAPES, matches, opened, sample

MODEL = FIXTURES / "model-v1.json"
CUSTOMERS = pa.table({"plan": ["pro", "pro", "free", "new", None], "spend": [9.5, math.nan, 1.0, 20.0, 3.0]})


def predicted(data, model=MODEL, **options):
    with rsql.table(data) as table:
        return table.predict(model, **options).to_arrow()


def list_model(x_kind, d_kind, rules, default):
    classes = dict.fromkeys([default, *(rule.decision for rule in rules)], 1)
    table = {"columns": {"x": x_kind}, "decisions": {"d": d_kind}, "bins": {}, "rows": len(classes), "classes": classes}
    return ListModel(**table, rules=rules, default=default, decided=None)


def run(sql, data):
    with duckdb.connect() as connection:
        connection.register("data", data)
        return connection.sql(sql).to_arrow_table()


def test_version_1_files_keep_opening():
    found = predicted(CUSTOMERS)
    assert found["prediction"].to_pylist() == ["stays", "leaves", "leaves", "stays", "stays"]
    assert found["rule"].to_pylist() == [1, 3, 2, None, None]
    assert found["confidence"].to_pylist() == [1, 1, 1, None, None]
    with rsql.table(CUSTOMERS, cuts=FIXTURES / "cuts-v1.json") as table:
        assert table.discretize().to_arrow()["spend"].to_pylist() == ["high", None, "low", "high", "low"]


def test_a_version_1_file_gives_a_probability_from_the_counts_that_it_has(tmp_path):
    rows = [("a", "p")] * 8 + [("a", "q")] * 2 + [("b", "q")] * 3 + [("c", "p")] * 6 + [("c", "q")]
    data = pa.table(dict(zip("xd", zip(*rows, strict=True), strict=True)))
    with rsql.table(data, "d") as table:
        table.rules(method="reduct", possible=True, min_support=3).save(tmp_path / "model.json")
    document = json.loads((tmp_path / "model.json").read_text())
    kept = [rule for rule in document["rules"] if rule["conditions"][0]["value"] != "c"]
    old = {key: document[key] for key in json.loads(MODEL.read_text()) if key in document} | {"version": 1}
    old["rules"] = [{key: rule[key] for key in Rule._fields[:-2]} for rule in kept]
    (tmp_path / "model.json").write_text(json.dumps(old))
    found = predicted(pa.table({"x": list("abc")}), tmp_path / "model.json")
    assert found["probability"].to_pylist() == pytest.approx([2 / 10, 1, 1 / 7])
    assert found["confidence"].to_pylist() == [0.8, 1, None]


@pytest.mark.parametrize("name", ["list", "scorecard", "scorecard-classes", "scorecard-number"])
def test_version_2_files_keep_their_predictions(name):
    expected = json.loads((FIXTURES / "model-v2-predictions.json").read_text())[name]
    found = predicted(CUSTOMERS, FIXTURES / f"model-v2-{name}.json").drop_columns(CUSTOMERS.column_names)
    assert found.to_pydict() == {column: pytest.approx(values) for column, values in expected.items()}


def test_abstain_leaves_uncovered_rows_null():
    found = predicted(CUSTOMERS, abstain=True)
    assert found["prediction"].to_pylist() == ["stays", "leaves", "leaves", None, None]
    assert found["confidence"].to_pylist() == [1, 1, 1, None, None]


@pytest.mark.parametrize("how", [METHODS[0], METHODS[4], METHODS[5]], ids=str)
@pytest.mark.parametrize("shape", ["plain", "two decisions", "given cuts"])
def test_predict_and_printed_sql_apply_the_first_matching_rule(shape, how, tmp_path):
    rows = sample(5) + [row | {"it's": "unseen", "n": 9} for row in sample(6, 10)]
    data = pa.Table.from_pylist(rows)
    with opened(sample(4), **SHAPES[shape]) as table:
        rules = table.rules(**how)
    rules.save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").rules == rules.rules
    with rsql.table(data) as table:
        result = table.predict(tmp_path / "model.json")
        found = result.to_arrow().to_pylist()
        assert run(result.to_sql("data"), data).to_pylist() == found
    assert run(rules.to_sql("data"), data).to_pylist() == found
    for row, output in zip(rows, found, strict=True):
        number = next((at for at, rule in enumerate(rules, 1) if matches(rule.conditions, row)), None)
        decision = output.get("prediction") or (output["prediction_d"], output["prediction_e"])
        assert (output["rule"], decision) == (number, rules[number - 1].decision if number else rules.default)


@pytest.mark.parametrize(
    "column",
    [
        pa.array([0.1, math.inf, -math.inf, 1e-320]),
        pa.array([0.1, 0.2], pa.float32()),
        pa.array([2**64 - 1, 2**64 - 2], pa.uint64()),
        pa.array([Decimal("0.10"), Decimal("1234567890123456789.01"), Decimal(0)]),
        pa.array([date(1, 1, 1), date(2020, 2, 29)]),
        pa.array([datetime(2020, 1, 1), datetime(2020, 1, 1, 0, 0, 0, 1)]),
        pa.array([datetime(2020, 1, 1, hour, tzinfo=UTC) for hour in (0, 5)], pa.timestamp("us", "Asia/Tokyo")),
        pa.array([time(1), time(2)]),
        pa.array([True, False]),
        pa.array([[1], [1, 2]]),
        pa.array(["007", "7", "", "'); DROP TABLE data; --", "a\\", "\0", "温度"]),
    ],
    ids=lambda column: str(column.type),
)
def test_every_type_survives_saving_as_condition_and_as_decision(column, tmp_path):
    data = pa.table({"x": column, "d": column})
    with rsql.table(data, "d", as_is=True) as table:
        rules = table.rules(method="lem2")
    rules.save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json") == rules.model
    numbers = predicted(data, tmp_path / "model.json")["rule"].to_pylist()
    assert sorted(numbers) == list(range(1, len(column) + 1))


@pytest.mark.parametrize("count", [0, 1, 5000])
def test_any_number_of_rules(count):
    rules = (Rule((Condition("x", "=", n),), n % 7, 1, 1, *[Fraction(1)] * 4) for n in range(count))
    model, data = list_model("integer", "integer", tuple(rules), -1), pa.table({"x": [0, 4999]})
    with rsql.table(data) as table:
        found = run(table.predict(model).to_sql("data"), data)
    assert found["prediction"].to_pylist() == [n % 7 if n < count else -1 for n in (0, 4999)]


def test_columns_named_like_the_outputs_are_kept():
    data = pa.table({"Rule": ["a", "b"], "region": [1, 2], "prediction": [5, 6], "rsql_rule": [7, 8], "d": ["p", "q"]})
    with rsql.table(data, "d") as table:
        rules = table.rules("Rule", method="reduct")
        result = table.predict(rules)
        found = result.to_arrow()
        assert run(result.to_sql("data"), data).to_pylist() == found.to_pylist()
    assert found.column_names[:3] == ["Rule_source", "region", "prediction_source"]
    assert found["prediction"].to_pylist() == ["p", "q"]
    undecided = run(rules.to_sql("data"), data.drop_columns("d"))
    assert undecided.to_pylist() == found.drop_columns("d").to_pylist()


def test_missing_and_retyped_columns():
    with pytest.raises(rsql.InputError, match=r"lacks.*'spend'"):
        predicted(CUSTOMERS.select(["plan"]))
    with pytest.raises(rsql.InputError, match="'spend' is text here"):
        predicted(pa.table({"plan": ["pro"], "spend": ["much"]}))
    assert predicted(pa.table({"plan": ["pro"], "spend": [None]}))["rule"].to_pylist() == [3]
    assert predicted(pa.table({"PLAN": ["pro"] * 2, "spend": [9, 10]}))["rule"].to_pylist() == [None, 1]


def test_a_model_of_floats_applies_to_integers():
    rule = Rule((Condition("x", "in", (1.0, 2.5, math.inf, 1e300)),), "p", 1, 1, *[Fraction(1)] * 4)
    model = list_model("float", "text", (rule,), "q")
    assert predicted(pa.table({"x": [1, 2]}), model)["prediction"].to_pylist() == ["p", "q"]


def test_digits_in_a_file_stay_text_if_the_model_learned_text(tmp_path):
    with rsql.table(pa.table({"zip": ["12", "x"], "d": ["p", "q"]}), "d") as table:
        rules = table.rules(method="reduct")
    (tmp_path / "new.csv").write_text("zip,other\n12,1\n")
    assert predicted(tmp_path / "new.csv", rules, abstain=True)["prediction"].to_pylist() == ["p"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "newer"),
        ('"version": 1', '"version": true', "damaged"),
        ("rsql-model", "rsql-cuts", "not an rsql model"),
        ("\n}", "", "damaged"),
        ("{", "[" * 100_000, "damaged"),
        ('">="', '">= 0 OR 1 ="', "unknown operator"),
        ('"value": 9.5', '"value": "1 OR TRUE"', "not a value"),
        ('"value": 9.5', '"value": NaN', "not a value"),
        ('"float"', '"float); DROP TABLE t"', "bad column types"),
        ('"pro"', '"\\ud800"', "damaged"),
        ('"support": 3', '"support": 4', "counts disagree"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_model_files(old, new, message, tmp_path):
    (tmp_path / "model.json").write_text(MODEL.read_text().replace(old, new, 1))
    with pytest.raises(rsql.InputError, match=message):
        predicted(CUSTOMERS, tmp_path / "model.json")


def damaged(node):
    """Every copy of a JSON document with one part removed or replaced."""
    yield from (None, [], {"a": []}, "x", -1.5)
    if isinstance(node, dict):
        for key, child in node.items():
            yield {other: value for other, value in node.items() if other != key}
            yield from (node | {key: changed} for changed in damaged(child))
    elif isinstance(node, list) and node:
        yield from ([changed, *node[1:]] for changed in damaged(node[0]))


@pytest.mark.parametrize("name", ["v1", "v2-list", "v2-scorecard", "v2-scorecard-classes", "v2-scorecard-number"])
def test_any_damage_is_refused_or_harmless(name, tmp_path):
    with rsql.table(CUSTOMERS) as table:
        for document in damaged(json.loads((FIXTURES / f"model-{name}.json").read_text())):
            (tmp_path / "model.json").write_text(json.dumps(document))
            try:
                assert len(table.predict(tmp_path / "model.json").to_arrow()) == len(CUSTOMERS)
            except rsql.InputError as error:
                assert "model" in str(error) and "\n" not in str(error)
