"""A result is never written over, or into, what it was computed from."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rsql
from rsql.cli import run

SALES = "a,d\n1,x\n2,y\n"
ROWS = pa.table({"a": [1, 2], "d": ["x", "y"]})


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in ("h/k=1", "c"):
        os.makedirs(folder)
    for path in ("sales.csv", "old.csv", "c/1.csv"):
        Path(path).write_text(SALES)
    pq.write_table(ROWS, "h/k=1/0.parquet")
    os.symlink("h", "link")
    with duckdb.connect("db.duckdb") as connection:
        connection.execute("""
            CREATE TABLE t AS FROM 'sales.csv';
            CREATE VIEW "v AS w" (a, d) AS FROM 'sales.csv';
            CREATE SCHEMA s;
            CREATE TABLE s.t AS FROM t;
            CREATE VIEW s.outer_view AS FROM "v AS w";
            CREATE MACRO fixed() AS TABLE FROM read_csv(['sales.csv']);
            CREATE MACRO named(stem) AS TABLE FROM read_csv(stem || '.csv');
            CREATE MACRO top() AS (SELECT max(a) FROM 'sales.csv');
            CREATE MACRO stored() AS TABLE FROM t
        """)


def status(line):
    return run(shlex.split(line))


@pytest.mark.parametrize(
    "source",
    [
        "\"SELECT * FROM 'sales.csv'\"",
        '"FROM sales.csv"',
        "\"FROM read_csv('./s*.csv')\"",
        "\"FROM read_csv('sal' || 'es.csv')\"",
        "\"FROM query('FROM sales.csv')\"",
        "'\"v AS w\"' --connect db.duckdb",
        "s.outer_view --connect db.duckdb",
        "'FROM fixed()' --connect db.duckdb",
        "\"FROM named('sales')\" --connect db.duckdb",
        "'FROM t WHERE a <= top()' --connect db.duckdb",
    ],
)
def test_a_file_that_a_query_reads_is_not_replaced(source, capsys):
    assert status(f"measure {source} -d d -o sales.csv") == 2
    assert "input" in capsys.readouterr().err
    assert status(f"rules {source} -d d --save sales.csv") == 2
    assert Path("sales.csv").read_text() == SALES
    assert status(f"measure {source} -d d -o new.json") == 0


def test_a_test_query_is_an_input():
    assert status("evaluate old.csv -d d --test \"FROM 'sales.csv'\" -o sales.csv") == 2


def test_redirected_input_is_an_input():
    with open("sales.csv") as file:
        command = [sys.executable, "-m", "rsql", "measure", "-", "-o", "sales.csv"]
        assert subprocess.run(command, stdin=file, capture_output=True).returncode == 2


@pytest.mark.parametrize("frame", ["relation", "view", "polars"])
def test_a_file_behind_a_lazy_frame_is_not_replaced(frame):
    with duckdb.connect("db.duckdb") as connection:
        lazy = {"relation": connection.read_csv("sales.csv"), "view": connection.sql("FROM s.outer_view")}
        with rsql.table(lazy.get(frame, pl.scan_csv("sales.csv")), "d") as table:
            result = table.measure()
    with pytest.raises(rsql.InputError, match="input"):
        result.write("sales.csv")


@pytest.mark.parametrize(
    "source",
    [
        "sales.csv",
        "h",
        "\"FROM 'sales.csv' WHERE d NOT IN ('*', 'old.csv')\"",
        "t --connect db.duckdb",
        "s.outer_view --connect db.duckdb",
        "'FROM fixed(), range(2)' --connect db.duckdb",
    ],
)
def test_an_unrelated_file_is_replaced(source):
    assert status(f"measure {source} -d d -o old.csv") == 0
    assert "dependency" in Path("old.csv").read_text()


@pytest.mark.parametrize(
    ("source", "output", "allowed"),
    [
        ("h", "h/out.parquet", False),
        ("h", "link/k=1/OUT.PARQUET", False),
        ("'h/*'", "h/k=1/out.parquet", False),
        ("'h/**/*.parquet'", "h/out.parquet", False),
        ("\"FROM 'h/*/*.parquet'\"", "h/k=1/out.parquet", False),
        ("\"FROM read_parquet('h')\"", "h/out.parquet", False),
        ("c", "c/out.json", False),
        ("c", "c/out.parquet", False),
        ("'c/*.csv'", "c/out.csv", False),
        ("'c/*'", "c/report.html", False),
        ("h", "h/report.html", True),
        ("h", "h/out.csv", True),
        ("h", "h/_out.parquet", True),
        ("c", "c/report.md", True),
        ("'c/*.csv'", "c/out.parquet", True),
        ("'h/*/*.parquet'", "h/out.parquet", True),
    ],
)
def test_no_file_is_written_where_the_next_run_would_read_it(source, output, allowed):
    for _ in range(2):
        assert status(f"measure {source} -d d -o {output}") == (0 if allowed else 2)
        assert os.path.exists(output) == allowed


def test_a_table_behind_a_macro_is_not_replaced():
    line = "discretize --connect db.duckdb --cuts a=2 --replace"
    for source in ("'FROM stored()'", "\"FROM query_table('t')\"", "\"FROM query('FROM ' || 't')\""):
        assert status(f"{line} {source} --into t") == 2
    assert status(f"{line} t --into s.t") == 0
