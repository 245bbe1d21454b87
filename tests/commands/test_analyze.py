"""The analyze command."""

import duckdb
import pyarrow as pa
import pyarrow.csv
import pytest

import rsql
from rsql.errors import RsqlError
from rsql.queries.templates import FOLDER


def test_an_engine_error_in_analyze_is_an_error(monkeypatch):
    def failing(search, _seed):
        return search.table.backend.query("SELECT no_such_function(1)", "test")

    monkeypatch.setattr("rsql.commands.analyze.auto", failing)
    with rsql.table(pa.table({"a": [0, 1], "d": [0, 1]}), "d") as table, pytest.raises(RsqlError, match="no_such"):
        table.analyze()


def test_the_sql_behind_an_analysis_gives_its_figures():
    with rsql.table(FOLDER.parent / "datasets" / "penguins.csv", "species") as table:
        analysis = table.analyze()
    found = {field: duckdb.sql(sql).to_arrow_table().to_pylist() for field, sql in analysis.statements().items()}
    whole = float(analysis.dependency)

    def dependencies(field):
        return pytest.approx([row["dependency"] for row in found[field]])

    assert [whole] == dependencies("dependency")
    assert [whole, *(float(point.dependency) for point in analysis.curve[1:])] == dependencies("curve")
    assert [whole, *(whole - float(a.inner) for a in analysis.significance)] == dependencies("significance")
    assert [whole] * (1 + len(analysis.reducts)) == dependencies("reducts")
    assert found["reduct"] == []
    assert sorted(tuple(row.values()) for row in found["classes"]) == [c[:4] for c in analysis.classes]
    assert [row["size"] for row in found["conflicts"]] == [block.size for block in analysis.conflicts]
    assert {(row["column"], row["bin"], row["species"]): row["size"] for row in found["bins"]} == {
        (name, bin.label, decision): size
        for name, bins in analysis.bins.items()
        for bin in bins
        for decision, size in bin.decisions.items()
    }
    assert len(found["rules"]) == analysis.rows
