"""Delta, Iceberg and Hudi folders keep dead files, so they are not read as plain Parquet."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rsql

LOGS = {
    "Delta": "_delta_log/00000000000000000000.json",
    "Iceberg": "metadata/00001-5e1f.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
}


def lake(parent, log):
    for path in (parent / "t" / log, parent / "t/data/0.parquet"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{}")
    pq.write_table(pa.table({"a": [1, 2]}), path)
    return parent


@pytest.mark.parametrize("format", LOGS)
@pytest.mark.parametrize("source", ["{}", "{}/t", "{}/t/data", "{}/**/*.parquet", "FROM '{}/t/data/*.parquet'"])
def test_a_lake_is_refused_by_name(tmp_path, format, source):
    with pytest.raises(rsql.InputError, match=f"{format} table"):
        rsql.table(source.format(lake(tmp_path, LOGS[format])))


def test_named_files_and_lookalikes_are_read(tmp_path):
    for source in ([lake(tmp_path / "1", LOGS["Delta"]) / "t/data/0.parquet"], lake(tmp_path / "2", "metadata/a.json")):
        with rsql.table(source) as table:
            assert table.measure(as_is=True).rows == 2


@pytest.mark.parametrize("format", LOGS)
def test_spark_refuses_a_lake(spark_session, tmp_path, format, monkeypatch):
    lake(tmp_path, LOGS[format])
    with rsql.connect(spark_session) as database:
        with pytest.raises(rsql.InputError, match=f"{format} table"):
            database.table(f"SELECT * FROM parquet.`{tmp_path}/t/data`").measure()
        # As for a path that only the cluster can see.
        monkeypatch.setattr("rsql.engines.lakes.refuse_lakes_under", lambda _: None)
        for path in (f"{tmp_path}", f"file://{tmp_path}/t/data/*.parquet"):
            with pytest.raises(rsql.InputError, match=f"{format} table"):
                database.table(path).measure()
