"""What missing, equal and less mean for NaN, float32, infinite dates, times, durations and long decimals."""

import json
import math
from datetime import time, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rsql
from tests.support.paths import FIXTURES
from tests.support.typed_tables import ROUTES, TYPE, column, saved, written

NAN = math.nan


def numbered(type_name, values, decisions):
    return {"id": column("int32", range(len(values))), "x": column(type_name, values), "d": column("text", decisions)}


def outputs(result, name):
    return result.to_arrow().sort_by("id")[name].to_pylist()


def roles(result):
    return {entry["name"]: entry["role"] for entry in result.to_dict()["columns"]}


# NaN and negative zero


@pytest.fixture(params=["double", "float32"])
def nan_file(request, tmp_path):
    """PyArrow leaves NaN out of a file's statistics, which then say that `one` is constant."""
    floats = TYPE[request.param].arrow
    data = {
        "id": range(40),
        "x": pa.array([0.0, 1.0, NAN, NAN] * 10, floats),
        "one": pa.array([1.0, 1.0, NAN, NAN] * 10, floats),
        "gaps": pa.array([0.0, 1.0, NAN, None] * 10, floats),
        "a": ["p", "q", "p", "q"] * 10,
        "d": ["u", "v", "w", "w"] * 10,
    }
    pq.write_table(pa.table(data), tmp_path / "nan.parquet")
    return tmp_path / "nan.parquet"


@pytest.fixture(params=["path", "borrowed path", "view", "select"])
def over_nan(request, nan_file):
    """Opens the file in one of the ways that let DuckDB see its statistics."""
    with duckdb.connect() as connection:
        connection.execute(f"CREATE VIEW v AS FROM '{nan_file}'")
        source = {"view": "v", "select": f"SELECT * FROM '{nan_file}'"}.get(request.param, nan_file)
        opener = rsql.table if request.param == "path" else rsql.connect(connection).table
        yield lambda decision, **options: opener(source, decision, id="id", **options)


@pytest.mark.parametrize("name", ["x", "one", "gaps"])
def test_nan_in_parquet_is_missing_under_each_policy(over_nan, name):
    with over_nan(name) as table:
        found = table.measure(["a"])
        assert (found.rows, found.left_out, found.dependency) == (20, 20, 1)
    with over_nan("d") as table:
        assert table.measure([name]).blocks == (2 if name == "one" else 3)
        assert table.measure([name], missing="drop").rows == 20
        assert table.dependency([name], missing="any") == 0


@pytest.mark.parametrize(
    ("predicate", "rows"),
    [("x IS NULL", 20), ("x IS NOT NULL", 20), ("x > 0.5", 10), ("x <= 1", 20), ("one = 1", 20), ("x <> 0", 10)],
)
def test_nan_is_null_in_a_filter_and_a_concept(over_nan, nan_file, predicate, rows):
    with over_nan("d") as table:
        filtered = table.measure(["a"], where=predicate, as_is=True)
        assert (filtered.rows, table.approximate(concept=predicate).size) == (rows, rows)
    with duckdb.connect() as plain:
        plain.execute(f"CREATE VIEW t AS FROM '{nan_file}'")
        assert plain.sql(filtered.to_sql("t")).fetchall()[0][0] == rows


def test_nan_is_null_in_a_filter_on_every_engine(engine):
    name = engine.load(pa.table({"x": [0.0, -0.0, 1.0, NAN, None], "d": list("pqpqp")}))
    with rsql.connect(engine.target) as database:
        table = database.table(name, "d", as_is=True)
        for predicate, rows in (("x IS NULL", 2), ("x > 0.5", 1), ("x = 0", 2)):
            found = table.measure(where=predicate)
            assert found.rows == engine.run(found.to_sql(name, engine.name))[0][0] == rows


@pytest.mark.parametrize("name", ["x", "one"])
def test_printed_sql_and_macros_take_nan_in_parquet_as_missing(nan_file, name):
    with duckdb.connect() as plain, rsql.table(nan_file, "d", id="id", as_is=True) as table:
        assert plain.sql(table.measure(["a"], decision=name).to_sql()).fetchall()[0][0] == 20
        assert plain.sql(table.measure([name], missing="drop").to_sql()).fetchall()[0][0] == 20
        rules = table.rules(name, method="reduct")
        assert f"{name} is missing → w" in map(str, rules)
        for result in (rules, table.predict(rules)):
            assert plain.sql(f"SELECT count(rule) FROM ({result.to_sql()}) WHERE d = 'w'").fetchall() == [(20,)]

        plain.execute(rsql.macros()).execute(f"CREATE VIEW t AS FROM '{nan_file}'")
        assert plain.sql(f"FROM rsql_dependency('t', ['a'], '{name}')").fetchall() == [(1, 20, 20)]
        assert sorted(plain.sql("SELECT size FROM rsql_partition('t', ['gaps'])").fetchall()) == [(10,), (10,), (20,)]


def test_nan_in_parquet_has_no_bin(nan_file):
    with duckdb.connect() as plain, rsql.table(nan_file, "d", cuts={"x": [5]}, labels={"x": ["low", "high"]}) as table:
        expected, result = ["low", "low", None, None] * 10, table.discretize()
        assert outputs(result, "x") == expected
        assert [
            label for (label,) in plain.sql(f"SELECT x FROM ({result.to_sql()}) ORDER BY id").fetchall()
        ] == expected


@pytest.mark.parametrize("route", ROUTES)
def test_negative_zero_is_zero(store, route):
    with store(numbered("double", ["-0.0", "0.0", "1"], "ppq"), route).open("d", id="id", as_is=True) as table:
        assert [str(rule) for rule in table.rules(method="reduct")] == ["x = 0 → p", "x = 1 → q"]


# float32

TENTHS = [0.1, 0.2, 0.3, 0.7]


def tenths(floats):
    return pa.table({"id": range(4), "x": pa.array(TENTHS, floats), "d": list("pqrs")})


def test_a_model_crosses_between_doubles_and_float32(engine):
    for learned, used in ((pa.float64(), pa.float32()), (pa.float32(), pa.float64())):
        with rsql.table(tenths(learned), "d", id="id", as_is=True) as table:
            rules = table.rules(method="reduct")
        name = engine.load(tenths(used))
        with rsql.connect(engine.target) as database:
            result = database.table(name).predict(rules, abstain=True)
            assert outputs(result, "prediction") == list("pqrs")
            for printed in (rules, result):
                sql = f"SELECT rule FROM ({printed.to_sql(name, engine.name)}) AS p ORDER BY id"
                assert engine.run(sql) == [(1,), (2,), (3,), (4,)]


def test_float32_is_its_shortest_decimal_in_results_cuts_and_filters(engine):
    name = engine.load(tenths(pa.float32()))
    with rsql.connect(engine.target) as database:
        table = database.table(name, "d", id="id", as_is=True)
        assert [rule.conditions[0].value for rule in table.rules(method="reduct")] == TENTHS
        assert [entry.decision for entry in table.measure(decision="x").classes] == TENTHS
        binned = table.discretize(cuts={"x": [0.1, 0.7]})
        assert outputs(binned, "x") == ["[0.1, 0.7)"] * 3 + [">= 0.7"]
        sql = f"SELECT x FROM ({binned.to_sql(name, engine.name)}) AS p ORDER BY id"
        assert engine.run(sql) == [("[0.1, 0.7)",)] * 3 + [(">= 0.7",)]
        for predicate, rows in (("x = 0.3", 1), ("x >= 0.7", 1), ("x <= 0.2", 2)):
            assert table.measure(where=predicate).rows == rows


@pytest.mark.parametrize("route", ROUTES)
def test_chosen_cuts_on_float32_lie_midway_between_the_decimals(store, route):
    with store(numbered("float32", TENTHS, "ppqq"), route).open("d", id="id") as table:
        assert table.discretize(method="frequency", bins=2).to_dict()["cuts"] == {"x": [0.25]}


def test_the_command_line_prints_float32_briefly(command, tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(tenths(pa.float32()), path)
    shared = (path, "-d", "d", "--id", "id", "--as-is")
    assert "x = 0.3 " in command("rules", *shared, "--method", "reduct")
    assert "0.30000001" not in command("partition", *shared, "--format", "json")
    assert (
        json.loads(command("approximate", path, "-d", "x", "--as-is", "--class", "0.3", "--format", "json"))["size"]
        == 1
    )
    command("rules", *shared, "--method", "reduct", "--save", tmp_path / "model.json")
    rows = json.loads(command("predict", path, "--model", tmp_path / "model.json", "--format", "json"))
    assert sorted(row["x"] for row in rows) == TENTHS


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: pd.DataFrame(x, columns=["x"]), pl.DataFrame])
@pytest.mark.parametrize(("learned", "used"), [("float64", "float32"), ("float32", "float64")])
def test_estimators_cross_between_doubles_and_float32(wrap, learned, used):
    estimators = pytest.importorskip("rsql.sklearn")
    x, y = np.array(TENTHS * 20).reshape(-1, 1), list("pqrs") * 20
    classifier = estimators.RuleClassifier().fit(wrap(x.astype(learned)), y)
    assert list(classifier.predict(wrap(x.astype(used)))) == y


# Infinite and distant dates

ENDS = ["-infinity", "0001-01-01", "9999-12-31", "infinity"]
ENDLESS = pytest.mark.parametrize("route", ["duckdb parquet", "duckdb", "postgres"])
DATED = pytest.mark.parametrize("type_name", ["date", "timestamp", "zoned"])


def moments(type_name, days):
    clock = {"date": "", "timestamp": " 00:00:00", "zoned": " 00:00:00+00"}[type_name]
    return [day if "infinity" in day else day + clock for day in days]


@ENDLESS
@DATED
def test_infinite_dates_are_values_of_their_own(store, route, type_name, tmp_path):
    stored = store(numbered(type_name, [*moments(type_name, ENDS), None], "pqrst"), route)
    with stored.open("d", id="id", as_is=True) as table:
        assert table.measure(missing="drop").blocks == 4
        rules = table.rules(method="reduct")
        assert {"x = -infinity → p", "x = infinity → s", "x is missing → t"} <= set(map(str, rules))
        constants = {r["decision"]: r["conditions"][0]["value"] for r in saved(rules, tmp_path / "model.json")["rules"]}
        assert (constants["p"], constants["s"]) == ("-infinity", "infinity")
        rows = written(table.predict(tmp_path / "model.json", abstain=True), tmp_path)
        assert [row["prediction"] for row in rows] == list("pqrst")
        assert (rows[0]["x"], rows[3]["x"], rows[4]["x"]) == ("-infinity", "infinity", None)
        assert "-infinity" in str(table.predict(rules))
        assert stored.printed(rules, "prediction", "WHERE rule > 0 ORDER BY id") == [(d,) for d in "pqrst"]
        assert table.approximate("infinity", decision="x").size == 1


@ENDLESS
@DATED
@pytest.mark.parametrize("method", ["width", "frequency", "kmeans", "mdl", "chimerge", "global"])
def test_infinite_dates_fall_in_the_outer_bins(store, route, type_name, method):
    days = ["-infinity", *(f"2024-01-{day:02}" for day in range(1, 19)), "infinity"]
    with store(numbered(type_name, moments(type_name, days), "p" * 10 + "q" * 10), route).open("d", id="id") as table:
        labels = outputs(table.discretize(method=method), "x")
    assert labels[0].startswith("< ") and labels[-1].startswith(">= ")


@ENDLESS
def test_infinite_dates_in_another_column_do_no_harm(store, route):
    columns = numbered("int32", [1, 1, 2, 2], "ppqq") | {"until": column("timestamp", ENDS)}
    with store(columns, route).open("d", id="id") as table:
        assert table.reduct().attributes in (["x"], ["until"])
        assert outputs(table.predict(table.rules("x", method="reduct")), "prediction") == list("ppqq")


@ENDLESS
@DATED
def test_years_beyond_four_digits_keep_their_order(store, route, type_name, tmp_path):
    days = moments(type_name, ["0044-03-15", "0001-01-01", "9999-12-31", "10000-01-01", "20000-06-01"])
    days[0] = days[0] + " BC" if route == "postgres" else days[0].replace("-15", "-15 (BC)")
    stored = store(numbered(type_name, days, "pqrst"), route)
    with stored.open("d", id="id") as table:
        for how in ({"as_is": True}, {"binning": "global", "bin": "x"}):
            rules = table.rules(method="reduct", **how)
            rules.save(tmp_path / "model.json")
            rows = written(table.predict(tmp_path / "model.json", abstain=True), tmp_path)
            assert [row["prediction"] for row in rows] == list("pqrst")
            assert rows[4]["x"].lstrip("+").startswith("20000-06-01")
            assert stored.printed(rules, "prediction", "WHERE rule > 0 ORDER BY id") == [(d,) for d in "pqrst"]
        binned = table.discretize(cuts={"x": ["0001-01-01", "10000-01-01"]}, labels={"x": ["early", "mid", "late"]})
        assert outputs(binned, "x") == ["early", "mid", "mid", "late", "late"]


# Long decimals

LONG = [Decimal(text) for text in ("-1e45", "-11", "-2", "0.00001", "9", "10", 10**20, 10**20 + 1, 10**45, 10**45 + 1)]


@pytest.mark.parametrize("route", ["arrow", "pyarrow parquet"])
def test_long_decimals_stay_apart_and_in_order(route, tmp_path):
    data = pa.table({"id": range(10), "x": pa.array(LONG, pa.decimal256(60, 5)), "d": list("pq" * 5)})
    pq.write_table(data, tmp_path / "t.parquet")
    with rsql.table(data if route == "arrow" else tmp_path / "t.parquet", "d", id="id") as table:
        assert table.dependency(as_is=True) == 1
        assert [entry.decision for entry in table.measure(decision="x", as_is=True).classes] == LONG
        binned = table.discretize(cuts={"x": [-2, 10**20 + 1, 10**45 + 1]}, labels={"x": list("abcd")})
        assert outputs(binned, "x") == list("aabbbbbccd")
        result = table.predict(table.rules(method="reduct", binning="global", bin="x"), abstain=True)
        assert (list(map(Decimal, outputs(result, "x"))), outputs(result, "prediction")) == (LONG, list("pq" * 5))


# Times of day, durations and money

WAITS = [timedelta(seconds=10 * n) for n in range(31, 91)]
CLOCKS = [time(*divmod(15 * 60 + 7 + 2 * n, 60)) for n in range(60)]
HALVES = ["stays"] * 30 + ["leaves"] * 30
TIMED = [("duration", WAITS, timedelta(seconds=605), "10min 5s"), ("time", CLOCKS, time(16, 6), "16:06:00")]


def assert_cut_once(table, kind, cut, text, folder):
    binned = table.discretize()
    assert roles(binned)["x"] == "binned"
    assert (list(binned.cuts["x"]), saved(binned, folder / "cuts.json")["cuts"]) == ([cut], {"x": [text]})
    rules = table.rules(method="reduct")
    assert sorted(map(str, rules)) == [f"x < {text} → stays", f"x >= {text} → leaves"]
    assert saved(rules, folder / "model.json")["columns"] == {"x": kind}
    rows = table.predict(folder / "model.json").to_arrow()
    assert rows["prediction"].to_pylist() == rows["d"].to_pylist()
    return rules


@pytest.mark.parametrize("frame", [pa.table, pd.DataFrame, pl.DataFrame, "parquet"])
@pytest.mark.parametrize(("kind", "values", "cut", "text"), TIMED, ids=["duration", "time"])
def test_times_and_durations_in_frames_and_files_are_binned(frame, kind, values, cut, text, tmp_path):
    data = {"x": values, "d": HALVES}
    pq.write_table(pa.table(data), tmp_path / "t.parquet")
    with rsql.table(tmp_path / "t.parquet" if frame == "parquet" else frame(data), "d") as table:
        rules = assert_cut_once(table, kind, cut, text, tmp_path)
        assert sorted(table.predict(rules).to_arrow()["x"].to_pylist()) == values
        for given in (cut, text):
            assert table.dependency(cuts={"x": [given]}) == 1


def test_intervals_are_binned_on_every_engine(engine, tmp_path):
    name = engine.load(pa.table({"n": [wait.seconds for wait in WAITS], "d": HALVES}))
    view = f"{name}_waits"
    engine.run(f"CREATE VIEW {view} AS SELECT n * INTERVAL '1' SECOND AS x, d FROM {name}")
    with rsql.connect(engine.target) as database:
        table = database.table(view, "d")
        rules = assert_cut_once(table, "duration", *TIMED[0][2:], tmp_path)
        assert sorted(table.predict(rules).to_arrow()["x"].to_pylist()) == WAITS
        sql = f"SELECT count(rule) FROM ({rules.to_sql(view, engine.name)}) AS p WHERE prediction = d"
        assert engine.run(sql) == [(60,)]


def test_times_of_day_in_a_database_are_binned(fast_engine, tmp_path):
    with rsql.connect(fast_engine.target) as database:
        table = database.table(fast_engine.load(pa.table({"x": CLOCKS, "d": HALVES})), "d")
        rules = assert_cut_once(table, "time", *TIMED[1][2:], tmp_path)
        assert sorted(map(str, table.predict(rules).to_arrow()["x"].to_pylist())) == list(map(str, CLOCKS))


def test_a_month_is_thirty_days_and_a_day_is_24_hours(fast_engine):
    spans = ["1 month", "30 days", "720 hours", "1 year", "360 days", "1 day", "24 hours", "25 hours"]
    select = " UNION ALL ".join(f"SELECT CAST('{span}' AS INTERVAL) AS x, 1 AS y" for span in spans)
    with rsql.connect(fast_engine.target) as database:
        classes = database.table(select, "x", as_is=True).measure().classes
    assert [(entry.decision, entry.size) for entry in classes] == [
        (timedelta(1), 2),
        (timedelta(hours=25), 1),
        (timedelta(30), 3),
        (timedelta(360), 2),
    ]


def test_durations_are_shown_and_given_with_units(command, tmp_path):
    path, waits = tmp_path / "t.parquet", [timedelta(seconds=1.5), timedelta(seconds=605), timedelta(2, hours=3)]
    pq.write_table(pa.table({"x": pa.array(waits, pa.duration("ms")), "d": list("pqr")}), path)
    shown = command("rules", path, "-d", "d", "--as-is", "--method", "reduct")
    assert all(f"x = {text} " in shown for text in ("1.5s", "10min 5s", "2d 3h"))
    binned = json.loads(command("discretize", path, "-d", "d", "--cuts", "x=10min 5s,2d 3h", "--format", "json"))
    assert (binned["cuts"], binned["dependency_after"]["value"]) == ({"x": ["10min 5s", "2d 3h"]}, 1)


@pytest.mark.parametrize(("type_name", "cut"), [("duration", "soon"), ("duration", "5 parsecs"), ("time", "25:61")])
def test_a_cut_that_is_no_time_is_refused_by_its_spelling(store, type_name, cut):
    stored = store(numbered(type_name, TYPE[type_name].values[:2], "pq"), "arrow")
    with pytest.raises(rsql.InputError, match=cut), stored.open("d", cuts={"x": [cut]}) as table:
        table.measure()


def test_money_is_a_decimal(postgres_engine, tmp_path):
    name = postgres_engine.load(pa.table({"n": range(60), "d": HALVES}))
    postgres_engine.run(f"CREATE VIEW {name}_paid AS SELECT CAST(n * 50.5 - 200 AS money) AS x, d FROM {name}")
    with rsql.connect(postgres_engine.target) as database:
        table = database.table(f"{name}_paid", "d")
        rules = assert_cut_once(table, "decimal", Decimal("1289.75"), 1289.75, tmp_path)
    sql = f"SELECT count(rule) FROM ({rules.to_sql(f'{name}_paid', 'postgres')}) AS p WHERE prediction = d"
    assert postgres_engine.run(sql) == [(60,)]


# Files that version 0.1.0 saved, each beside the values that it was learned from

SECONDS = [timedelta(seconds=n) for n in (5, 60, 600, 610, 3600, 90000)]
EARLIER = {
    "float32": pa.array([0.1, 0.3, 0.7], pa.float32()),
    "float32-ranges": pa.array([0.1, 0.3, 0.7, math.inf], pa.float32()),
    "time": pa.array([time(9, 30), time(16, 5), time(16, 5, 0, 500_000)]),
    "duration-ms": pa.array(SECONDS, pa.duration("ms")),
    "duration-ns": pa.array(SECONDS, pa.duration("ns")),
    "long-decimal": pa.array(map(Decimal, ("0.1", "0.3", "12.5", "1e20", "1e30", "1.5e44")), pa.decimal256(50, 5)),
}


@pytest.fixture
def earlier(name, tmp_path):
    pq.write_table(pa.table({"id": range(len(EARLIER[name])), "x": EARLIER[name]}), tmp_path / "t.parquet")
    with rsql.table(tmp_path / "t.parquet", id="id") as table:
        yield table


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("float32", [1, 2, 3]),
        ("float32-ranges", [1, 1, 2, 3]),
        ("time", [1, 2, 3]),
        ("duration-ms", [1, 1, 2, 2, 3, 3]),
        ("duration-ns", [1, 1, 2, 2, 3, 3]),
        ("long-decimal", [1, 2, 3, 4, 5, 6]),
    ],
)
def test_earlier_models_keep_their_predictions(earlier, name, numbers):
    assert outputs(earlier.predict(FIXTURES / f"model-v1-{name}.json"), "rule") == numbers


@pytest.mark.parametrize(
    ("name", "bins"),
    [
        ("float32", [0, 1, 2]),
        ("float32-ranges", [0, 1, 1, 2]),
        ("duration-ms", [0, 0, 1, 1, 2, 2]),
        ("duration-ns", [0, 0, 1, 1, 2, 2]),
        ("long-decimal", [0, 0, 1, 1, 2, 2]),
    ],
)
def test_earlier_cuts_keep_their_bins(earlier, name, bins):
    labels = outputs(earlier.discretize(cuts=FIXTURES / f"cuts-v1-{name}.json"), "x")
    assert ["<[>".index(label[0]) for label in labels] == bins


@pytest.mark.parametrize("fast_engine", ["duckdb", "postgres"], indirect=True)  # those that it was saved on
def test_an_earlier_model_on_intervals_keeps_its_predictions(fast_engine):
    spans = ["-90 minutes", "605 seconds", "1 year 2 months 1.5 seconds", "2 days 3 hours"]
    select = " UNION ALL ".join(f"SELECT {n} AS id, CAST('{span}' AS INTERVAL) AS x" for n, span in enumerate(spans))
    with rsql.connect(fast_engine.target) as database:
        result = database.table(select).predict(FIXTURES / f"model-v1-interval-{fast_engine.name}.json")
        assert outputs(result, "rule") == [1, 2, 3, 4]
