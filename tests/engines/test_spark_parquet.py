"""Spark reads a Parquet path as DuckDB does."""

from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rsql


def test_durations_keep_their_unit(spark_session, tmp_path):
    waits = [timedelta(minutes=minutes) for minutes in (-1, 1, 2, 30, 40)] + [None]
    columns = {unit: pa.array(waits, pa.duration(unit)) for unit in ("s", "ms", "us", "ns")}
    path = tmp_path / "long waits.parquet"
    pq.write_table(pa.table({**columns, "n": [1, 1, 1, 2, 2, 2], "d": list("aaabbc")}), path)
    local, remote = rsql.table(path, "d"), rsql.connect(spark_session).table(path, "d")

    cuts = {unit: ["10min"] for unit in columns}
    assert remote.discretize(cuts=cuts).to_arrow().to_pylist() == local.discretize(cuts=cuts).to_arrow().to_pylist()
    rules = local.rules(["ns"], cuts={"ns": ["10min"]}, method="reduct")
    predicted = remote.predict(rules).to_arrow()
    assert predicted["prediction"].to_pylist() == list("aaabbc")
    assert predicted["ms"].to_pylist() == waits
    printed = remote.measure(["ms"], cuts={"ms": ["10min"]}).to_sql()
    assert spark_session.sql(printed).first()["blocks"] == 3


def test_durations_in_several_units_are_refused(spark_session, tmp_path):
    for unit in ("s", "ms"):
        pq.write_table(pa.table({"wait": pa.array([1], pa.duration(unit))}), tmp_path / f"{unit}.parquet")
    with pytest.raises(rsql.InputError, match="'wait' is a duration whose unit differs by file"):
        rsql.connect(spark_session).table(tmp_path).measure()


def test_predict_reads_a_key_of_digits_as_text(spark_session, tmp_path):
    rules = rsql.table(pa.table({"agent": ["007", "7", "x"] * 2, "d": list("abc") * 2}), "d").rules(method="reduct")
    for row, agent in enumerate(["007", "7"]):
        (tmp_path / f"agent={agent}").mkdir()
        pq.write_table(pa.table({"row": [row]}), tmp_path / f"agent={agent}" / "0.parquet")
    for table in (rsql.table(tmp_path), rsql.connect(spark_session).table(tmp_path)):
        predicted = table.predict(rules).to_arrow().sort_by("row")
        assert predicted.select(["agent", "prediction"]).to_pydict() == {
            "agent": ["007", "7"],
            "prediction": ["a", "b"],
        }
