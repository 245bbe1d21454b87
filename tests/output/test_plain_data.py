"""Results outlive their engine: after closing, through a pickle, and in another process."""

import copy
import io
import os
import pickle
import subprocess
import sys

import duckdb
import pyarrow as pa
import pytest

import rsql
from rsql.cli.commands import cli
from rsql.commands.witnesses import Witness
from rsql.output import pickles
from rsql.session.rows import RowResult
from tests.support.paths import DATASETS, ROOT

SECRET = "hunter" + "2"
URL = f"postgresql://ana:{SECRET}@127.0.0.1/shop"
CALLS = {
    **{name: lambda t, name=name: getattr(t, name)() for name in cli.commands if name != "macros"},
    "approximate": lambda t: t.approximate("Adelie"),
    "check": lambda t: t.check(["island"]),
    "evaluate": lambda t: t.evaluate(folds=2, method="reduct"),
    "predict": lambda t: t.predict(t.rules(["island"])),
    "robust reduct": lambda t: t.reduct(method="robust"),
    "concept": lambda t: t.approximate(concept="body_mass_g > 4000", where="island <> 'Dream'"),
    "every row": lambda t: t.approximate("Adelie").every_row(),
    "supporting": lambda t: t.rules(["island"]).supporting(1),
}
WITH_ROWS = ["partition", "approximate", "discretize", "predict", "every row", "supporting"]


def round_trip(result):
    return pickle.loads(pickle.dumps(result))


def forms(result):
    """All that needs no engine."""
    found = [] if isinstance(result, RowResult) else [repr(result), result.to_dict(), result.to_html()]
    for arguments in ((), ("loaded", "postgres")):
        try:
            found.append(result.to_sql(*arguments))
        except rsql.InputError as error:
            assert "no SQL form" in str(error)
    return found


@pytest.fixture(scope="module")
def closed():
    """Each result, and its forms from while the table was open."""
    with rsql.table(DATASETS / "penguins.csv", "species") as table:
        results = {name: call(table) for name, call in CALLS.items()}
        return {name: (result, forms(result)) for name, result in results.items()}


@pytest.mark.parametrize("name", CALLS)
def test_a_result_is_the_same_with_no_engine(closed, name):
    result, expected = closed[name]
    for other in (result, copy.deepcopy(result), round_trip(result)):
        assert other == result
        assert forms(other) == expected


@pytest.mark.parametrize("name", CALLS)
def test_every_json_key_is_an_attribute(closed, name):
    result, _ = closed[name]
    keys = ["rows", "left_out", "columns", "notices", "queries"] if isinstance(result, RowResult) else result.to_dict()
    assert [key for key in keys if not hasattr(result, key)] == []


@pytest.mark.parametrize("name", CALLS)
def test_a_pickle_names_no_function_and_no_engine(closed, name):
    named = []

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.append(super().find_class(module, name))
            return named[-1]

    _, (_, _, stored) = closed[name][0].__reduce__()
    Watching(io.BytesIO(stored)).load()
    assert [each for each in named if not isinstance(each, type) or "engines" in each.__module__] == []


def test_another_process_reads_them(closed):
    script = (
        "import pickle, sys; from tests.output.test_plain_data import forms\n"
        "pickle.dump([forms(result) for result in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)"
    )
    results, expected = zip(*closed.values(), strict=True)
    # Without env, the process would also get the COLUMNS that readline sets, and wrap its text.
    done = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps(results), capture_output=True, cwd=ROOT, env=os.environ
    )
    assert pickle.loads(done.stdout) == list(expected), done.stderr


@pytest.mark.parametrize("name", ["rules", "discretize"])
def test_saving_needs_no_engine(closed, name, tmp_path):
    result, _ = closed[name]
    result.save(tmp_path / "closed.json")
    round_trip(result).save(tmp_path / "pickled.json")
    assert (tmp_path / "pickled.json").read_text() == (tmp_path / "closed.json").read_text() != ""


@pytest.mark.parametrize("name", WITH_ROWS)
def test_only_reading_rows_needs_the_engine(closed, name, tmp_path):
    for result, cause in ((closed[name][0], "is closed"), (round_trip(closed[name][0]), "pickled result")):
        extensions = ["csv", "parquet", *(["json", "html", "md"] if isinstance(result, RowResult) else [])]
        calls = [(result.to_arrow,), (result.into, "kept"), *((result.write, tmp_path / f"r.{e}") for e in extensions)]
        for call, *arguments in calls:
            with pytest.raises(rsql.InputError, match=cause):
                call(*arguments)
        assert all((cause in shown) == isinstance(result, RowResult) for shown in (repr(result), result.to_html()))
    assert list(tmp_path.iterdir()) == []


def test_a_copy_reads_rows_and_a_pickled_model_predicts():
    with rsql.table(pa.table({"a": [1, 2], "d": ["x", "y"]}), "d") as table:
        rules = table.rules(method="reduct")
        assert copy.deepcopy(rules).supporting(1).to_arrow().num_rows == 1
        assert sorted(table.predict(round_trip(rules)).to_arrow()["prediction"].to_pylist()) == ["x", "y"]


@pytest.mark.parametrize("kind", ["DATE", "TIMESTAMPTZ"])
def test_values_that_python_has_no_type_for_survive(kind):
    rows = f"SELECT CAST(a AS {kind}) AS a, a AS d FROM unnest(['infinity', '-infinity', '2020-01-01']) AS listed(a)"
    with rsql.table(rows, "d", as_is=True) as table:
        for result in (table.partition(), table.rules(method="reduct"), table.analyze()):
            assert (round_trip(result), forms(round_trip(result))) == (result, forms(result))


def test_mappings_cannot_be_changed(closed):
    cuts = round_trip(closed["discretize"][0]).cuts
    for change in (cuts.clear, lambda: cuts.update(a=[1]), lambda: cuts.__setitem__("a", [1])):
        with pytest.raises(TypeError, match="immutable"):
            change()


def test_a_pickle_has_no_value_that_the_result_does_not_show(tmp_path):
    (path := tmp_path / "people.csv").write_text("name,a,d\nAnastasia,1,x\nBartholomew,2,y\nAnastasia,2,y\n")
    with rsql.table(path, "d", as_is=True) as table:
        rules = table.rules(["a"], method="reduct")
        results = [table.measure(), table.approximate("x"), table.partition(["a"]), rules, table.predict(rules)]
        assert b"Anastasia" not in pickle.dumps(results)
        assert b"Anastasia" in pickle.dumps(table.partition())


def test_a_pickle_has_no_password(fast_engine):
    name, condition = fast_engine.load(pa.table({"a": ["x", "y"], "d": [0, 1]})), f"a <> '{URL}'"
    with rsql.connect(fast_engine.target) as database:
        selected, plain = database.table(f"SELECT * FROM {name} WHERE {condition}", "d"), database.table(name, "d")
        analysis, rules = selected.analyze(), selected.rules()
        results = [selected.measure(), plain.measure(where=condition), plain.approximate(concept=condition), rules]
    assert SECRET.encode() not in pickle.dumps([analysis, *results])
    assert round_trip(analysis).headline() in round_trip(analysis).to_html()
    assert round_trip(rules).to_sql("loaded") == rules.to_sql("loaded")
    for result in results:
        assert SECRET in result.to_sql()
        assert round_trip(result) == result
        with pytest.raises(rsql.InputError, match="has a password"):
            round_trip(result).to_sql()


def test_a_filter_with_a_subquery_is_translated_with_no_engine():
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE facts AS SELECT range AS a, range % 2 AS d FROM range(4)")
        connection.execute("CREATE TABLE wanted AS SELECT range AS n FROM range(3)")
        result = rsql.connect(connection).table("facts", "d").measure(where="a IN (SELECT n FROM wanted)")
    assert "FROM wanted" in round_trip(result).to_sql(dialect="postgres")


@pytest.mark.parametrize(
    "change",
    [
        lambda patch: patch.setattr(pickles, "VERSION", pickles.VERSION + 1),
        lambda patch: patch.setattr(Witness, "_fields", Witness._fields[::-1]),
        lambda patch: patch.delattr("rsql.commands.witnesses.Witness"),
    ],
    ids=["a new version", "other fields", "a class that has moved"],
)
def test_a_pickle_from_another_version_is_refused(closed, change, monkeypatch):
    stored = pickle.dumps(closed["reduct"][0])
    change(monkeypatch)
    with pytest.raises(rsql.InputError, match=r"^this result was pickled by another version of rsql: [^\n]*$"):
        pickle.loads(stored)
