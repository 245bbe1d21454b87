"""Delta, Iceberg and Hudi folders keep dead files, so they are not read as plain Parquet."""

import pytest

import rsql
from tests.support.lakes import LOGS, lake


@pytest.mark.parametrize("format", LOGS)
@pytest.mark.parametrize("source", ["{}", "{}/t", "{}/t/data", "{}/**/*.parquet", "FROM '{}/t/data/*.parquet'"])
def test_a_lake_is_refused_by_name(tmp_path, format, source):
    with pytest.raises(rsql.InputError, match=f"{format} table"):
        rsql.table(source.format(lake(tmp_path, LOGS[format])))


def test_named_files_and_lookalikes_are_read(tmp_path):
    for source in ([lake(tmp_path / "1", LOGS["Delta"]) / "t/data/0.parquet"], lake(tmp_path / "2", "metadata/a.json")):
        with rsql.table(source) as table:
            assert table.measure(as_is=True).rows == 2
