"""Every statement in a trace begins with a line that says what it is for."""

import re

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import rsql
from rsql.cli.commands import cli
from tests.support.engines import fresh_name
from tests.support.mixed_tables import continuous
from tests.support.tables import force_large_paths

# A command added to the command line must be added here.
CALLS = {
    "measure": [{}, {"missing": "any"}, {"missing": "drop", "where": "price > 9"}],
    "analyze": [{}],
    "partition": [{}],
    "approximate": [{"class_": 1}, {"concept": "price > 5000", "missing": "any"}],
    "significance": [{}],
    "core": [{}],
    "reduct": [{"method": name} for name in ("auto", "greedy", "quickreduct", "shortest", "genetic", "robust")],
    "reducts": [{}, {"missing": "any"}, {"method": "dynamic", "subtables": 2}],
    "check": [{"attributes": ["day"]}],
    "discretize": [{"method": name} for name in ("auto", "width", "frequency", "kmeans", "mdl", "chimerge", "global")],
    "rules": [{}, {"method": "reduct", "shorten": True, "possible": True}, {"method": "lem2"}],
    "predict": [{}],
    "evaluate": [{"folds": 2}],
}
PURPOSE = re.compile(r"-- \w")


class Trace:
    def __init__(self):
        self.statements = []

    def __call__(self, sql, _seconds):
        self.statements.append(sql)

    def unexplained(self):
        assert self.statements
        return sorted({" ".join(sql.split())[:120] for sql in self.statements if not PURPOSE.match(sql)})


def run(table, command):
    for options in CALLS[command]:
        result = table.predict(table.rules()) if command == "predict" else getattr(table, command)(**options)
        result.to_arrow()


def test_every_command_is_traced_here():
    assert set(CALLS) == set(cli.commands) - {"macros"}


@pytest.mark.parametrize("command", CALLS)
def test_commands(fast_engine, command):
    with rsql.connect(fast_engine.target, show_sql=(trace := Trace())) as database:
        run(database.table(fast_engine.load(continuous(60)), "d"), command)
    assert trace.unexplained() == []


@pytest.mark.parametrize("command", CALLS)
def test_commands_on_a_large_table(command, monkeypatch):
    force_large_paths(monkeypatch)
    with rsql.table(continuous(60), "d", show_sql=(trace := Trace())) as table:
        run(table, command)
    assert trace.unexplained() == []


def test_reading_and_writing_in_the_engine(engine):
    name = engine.load(pa.table({"a": [1, 2], "d": ["x", "y"]}))
    engine.run(f"CREATE VIEW {name}_view AS SELECT * FROM {name}")
    with rsql.connect(engine.target, show_sql=(trace := Trace())) as database:
        target = fresh_name()
        for source in (name, f"{name}_view", f"SELECT * FROM {name}"):
            database.table(source, "d", as_is=True).approximate("x", where="a > 0").into(target, replace=True)
    assert trace.unexplained() == []


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl", "t.parquet"])
def test_reading_files(name, tmp_path):
    data = continuous(60)
    pyarrow.csv.write_csv(data, tmp_path / "t.csv")
    pq.write_table(data, tmp_path / "t.parquet")
    (tmp_path / "t.jsonl").write_text('{"x": 1, "d": "p"}\n{"x": 2, "d": "q"}\n')
    with rsql.table(tmp_path / name, "d", show_sql=(trace := Trace())) as table:
        table.measure()
    assert trace.unexplained() == []
