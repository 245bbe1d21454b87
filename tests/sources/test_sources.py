"""Parquet files, frames, and telling paths from tables."""

import subprocess
import sys
from datetime import date
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rsql.engines.duckdb.backend import DuckDBBackend
from rsql.engines.registry import DIALECTS
from rsql.errors import InputError
from rsql.sources.openers import open_source
from rsql.sources.source import ReadOptions
from tests.support.reading import read, saved


def parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def test_parquet_is_read_in_place(tmp_path):
    parquet(tmp_path / "i1.parquet", a=[1])
    source, columns = read(parquet(tmp_path / "i[1].parquet", a=[2], s=[{"x": [1]}], z=["it's"]))
    assert columns == {"a": [2], "s": [{"x": [1]}], "z": ["it's"]}
    assert source.relation.startswith("read_parquet(") and source.standalone == source.relation


def test_differing_schemas_lose_nothing(tmp_path):
    parquet(tmp_path / "1.parquet", a=[1], t=[5], d=[7], n=[None])
    parquet(tmp_path / "2.parquet", extra=["x"], a=[1.4], t=["five"], d=[Decimal("0.25")], n=[3])
    saved(tmp_path, "", "_SUCCESS")
    found = read(tmp_path)
    assert found.columns == {
        "a": [1, 1.4],
        "t": ["5", "five"],
        "d": [7, 0.25],
        "n": [None, 3],
        "extra": [None, "x"],
    }
    assert "'extra' is not in every file" in found.notices and "'t' is BIGINT or VARCHAR" in found.notices
    parquet(tmp_path / "3.parquet", a=[2**53 + 1])
    with pytest.raises(InputError, match="too long"):
        read(tmp_path)


def test_partition_folders(tmp_path):
    root = tmp_path / "outer=1" / "t"
    one = parquet(root / "a=9/n=1/code=07/day=2026-03-04/[x].parquet", a=[1], filename=["f"])
    parquet(root / "a=9/n=__HIVE_DEFAULT_PARTITION__/code=a%2Fb/day=2026-03-05/x.parquet", a=[2], filename=["g"])
    days = [date(2026, 3, 4), date(2026, 3, 5)]
    expected = {"a": [1, 2], "filename": ["f", "g"], "n": [1, None], "code": ["07", "a/b"], "day": days}
    assert read(root).columns == read(f"{root}/**/*.parquet").columns == expected
    assert read(one).columns == {"a": [1], "filename": ["f"]}


def test_names_that_differ_in_case(tmp_path):
    columns = {"a": [1], "A": [2], "a_1": [3]}
    assert read(parquet(tmp_path / "1.parquet", **columns)).columns == columns
    assert read(pa.table(columns)).columns == columns
    both = [parquet(tmp_path / "2.parquet", c1=[1], a=[2]), parquet(tmp_path / "3.parquet", A=[3], c1=[4])]
    assert read(both).columns == {"c1": [1, 4], "a": [2, None], "A": [None, 3]}


def test_truncated_parquet(tmp_path):
    whole = parquet(tmp_path / "1.parquet", a=[1])
    saved(tmp_path, whole.read_bytes()[:-20], "cut.parquet")
    with pytest.raises(InputError, match=r"not a whole.*cut\.parquet"):
        read(tmp_path)


def test_nan_is_one_missing_value_from_every_source(tmp_path):
    values = [1.0, float("nan"), None]
    backend = DuckDBBackend()
    for given in (parquet(tmp_path / "1.parquet", x=values), pd.DataFrame({"x": values})):
        with backend.scope():
            source = open_source(backend, given, ReadOptions())
            value = backend.dialect.comparable(source.columns[0].sql, source.columns[0].kind)
            counts = backend.query(f"SELECT {value}, count(*) FROM {source.relation} GROUP BY 1", "test")
        assert dict(counts) == {1.0: 1, None: 2}


DATA = {"a": [1, 2], "b": ["x", None]}
FRAMES = {
    "arrow": lambda: pa.table(DATA),
    "batch": lambda: pa.record_batch(DATA),
    "reader": lambda: pa.table(DATA).to_reader(),
    "pandas": lambda: pd.DataFrame(DATA, index=["p", "q"]).astype({"b": "category"}),
    "polars": lambda: pl.DataFrame(DATA),
    "lazy": lambda: pl.LazyFrame(DATA).cast({"b": pl.Categorical}),
    "relation": lambda: duckdb.connect().sql("FROM (VALUES (1, 'x'), (2, NULL)) AS t(a, b)"),
}


@pytest.mark.parametrize("frame", FRAMES)
def test_frames(frame):
    assert read(FRAMES[frame]()).columns == DATA
    connection = duckdb.connect()
    assert read(FRAMES[frame](), connection).columns == DATA
    assert connection.execute("SHOW TABLES").fetchall() == []


def test_relation_of_the_borrowed_connection():
    connection = duckdb.connect()
    assert read(connection.sql("SELECT 1 AS a"), connection).columns == {"a": [1]}


def test_awkward_pandas_columns():
    found = read(pd.DataFrame({0: [1, "a", None], "bin": pd.cut([1, 2, 9], [0, 1, 2])}))
    assert found.columns == {"0": ["1", "a", None], "bin": ["(0, 1]", "(1, 2]", None]}
    assert "'0'" in found.notices


def test_later_changes_to_a_frame_are_not_seen():
    frame, backend = pd.DataFrame({"a": [1, 2]}), DuckDBBackend()
    with backend.scope():
        source = open_source(backend, frame, ReadOptions())
        frame.iloc[0, 0] = 9
        assert backend.query(f"SELECT * FROM {source.relation}", "test") == [(1,), (2,)]


def test_paths_tables_and_queries(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path, "a\n1\n", "values.csv")
    parquet(tmp_path / "t" / "1.parquet", a=[2])
    connection = duckdb.connect()
    assert read("t", connection).columns == {"a": [2]}
    connection.execute("CREATE TABLE t AS SELECT 3 AS a")
    assert read("t", connection).columns == {"a": [3]}
    assert read("SELECT 4 AS a").columns == {"a": [4]}
    for given in (None, connection):
        with pytest.raises(InputError, match=r"no such file: 'values.tsv'; did you mean 'values.csv'"):
            read("values.tsv", given)
    with pytest.raises(InputError, match="nothing matches"):
        read("*.arff")
    with pytest.raises(InputError, match="different formats"):
        read(["values.csv", "t"])
    with pytest.raises(InputError, match="cannot read a dict"):
        read(DATA)


def test_other_engines_take_no_frames():
    backend = DuckDBBackend()
    backend.dialect = DIALECTS["postgres"]
    with pytest.raises(InputError, match="postgres cannot read a Table"):
        open_source(backend, pa.table(DATA), ReadOptions())


def test_files_need_no_slow_imports(tmp_path):
    script = """
import sys
from rsql.engines.duckdb.backend import DuckDBBackend
from rsql.sources.openers import open_source
from rsql.sources.source import ReadOptions
backend = DuckDBBackend()
before = set(sys.modules)
with backend.scope():
    for path in sys.argv[1:]:
        open_source(backend, path, ReadOptions())
assert not {"numpy", "pandas", "pyarrow", "sqlglot"} & (set(sys.modules) - before)
"""
    files = [saved(tmp_path, "a,b\n1,2026-03-04\n"), parquet(tmp_path / "1.parquet", a=[1])]
    subprocess.run([sys.executable, "-c", script, *files], check=True)
