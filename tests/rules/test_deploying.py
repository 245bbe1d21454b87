"""A model away from where it was learned: new batches, row output, and SQL printed for other engines."""

import csv
import io
import json
import random
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sqlglot
from sqlglot import exp
from sqlglot.optimizer.annotate_types import annotate_types
from sqlglot.optimizer.qualify import qualify

import rsql
from tests.support.typed_tables import column


def write_csv(path, **columns):
    """With an `id` that numbers the rows. Cells are written as they are."""
    rows = [[str(at), *row] for at, row in enumerate(zip(*columns.values(), strict=True))]
    path.write_text("".join(",".join(row) + "\n" for row in [["id", *columns], *rows]))
    return path


def learned(source, **options):
    with rsql.table(source, "d", **options) as table:
        return table.rules("x", method="reduct", possible=True)


def predictions(source, model):
    with rsql.table(source) as table:
        return table.predict(model, abstain=True).to_arrow().sort_by("id")["prediction"].to_pylist()


# The training file, as DuckDB loads it

CELLS = {
    "yes and blank": ["yes", "", "yes", ""],
    "no and blank": ["No", "", "No", ""],
    "true and blank": ["TRUE", "", "TRUE", ""],
    "yes, no and blank": ["yes", "no", "", "no"],
    "capitals": ["True", "False", "False", "True"],
    "letters": ["t", "f", "", "f"],
    "y, n and a question mark": ["y", "n", "?", "n"],
    "yes, no and a question mark": ["yes", "no", "?", "no"],
    "integers and NA": ["1", "20", "NA", "3"],
    "fractions and marks": ["1.5", "N/A", "?", "10.25"],
    "dates and NA": ["2026-03-14", "NA", "2026-03-15", ""],
    "padded words": [" a", "b ", " b ", "a"],
    "padded flags": [" yes", "no ", " no", "yes"],
    "padded numbers": [" 1", "2 ", " ? ", "1"],
    "words and NA": ["a", "NA", "", "?"],
}


@pytest.mark.parametrize("cells", CELLS.values(), ids=CELLS)
def test_printed_sql_agrees_with_predict_on_the_training_file(cells, tmp_path):
    outcomes = ["class_" + re.sub(r"\W", "", cell) for cell in cells]
    path = write_csv(tmp_path / "t.csv", x=cells * 3, d=outcomes * 3)
    ways = [{"as_is": True}, *([{"cuts": {"x": [2]}}] if cells[0] in ("1", "1.5") else [])]
    with duckdb.connect() as plain, rsql.table(path) as table:
        plain.execute(f"CREATE TABLE loaded AS FROM read_csv('{path}')")
        for how in ways:
            rules = learned(path, **how)
            result = table.predict(rules)
            whole = result.to_arrow().sort_by("id")
            expected = whole.drop_columns(["x", "d"]).to_pylist()
            assert None not in [row["rule"] for row in expected]
            for sql in (rules.to_sql("loaded"), result.to_sql("loaded"), rules.to_sql(), result.to_sql()):
                found = plain.sql(sql).to_arrow_table().sort_by("id")
                assert found.column_names == whole.column_names
                assert found.drop_columns(["x", "d"]).to_pylist() == expected


@pytest.mark.parametrize("cells", [["TRUE", "FALSE"], ["true", "false"]], ids=str)
def test_a_flag_in_another_letter_case_is_the_same_flag(cells, tmp_path):
    rules = learned(write_csv(tmp_path / "t.csv", x=["True", "False"], d=["p", "q"]), as_is=True)
    path = write_csv(tmp_path / "new.csv", x=cells)
    assert predictions(path, rules) == ["p", "q"]
    for types in ("", ", all_varchar = true"):
        with duckdb.connect() as plain:
            plain.execute(f"CREATE TABLE loaded AS FROM read_csv('{path}'{types})")
            sql = f"SELECT prediction FROM ({rules.to_sql('loaded')}) WHERE rule > 0 ORDER BY id"
            assert plain.sql(sql).fetchall() == [("p",), ("q",)]


def test_a_model_of_yes_and_blank_applies_to_booleans(fast_engine, tmp_path):
    rules = learned(write_csv(tmp_path / "t.csv", x=["yes", ""], d=["p", "q"]))
    name = fast_engine.load(pa.table({"id": [0, 1], "x": [True, None]}))
    sql = f"SELECT prediction FROM ({rules.to_sql(name, fast_engine.name)}) AS p WHERE rule > 0 ORDER BY id"
    assert fast_engine.run(sql) == [("p",), ("q",)]
    with rsql.connect(fast_engine.target) as database:
        found = database.table(name).predict(rules, abstain=True).to_arrow().sort_by("id")
    assert found["prediction"].to_pylist() == ["p", "q"]


# New batches


@pytest.mark.parametrize("cells", [["true", "false", ""], ["True", "FALSE", "?"]], ids=str)
def test_a_boolean_model_applies_to_true_and_false_in_text(cells, tmp_path):
    rules = learned(pa.table({"x": [True, False, None], "d": list("pqr")}))
    assert predictions(write_csv(tmp_path / "new.csv", x=cells), rules) == list("pqr")
    assert predictions(pa.table({"id": [0, 1], "x": cells[:2]}), rules) == list("pq")


@pytest.mark.parametrize("marks", [["NA", "NA"], ["null", "#N/A"], ["NaN", "?"], ["n/a", ""]], ids=str)
@pytest.mark.parametrize("values", [[1, 2], [0.5, 1.5], [date(2026, 3, 14), date(2026, 3, 15)]], ids=str)
def test_a_batch_with_only_missing_marks_is_missing(values, marks, tmp_path):
    rules = learned(pa.table({"x": [*values, None], "d": list("pqr")}), as_is=True)
    assert predictions(write_csv(tmp_path / "new.csv", x=marks), rules) == ["r", "r"]


@pytest.mark.parametrize("new", [{"007": "p", "7": "q"}, {"7": "q", "12": "s"}], ids=str)
def test_a_text_folder_key_stays_text_when_new_values_are_digits(new, tmp_path):
    for folder, keys in (("old", {"007": "p", "7": "q", "A1": "r", "12": "s"}), ("new", new)):
        for at, (key, outcome) in enumerate(keys.items()):
            (tmp_path / folder / f"x={key}").mkdir(parents=True)
            pq.write_table(pa.table({"id": [at], "d": [outcome]}), tmp_path / folder / f"x={key}" / "0.parquet")
    rules = learned(tmp_path / "old", as_is=True)
    with rsql.table(tmp_path / "new") as table:
        found = table.predict(rules, abstain=True).to_arrow().sort_by("id")
    assert (found["x"].to_pylist(), found["prediction"].to_pylist()) == (list(new), list(new.values()))


# Columns that are only passed through

SPELLED = {
    "phone": ["+4912345", "+4954321", "+331"],
    "code": ["12E3", "7E1", "1e2"],
    "price": ["1.50", "2.00", "10"],
    "day": ["14.03.2026", "15.03.2026", "01.04.2026"],
    "score": ["NA", "3", "4"],
    "seen": ["2026-03-14T10:30:00+01:00", "2026-03-14T11:30:00+02:00", "2026-03-15T00:00:00Z"],
}
PLAIN = {"count": ["1", "-20", ""], "share": ["0.5", "1.25", "-3.75"], "since": ["2026-03-14", "", "2026-04-01"]}
ROW_COMMANDS = {
    "predict": ["predict", "t.csv", "--model", "model.json"],
    "approximate": ["approximate", "t.csv", "-d", "d", "-a", "x", "--class", "p", "--rows"],
    "discretize": ["discretize", "t.csv", "-d", "d", "--as-is", "--cuts", "x=5"],
    "rule": ["rules", "t.csv", "-d", "d", "-a", "x", "--method", "reduct", "--as-is", "--rows", "1"],
}


@pytest.fixture
def spelled(tmp_path, monkeypatch):
    """The first three rows support rule 1."""
    monkeypatch.chdir(tmp_path)
    others = {name: [*cells, cells[-1]] for name, cells in (SPELLED | PLAIN).items()}
    path = write_csv(tmp_path / "t.csv", x=["1", "1", "1", "9"], d=list("pppq"), **others)
    learned(path, as_is=True).save("model.json")


def first_three(rows, name):
    return [row[name] for row in sorted(rows, key=lambda row: int(row["id"]))[:3]]


@pytest.mark.parametrize("line", ROW_COMMANDS.values(), ids=ROW_COMMANDS)
def test_csv_output_has_other_columns_as_written(spelled, command, line):
    rows = list(csv.DictReader(io.StringIO(command(*line, "--format", "csv"))))
    assert {name: first_three(rows, name) for name in SPELLED | PLAIN} == SPELLED | PLAIN


@pytest.mark.parametrize("line", ROW_COMMANDS.values(), ids=ROW_COMMANDS)
def test_typed_output_keeps_a_type_only_where_no_spelling_is_lost(spelled, command, line):
    command(*line, "-o", "out.parquet")
    rows = pq.read_table("out.parquet").to_pylist()
    typed = {"count": [1, -20, None], "share": [0.5, 1.25, -3.75], "since": [date(2026, 3, 14), None, date(2026, 4, 1)]}
    # A mark for missing is NULL, and zeros that fill a fixed width or a zone's offset are only layout.
    typed |= {"score": [None, 3, 4], "price": [1.5, 2.0, 10.0]}
    instants = {"seen": list(map(datetime.fromisoformat, SPELLED["seen"]))}
    assert {name: first_three(rows, name) for name in SPELLED | PLAIN} == SPELLED | typed | instants
    if line[0] != "discretize":  # whose JSON is the cuts
        rows = json.loads(command(*line, "--format", "json"))
        expected = SPELLED | typed | {"since": ["2026-03-14", None, "2026-04-01"]}
        del expected["seen"]
        assert {name: first_three(rows, name) for name in expected} == expected


def test_a_column_that_the_model_tests_is_read_as_a_number_and_written_as_it_was(command, tmp_path):
    learned(pa.table({"x": [1.5, 12000.0, None], "d": list("pqr")}), as_is=True).save(tmp_path / "model.json")
    path = write_csv(tmp_path / "new.csv", x=["1.50", "12E3", "NA"])
    printed = command("predict", path, "--model", tmp_path / "model.json", "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert (first_three(rows, "x"), first_three(rows, "prediction")) == (["1.50", "12E3", "NA"], list("pqr"))


@pytest.mark.parametrize("route", ["arrow", "pyarrow parquet", "duckdb parquet", "duckdb", "postgres"])
def test_durations_come_back_as_durations(store, route, tmp_path):
    columns = {"id": column("int32", [0, 1, 2]), "x": column("int32", [1, 2, 2]), "d": column("text", "pqq")}
    waits = [timedelta(seconds=1.5), timedelta(2, hours=3), None]
    with store(columns | {"wait": column("duration", ["1.5s", "2d 3h", None])}, route).open("d") as table:
        result = table.predict(table.rules("x", method="reduct"))
        result.write(tmp_path / "out.parquet")
        for rows in (result.to_arrow(), pq.read_table(tmp_path / "out.parquet")):
            assert rows.sort_by("id")["wait"].to_pylist() == waits


# PostgreSQL's limits


@pytest.mark.parametrize("width", [840, 1500])
def test_row_output_of_a_very_wide_postgres_table(postgres_engine, width):
    data = pa.table({"id": [0, 1], "x": [1, 2], "d": ["p", "q"]} | {f"c{n}": [True, False] for n in range(width)})
    with rsql.connect(postgres_engine.target) as database:
        table = database.table(postgres_engine.load(data), "d", as_is=True)
        rules = table.rules("x", method="reduct")
        for result, added, rows in (
            (table.predict(rules), 4, 2),
            (table.approximate("p", attributes="x").every_row(), 2, 2),
            (table.approximate("p").every_row(), 2, 2),
            (rules.supporting(1), 0, 1),
        ):
            found = result.to_arrow()
            assert (found.num_columns, found.num_rows) == (data.num_columns + added, rows)
            assert found.select(data.column_names).to_pylist()[0] in data.to_pylist()


@pytest.mark.parametrize("size", ["1e40", "1e120", "1e-60"])
def test_rules_on_postgres_numerics_of_any_size(postgres_engine, size, tmp_path):
    name = postgres_engine.load(pa.table({"id": range(60), "d": ["p"] * 30 + ["q"] * 30}))
    postgres_engine.run(f"CREATE TABLE {name}_sized AS SELECT id, (id - 29) * {size} AS x, d FROM {name}")
    with rsql.connect(postgres_engine.target) as database:
        table = database.table(f"{name}_sized", "d", id="id")
        for how in ({}, {"cuts": {"x": [Decimal(size)]}}, {"cuts": {"x": [float(size)]}, "method": "reduct"}):
            rules = table.rules(**how)
            rules.save(tmp_path / "model.json")
            found = table.predict(tmp_path / "model.json").to_arrow()
            assert found["prediction"].to_pylist() == found["d"].to_pylist()
            sql = f"SELECT count(*) FROM ({rules.to_sql(f'{name}_sized', 'postgres')}) AS p WHERE prediction = d"
            assert postgres_engine.run(sql) == [(60,)]


# Printed SQL


@pytest.fixture(scope="module")
def many_rules():
    """2,000 rules of three conditions: on a float, a text and an integer."""
    rng = random.Random(0)
    data = pa.table(
        {
            "bill_depth_mm": [n % 20 + 0.5 for n in range(2000)],
            "home_island": [f"island {n // 20 % 10}" for n in range(2000)],
            "body_mass_g": [3000 + n // 200 for n in range(2000)],
            "species": rng.choices(["Adelie", "Gentoo", "Chinstrap"], k=2000),
        }
    )
    with rsql.table(data, "species", as_is=True) as table:
        rules = table.rules(data.column_names[:3], method="reduct")
        assert [rule.length for rule in rules] == [3] * 2000
        yield rules, table.predict(rules)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "duckdb", "postgres", "spark", "trino"])
def test_each_premise_is_printed_once(many_rules, dialect):
    for result in many_rules:
        sql = result.to_sql("penguins", dialect)
        assert sql.count("'island 7'") == 200
        # BigQuery takes a query of 1 MB at most; the user's own SQL needs room too.
        assert dialect != "bigquery" or len(sql.encode()) < 600_000


SCHEMA = {"id": "BIGINT", "depth": "FLOAT64", "mass": "FLOAT64", "island": "STRING", "score": "FLOAT64"}


@pytest.fixture(scope="module")
def printable():
    """Every result with a SQL form. `depth` is a float as it is, `mass` a binned one, and `score` the decision."""
    data = pa.table(
        {
            "id": range(8),
            "depth": [0.5, 1.5] * 4,
            "mass": [float(n) for n in range(8)],
            "island": list("aabbaabb"),
            "score": [0.5, 1.5, 1.5, 0.5] * 2,
        }
    )
    with rsql.table(data, "score", id="id", as_is=True, cuts={"mass": [4]}) as table:
        rules = table.rules(method="reduct")
        yield {
            "measure": table.measure(),
            "filtered": table.measure(where="depth > 1 AND island <> 'c'"),
            "partition": table.partition(),
            "approximate": table.approximate(0.5),
            "concept": table.approximate(concept="mass > 2"),
            "regions": table.approximate(0.5).every_row(),
            "check": table.check(["depth", "mass"]),
            "discretize": table.discretize(),
            "rules": rules,
            "supporting": rules.supporting(1),
            "predict": table.predict(rules),
        }


def test_snowflake_sql_resolves_against_an_ordinary_table(printable):
    schema = {"PENGUINS": {name.upper(): "FLOAT" if kind == "FLOAT64" else kind for name, kind in SCHEMA.items()}}
    for name, result in printable.items():
        tree = sqlglot.parse_one(result.to_sql("penguins", "snowflake"), dialect="snowflake")
        resolved = qualify(tree, schema=schema, dialect="snowflake", validate_qualify_columns=True)
        assert "PENGUINS" in {table.name for table in resolved.find_all(exp.Table)}, name


def test_snowflake_sql_still_quotes_names_that_need_it():
    data = pa.table({"body mass": [1, 2], "select": ["a", "b"], "d": ["p", "q"]})
    with rsql.table(data, "d", as_is=True) as table:
        tree = sqlglot.parse_one(table.measure().to_sql("t", "snowflake"), dialect="snowflake")
    quoted = {name.name.lower() for name in tree.find_all(exp.Identifier) if name.quoted}
    assert {"body mass", "select"} <= quoted


def test_bigquery_sql_partitions_by_no_float(printable):
    for name, result in printable.items():
        tree = sqlglot.parse_one(result.to_sql("penguins", "bigquery"), dialect="bigquery")
        schema = {"penguins": SCHEMA}
        typed = annotate_types(qualify(tree, schema=schema, dialect="bigquery"), schema=schema, dialect="bigquery")
        keys = [key for window in typed.find_all(exp.Window) for key in window.args.get("partition_by") or ()]
        assert not [key.sql() for key in keys if key.is_type("double", "float", "unknown")], name


def test_spark_sql_has_nothing_that_version_3_5_lacks(printable):
    for name, result in printable.items():
        assert not re.search(r"\bCOLLATE\b|\*\s*EXCEPT\b", result.to_sql("penguins", "spark"), re.IGNORECASE), name


def test_folds_do_not_depend_on_duckdb_s_hash():
    rng, trace = random.Random(0), []
    x = [rng.randrange(12) for _ in range(60)]
    data = pa.table(
        {"x": x, "y": rng.choices([0.5, 1.5], k=60), "d": [rng.choice("ppq" if n % 2 else "qqp") for n in x]}
    )
    with rsql.table(data, "d", as_is=True, show_sql=lambda sql, _: trace.append(sql)) as table:
        found = table.evaluate(folds=3, method="reduct").to_dict()["confusion"]
    assert trace and not [sql for sql in trace if re.search(r"\bhash\s*\(", sql, re.IGNORECASE)]
    # Recorded: the same table and seed must give the same folds in every version, and in any order of rows.
    assert found == {"p": {"p": 27, "q": 4}, "q": {"p": 16, "q": 13}}
    with rsql.table(data.take(list(range(59, -1, -1))), "d", as_is=True, threads=1) as table:
        assert table.evaluate(folds=3, method="reduct").to_dict()["confusion"] == found
